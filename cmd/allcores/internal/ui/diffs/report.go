package diffs

import (
	"bufio"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	pretty "github.com/jedib0t/go-pretty/v6/text"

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
	// HasNoSuite is for a comparison, after which there is nothing to accept or to look up.
	HasNoSuite bool
	// View, if set, may turn a binary change into text. It returns the script that did, or "".
	View func(verdict.Comparison) (viewed verdict.Comparison, script string, err error)
}

// hint returns a golden command line that applies to exactly these results. If there is none, it says what to do first.
func (r Report) hint(verb string, args ...string) string {
	dir := string(r.Suite.Dir)
	if r.HasNoSuite {
		return "add --html FILE"
	}
	if r.Unmerged != "" {
		return "first " + text.ShellLine("allcores", "golden", "merge", dir, r.Unmerged)
	}
	if r.ID == "" {
		return "first check the suite where its results can be kept"
	}
	return text.ShellLine(slices.Concat([]string{"allcores", "golden", verb, dir}, args, []string{"--check", r.ID})...)
}

func groupTitle(group verdict.Group) string {
	first := group.Results[0]
	return fmt.Sprintf("Group %d, %s %s: %s", group.Number, text.Int(len(group.Results)), first.Verdict,
		text.List(namesOf(group.Results), 4))
}

// causeText describes a cause in a few words. It returns "" if only a diff can show the cause.
func causeText(c verdict.Cause) string {
	const longest = 60
	quote := func(tokens text.Exact) string {
		readable := strings.ReplaceAll(string(tokens), "\x00", "<the input's name>")
		return strconv.Quote(pretty.Snip(readable, longest, "…"))
	}
	switch {
	case !c.IsEdit():
		return ""
	case c.Was == "":
		return quote(c.Now) + " is added"
	case c.Now == "":
		return quote(c.Was) + " is removed"
	default:
		return quote(c.Was) + " becomes " + quote(c.Now)
	}
}

// groupFacts says what a group's members have in common, and how many of them are in other groups too.
func groupFacts(group verdict.Group) string {
	var facts []string
	if what := causeText(group.Cause); what != "" {
		facts = append(facts, what+".")
	}
	others := 0
	for _, result := range group.Results {
		if len(result.Groups) > 1 {
			others++
		}
	}
	if others == 1 {
		facts = append(facts, "1 input is also in another group.")
	} else if others > 1 {
		facts = append(facts, text.Int(others)+" inputs are also in other groups.")
	}
	return strings.Join(facts, " ")
}

// isAcceptable reports whether accepting a group would accept any result. A new crash is accepted only by name.
func isAcceptable(group verdict.Group) bool {
	return slices.ContainsFunc(group.Results, func(result *verdict.Result) bool { return !result.IsNewCrash() })
}

func (r Report) acceptHints(group verdict.Group) []string {
	if r.HasNoSuite {
		return nil
	}
	var hints []string
	if isAcceptable(group) {
		hints = append(hints, "To accept: "+r.hint("accept", "--group", strconv.Itoa(group.Number)))
	}
	if crash := slices.IndexFunc(group.Results, (*verdict.Result).IsNewCrash); crash >= 0 {
		hints = append(hints, r.crashHint(group.Results[crash]))
	}
	return hints
}

func (r Report) crashHint(crash *verdict.Result) string {
	name := string(crash.Input)
	if strings.HasPrefix(name, "-") {
		name = "./" + name
	}
	return "A crash is accepted only by name: " + r.hint("accept", name)
}

// showGroup calls add with each line for a group, and returns its example.
func (r Report) showGroup(group verdict.Group, isBrief bool, add func(...line)) *verdict.Result {
	example := group.Example()
	add(line{ui.Yellow, groupTitle(group)})
	if facts := groupFacts(group); facts != "" {
		add(line{ui.Plain, facts})
	}
	if len(group.Results) > 1 && example.Actual != nil {
		add(line{ui.Plain, "The smallest is " + nameOf(example.Input) + ":"})
	}
	diff := r.diff(example, group.Number)
	if isBrief {
		add(shorten(diff, r.hint("diff", "--group", strconv.Itoa(group.Number)))...)
	} else {
		for l := range diff {
			add(l)
		}
	}
	return example
}

func (r Report) showGroupWithHint(group verdict.Group, isBrief bool, add func(...line)) {
	r.showGroup(group, isBrief, add)
	for _, hint := range r.acceptHints(group) {
		add(line{ui.Faint, hint})
	}
	add(line{})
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
	failures := r.Failures()
	p.add(r.showStatusChanges(failures)...)
	groups := r.GroupsOf(failures)
	for _, group := range groups[:min(len(groups), briefGroups)] {
		r.showGroupWithHint(group, true, p.add)
	}
	if len(groups) > briefGroups {
		isShown := map[*verdict.Result]bool{}
		var others []*verdict.Result
		for _, group := range groups[briefGroups:] {
			for _, result := range group.Results {
				if !isShown[result] {
					isShown[result] = true
					others = append(others, result)
				}
			}
		}
		title := fmt.Sprintf("And %s in %s: %s", text.Count(len(others), "input"),
			text.Count(len(groups)-briefGroups, "more group"), text.List(namesOf(others), 8))
		p.add(line{ui.Yellow, title}, line{ui.Faint, "To go through them: " + r.hint("review")}, line{})
	}
	rest := ungrouped(failures)
	for _, result := range rest[:min(len(rest), mostListed)] {
		p.add(r.headline(result))
	}
	if len(rest) > mostListed {
		p.add(line{ui.Plain, "and " + text.Int(len(rest)-mostListed) + " more"})
	}
	return p.Flush()
}

// ungrouped returns the failures that cannot be accepted, and so are in no group.
func ungrouped(results []*verdict.Result) []*verdict.Result {
	return slices.DeleteFunc(slices.Clone(results), func(result *verdict.Result) bool {
		return len(result.Groups) > 0 || !result.Verdict.Fails()
	})
}

// Show writes some results: each group once, by its smallest example. If numbers are given, it leaves out the others.
func (r Report) Show(out *ui.Stream, results []*verdict.Result, numbers []int) error {
	p := newPage(out)
	p.add(r.showStatusChanges(results)...)
	for _, group := range r.GroupsOf(results) {
		if numbers == nil || slices.Contains(numbers, group.Number) {
			r.showGroupWithHint(group, false, p.add)
		}
	}
	for _, result := range ungrouped(results) {
		p.add(r.headline(result))
	}
	return p.Flush()
}

// ShowEach writes each result's own diff.
func (r Report) ShowEach(out *ui.Stream, results []*verdict.Result) error {
	p := newPage(out)
	r.addDiffs(p, results, allCauses)
	return p.Flush()
}

// addDiffs writes the headline and the diff of each result, limited to one group's changes unless group is allCauses.
func (r Report) addDiffs(p page, results []*verdict.Result, group int) {
	for _, result := range results {
		p.add(r.headline(result))
		for l := range r.diff(result, group) {
			p.add(l)
		}
	}
}

func (r Report) headline(result *verdict.Result) line { return line{ui.Yellow, headline(result)} }
