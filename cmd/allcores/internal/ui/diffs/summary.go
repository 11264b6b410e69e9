package diffs

import (
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/verdict"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
)

// Summarise counts the verdicts.
func (r Report) Summarise(console *ui.Console) {
	for _, remark := range r.suiteRemarks() {
		console.Notef("%s", remark)
	}
	console.Notef("%s", r.Summary())
}

// suiteRemarks are what to know before the diffs are read.
func (r Report) suiteRemarks() []string {
	var remarks []string
	upgrade := "To upgrade it, check the trusted build of your tool, and then run: " + r.hint("accept")
	switch r.FindRelic() {
	case verdict.RetiredDir:
		remarks = append(remarks,
			"this suite holds /proc/self/cwd, which an earlier allcores gave jobs as their PWD. "+upgrade)
	case verdict.MaskedBinary:
		remarks = append(remarks,
			"this suite holds binaries that an earlier allcores has masked, which could hide a change. "+upgrade)
	}
	var edited, conflicts, waiting []string
	for _, result := range r.Findings {
		if result.InputChanged {
			edited = append(edited, nameOf(result.Input))
		}
		if result.Approved != nil {
			waiting = append(waiting, nameOf(result.Input))
		}
		if path := r.Conflict(result); path != "" && result.Verdict != verdict.Missing {
			conflicts = append(conflicts, text.Safe(path))
		}
	}
	if conflicts != nil {
		remarks = append(remarks, "an unfinished merge has left conflict markers in "+text.List(conflicts, 5)+
			": resolve them, or accept the right output")
	}
	if waiting != nil {
		remarks = append(remarks, "these inputs are also in groups that you have accepted; those changes show only "+
			"in each input's own diff, and are recorded once the rest is accepted: "+text.List(waiting, 5))
	}
	if edited != nil {
		remarks = append(remarks, "inputs that have changed since they were recorded: "+text.List(edited, 5))
	}
	return remarks
}

// Summary counts the verdicts in a line.
func (r Report) Summary() string {
	counts := map[verdict.Verdict]int{verdict.Same: len(r.Same) + r.Unlisted}
	for _, result := range r.Findings {
		if result.Input != suite.Unowned {
			counts[result.Verdict]++
		}
	}
	var facts []string
	for _, v := range verdict.All {
		if counts[v] > 0 {
			facts = append(facts, text.Int(counts[v])+" "+string(v))
		}
	}
	if unowned := r.Find(suite.Unowned); unowned != nil {
		facts = append(facts, nameOf(unowned.Input)+" "+string(unowned.Verdict))
	}
	if unfinished := r.unfinished(); unfinished != "" {
		facts = append(facts, unfinished)
	}
	summary := strings.Join(facts, ", ")
	if summary == "" {
		summary = "no input falls to this shard"
	}
	if groups := len(r.GroupsOf(r.Findings)); groups > 0 {
		summary += "; " + text.Count(groups, "group") + " of differences"
	}
	if r.Scope.OnlyFailed {
		summary += "; only the inputs that had failed were checked"
	}
	if r.Scope.Only != nil {
		summary += "; limited by --only to " + text.Safe(text.List(r.Scope.Only, mostListed))
	}
	if r.Earlier > 0 {
		summary += "; from earlier checks, " + text.Count(r.Earlier, "other input") + " still to check or accept"
	}
	return summary
}

// unfinished says what the check has left undone, or returns "".
func (r Report) unfinished() string {
	notRun := text.Int(r.Scope.NotRun) + " not run"
	switch {
	case r.Scope.WasStopped && len(r.Scope.Running) > 0:
		running := text.List(text.Convert[string](r.Scope.Running), mostListed)
		return notRun + " (the check was stopped while it ran " + text.Safe(running) + ")"
	case r.Scope.WasStopped:
		return notRun + " (the check was stopped)"
	case r.Scope.NotRun > 0:
		return notRun + " (--fail-fast)"
	default:
		return ""
	}
}
