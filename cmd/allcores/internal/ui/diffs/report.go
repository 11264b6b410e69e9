package diffs

import (
	"bufio"
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	pretty "github.com/jedib0t/go-pretty/v6/text"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/verdict"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
)

// The limits of a brief report.
const (
	briefGroups = 5
	briefLines  = 30
	briefWidth  = 300
)

// A Report shows a check's results.
type Report struct {
	*verdict.Results
	// Unmerged is the --results directory of a shard, which diff and accept do not see.
	Unmerged string
}

func (r Report) expected(result *verdict.Result) *suite.Outcome {
	return r.Suite.Outcomes[result.Input]
}

// hint returns a command line for the suite.
func (r Report) hint(verb string, args ...string) string {
	dir := string(r.Suite.Dir)
	if r.Unmerged != "" {
		return "first " + text.ShellLine("allcores", "golden", "merge", dir, r.Unmerged)
	}
	return text.ShellLine(append([]string{"allcores", "golden", verb, dir}, args...)...)
}

// byGroup returns the groups in the order of their numbers, and the differing results that have none.
func byGroup(results []*verdict.Result) (groups [][]*verdict.Result, rest []*verdict.Result) {
	results = slices.Clone(results)
	slices.SortStableFunc(results, func(a, b *verdict.Result) int { return a.Group - b.Group })
	for i, result := range results {
		switch {
		case result.Verdict == verdict.Same:
		case result.Group == 0:
			rest = append(rest, result)
		case i == 0 || results[i-1].Group != result.Group:
			groups = append(groups, []*verdict.Result{result})
		default:
			last := len(groups) - 1
			groups[last] = append(groups[last], result)
		}
	}
	return groups, rest
}

// example returns the member of a group whose changed parts are smallest.
func (r Report) example(group []*verdict.Result) *verdict.Result {
	size := func(result *verdict.Result) int64 {
		var bytes int64
		for _, change := range r.Changes(result) {
			bytes += sizeOf(change)
		}
		return bytes
	}
	return slices.MinFunc(group, func(a, b *verdict.Result) int { return cmp.Compare(size(a), size(b)) })
}

// showGroup calls add with each line for a group.
func (r Report) showGroup(group []*verdict.Result, isBrief bool, add func(...line)) {
	example := r.example(group)
	number := strconv.Itoa(example.Group)
	names := text.List(namesOf(group), 4)
	add(line{ui.Yellow, fmt.Sprintf("Group %s, %s %s: %s", number, text.Int(len(group)), example.Verdict, names)})
	if len(group) > 1 && example.Actual != nil {
		add(line{ui.Plain, "The smallest is " + nameOf(example.Input) + ":"})
	}
	if isBrief {
		add(shorten(r.diff(example), r.hint("diff", "--group", number))...)
	} else {
		for l := range r.diff(example) {
			add(l)
		}
	}
	hint := "To accept: " + r.hint("accept", "--group", number)
	if example.IsNewCrash(r.expected(example)) {
		hint = "A crash is accepted only by name: " + r.hint("accept", string(example.Input))
	}
	add(line{ui.Faint, hint}, line{})
}

func shorten(all iter.Seq[line], howToSeeAll string) []line {
	var lines []line
	isCut := false
	for l := range all {
		if len(lines) == briefLines {
			isCut = true
			break
		}
		isCut = isCut || len(l.text) > briefWidth
		lines = append(lines, line{l.style, cutToWidth(l.text)})
	}
	if isCut {
		lines = append(lines, line{ui.Faint, "For the rest: " + howToSeeAll})
	}
	return lines
}

func cutToWidth(content string) string {
	if len(content) <= briefWidth {
		return content
	}
	return pretty.Trim(content, briefWidth) + "…"
}

// A page writes lines to a stream.
type page struct {
	*bufio.Writer
	out *ui.Stream
}

func newPage(out *ui.Stream) page { return page{Writer: bufio.NewWriter(out), out: out} }

func (p page) add(lines ...line) {
	for _, l := range lines {
		_, _ = p.WriteString(p.out.Paint(l.style, l.text) + "\n") // Flush returns the error.
	}
}

// ShowBrief is Show for all that differs, without what would scroll away.
func (r Report) ShowBrief(out *ui.Stream) error {
	p := newPage(out)
	p.add(r.showStatusChanges(r.Differing())...)
	groups, rest := byGroup(r.Differing())
	for _, group := range groups[:min(len(groups), briefGroups)] {
		r.showGroup(group, true, p.add)
	}
	if len(groups) > briefGroups {
		others := slices.Concat(groups[briefGroups:]...)
		title := fmt.Sprintf("And %s in %s: %s", text.Count(len(others), "input"),
			text.Count(len(groups)-briefGroups, "more group"), text.List(namesOf(others), 8))
		p.add(line{ui.Yellow, title}, line{ui.Faint, "To see them: " + r.hint("diff")}, line{})
	}
	for _, result := range rest[:min(len(rest), mostListed)] {
		p.add(r.headline(result))
	}
	if len(rest) > mostListed {
		p.add(line{ui.Plain, "and " + text.Int(len(rest)-mostListed) + " more"})
	}
	return p.Flush()
}

// Show writes some results: each group once, by its smallest example.
func (r Report) Show(out *ui.Stream, results []*verdict.Result) error {
	p := newPage(out)
	p.add(r.showStatusChanges(results)...)
	groups, rest := byGroup(results)
	for _, group := range groups {
		r.showGroup(group, false, p.add)
	}
	for _, result := range rest {
		p.add(r.headline(result))
	}
	return p.Flush()
}

// ShowEach writes each result's own diff.
func (r Report) ShowEach(out *ui.Stream, results []*verdict.Result) error {
	p := newPage(out)
	for _, result := range results {
		p.add(r.headline(result))
		for l := range r.diff(result) {
			p.add(l)
		}
	}
	return p.Flush()
}

func (r Report) headline(result *verdict.Result) line {
	return line{ui.Yellow, headline(result, r.expected(result))}
}

// Summarise counts the verdicts.
func (r Report) Summarise(console *ui.Console) {
	if r.HoldsRetiredDir() {
		console.Notef("this suite holds /proc/self/cwd, which an earlier allcores gave jobs as their PWD. "+
			"To upgrade it, check the trusted build of your tool, and then run: %s", r.hint("accept"))
	}
	counts := map[verdict.Verdict]int{}
	groups := 0
	var edited []string
	for _, result := range r.All {
		counts[result.Verdict]++
		groups = max(groups, result.Group)
		if result.InputChanged {
			edited = append(edited, nameOf(result.Input))
		}
	}
	var facts []string
	for _, v := range verdict.All {
		if counts[v] > 0 {
			facts = append(facts, text.Int(counts[v])+" "+string(v))
		}
	}
	if unfinished := r.unfinished(); unfinished != "" {
		facts = append(facts, unfinished)
	}
	summary := strings.Join(facts, ", ")
	if summary == "" {
		summary = "no input falls to this shard"
	}
	if groups > 0 {
		summary += "; " + text.Count(groups, "group") + " of differences"
	}
	if edited != nil {
		summary = "inputs that have changed since they were recorded: " + text.List(edited, 5) + "\n" + summary
	}
	console.Notef("%s", summary)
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
