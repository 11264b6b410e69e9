// Package report shows what tune, compare, lab and work found: in a terminal, as a web page, and in formats for other
// tools.
//
// Those packages return only data. Here it first becomes a page of sentences and table cells, which the terminal,
// Markdown and HTML then lay out, so that all three say the same. CSV and benchstat are written from the samples.
package report

import (
	"fmt"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/space"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
)

// A page is what every format for people says about one tuning or experiment. All its text is safe to print.
type page struct {
	Subcommand   string
	IsExperiment bool
	Name         string // of an experiment
	Title        string
	Verdicts     []explanation // of a tuning
	// These four are an experiment's, in the order in which they are shown.
	Answer      []string
	Comparisons table
	Findings    []string
	Published   string
	Caveats     []string
	Tables      []table
	Method      string
	Machine     string
}

func newPage(r *tune.Results) page {
	p := page{
		Subcommand: "tune",
		Title:      text.Safe(r.Command),
		Caveats:    caveats(r),
		Tables:     newTables(r),
		Method:     methodSentence(r),
		Machine:    text.Safe(ui.Machine(r.Machine)),
	}
	if r.Gate != nil {
		p.Subcommand = "compare"
		p.Verdicts = []explanation{explainComparison(r)}
		return p
	}
	experiment := r.Experiment
	if experiment == nil {
		for _, contest := range r.Contests() {
			p.Verdicts = append(p.Verdicts, explain(r, contest))
		}
		return p
	}
	p.IsExperiment = true
	p.Name = text.Safe(experiment.Name)
	p.Title = text.Safe(experiment.Question)
	p.Findings = safeAll(experiment.Findings)
	p.Answer = safeAll(experiment.Answer)
	p.Comparisons = comparisonTable(experiment)
	p.Published = "Others have published this, for other machines and older versions of Go. " +
		text.Safe(experiment.Published)
	p.Caveats = append(p.Caveats, safeAll(experiment.LeftOut)...)
	return p
}

func safeAll(lines []string) []string {
	var safe []string
	for _, line := range lines {
		safe = append(safe, text.Safe(line))
	}
	return safe
}

// caveats returns what the reader should know before trusting the results.
func caveats(r *tune.Results) []string {
	var sentences []string
	switch {
	case r.Interrupted:
		sentences = append(sentences, "The run was interrupted: these are the samples so far.")
	case r.OutOfBudget:
		sentences = append(sentences, "The time budget cut the sampling short.")
	}
	sentences = append(sentences, machineCaveats(r)...)
	if failing := ignoredFailures(r); failing != nil {
		sentences = append(sentences, text.Safe("These count although they failed: "+text.List(failing, maxNamed)+"."))
	}
	if r.Method == tune.Search {
		sentences = append(sentences, fmt.Sprintf("The search tried %s of %s settings, so a better one may exist.",
			text.Int(len(r.Settings)), text.Int(int(min(r.Sweeps[0].Size(), 1e18)))))
	}
	if r.HasShortRunUnderQuota() {
		sentences = append(sentences,
			"A sample shorter than a second is throttled less than a long run would be, since it starts with the "+
				"quota of a full 100 ms period.")
	}
	return sentences
}

func machineCaveats(r *tune.Results) []string {
	const notableDrift = 1.25
	var sentences []string
	if isBusy(r) {
		sentences = append(sentences, fmt.Sprintf("The machine was busy: other programs used %.1f of its %s.",
			r.OtherLoad, text.Count(len(r.Machine.Allowed), "CPU")))
	}
	drift := 1.0
	for _, contest := range r.Contests() {
		drift = max(drift, contest.Drift())
	}
	if drift >= notableDrift && r.Objective != tune.PeakMemory {
		sentences = append(sentences, fmt.Sprintf("The machine's speed drifted by a factor of %.1f during the run. "+
			"All figures are corrected for that, but another run may give other times.", drift))
	}
	return sentences
}

// isBusy reports whether other programs used a quarter of the CPUs. They must also have used half a CPU, so that a
// daemon on a small machine does not count.
func isBusy(r *tune.Results) bool { return r.OtherLoad >= max(0.5, float64(len(r.Machine.Allowed))/4) }

// ignoredFailures names the settings that exited with an error, and count only because of --ignore-failure.
func ignoredFailures(r *tune.Results) []string {
	var names []string
	for _, s := range r.Settings {
		if codes := s.ExitCodes(); s.Usable() && codes[len(codes)-1] != 0 {
			names = append(names, fmt.Sprintf("%s (exit %d)", quoteName(settingName(r, s)), codes[len(codes)-1]))
		}
	}
	return names
}

func methodSentence(r *tune.Results) string {
	samples := 0
	for _, s := range r.Settings {
		samples += len(s.Samples)
	}
	verb := "taken"
	switch r.Method {
	case tune.Race:
		verb = "raced"
	case tune.Search:
		verb = "searched and raced"
	}
	noun := "setting"
	if r.Gate != nil {
		noun = "command"
	}
	return fmt.Sprintf("%s of %s, %s in shuffled rounds, in %s.",
		text.Count(samples, "sample"), text.Count(len(r.Settings), noun), verb, text.Seconds(r.Elapsed))
}

// formatValue writes a value of the objective.
func formatValue(objective tune.Objective, value float64) string {
	switch {
	case objective.Seconds:
		return text.Seconds(value)
	case objective.Bytes:
		return text.Size(int64(value))
	case objective.Unit != "":
		return text.Number(value) + " " + text.Safe(objective.Unit)
	default:
		return text.Number(value)
	}
}

// label names a setting by some of its axes, such as "workers=4 pin=0-1".
func label(axes []space.Axis, params space.Params) string {
	var line string
	for i, axis := range axes {
		if i > 0 {
			line += " "
		}
		line += axis.Name + "=" + params[axis.Name]
	}
	return line
}
