package golden

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	pretty "github.com/jedib0t/go-pretty/v6/text"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
)

// The limits of a brief report.
const (
	briefGroups = 5
	briefLines  = 30
	briefWidth  = 300
)

func (r *Results) command(verb string, args ...string) string {
	if r.unmerged != "" {
		return "first " + text.ShellLine("allcores", "golden", "merge", r.suite.Dir, r.unmerged)
	}
	return text.ShellLine(append([]string{"allcores", "golden", verb, r.suite.Dir}, args...)...)
}

// byGroup returns the groups in the order of their numbers, and then the results that have none.
func byGroup(results []*Result) (groups [][]*Result, rest []*Result) {
	results = slices.Clone(results)
	slices.SortStableFunc(results, func(a, b *Result) int { return a.Group - b.Group })
	for i, result := range results {
		switch {
		case result.Group == 0:
			rest = append(rest, result)
		case i == 0 || results[i-1].Group != result.Group:
			groups = append(groups, []*Result{result})
		default:
			groups[len(groups)-1] = append(groups[len(groups)-1], result)
		}
	}
	return groups, rest
}

func (r *Results) example(group []*Result) *Result {
	size := func(result *Result) (bytes int64) {
		for _, c := range r.changes(result) {
			bytes += c.size()
		}
		return bytes
	}
	return slices.MinFunc(group, func(a, b *Result) int { return cmp.Compare(size(a), size(b)) })
}

func names(results []*Result) (all []string) {
	for _, result := range results {
		all = append(all, result.name())
	}
	return all
}

func (r *Results) showGroup(group []*Result, brief bool) []styled {
	example, number := r.example(group), strconv.Itoa(group[0].Group)
	lines := []styled{{ui.Yellow, fmt.Sprintf("Group %s, %s %s: %s", number, text.Int(len(group)), example.Verdict, text.List(names(group), 4))}}
	if len(group) > 1 && example.Actual != nil {
		lines = append(lines, styled{0, "The smallest is " + example.name() + ":"})
	}
	if brief {
		lines = append(lines, shorten(r.diff(example, briefLines), r.command("diff", "--group", number))...)
	} else {
		lines = append(lines, r.diff(example, 0)...)
	}
	return append(lines, styled{ui.Faint, "To accept: " + r.command("accept", "--group", number)}, styled{})
}

func shorten(lines []styled, howToSeeAll string) []styled {
	cut := len(lines) > briefLines
	lines = lines[:min(len(lines), briefLines)]
	for i, line := range lines {
		if len(line.text) > briefWidth {
			lines[i].text, cut = pretty.Trim(line.text, briefWidth)+"…", true
		}
	}
	if cut {
		lines = append(lines, styled{ui.Faint, "For the rest: " + howToSeeAll})
	}
	return lines
}

// Show writes results: each group once, by its smallest example. A brief report leaves out what would scroll away.
func (r *Results) Show(out *ui.Stream, results []*Result, brief bool) error {
	buffer := bufio.NewWriter(out)
	groups, rest := byGroup(results)
	for i, group := range groups {
		if brief && i == briefGroups {
			others := slices.Concat(groups[i:]...)
			write(buffer, out, styled{ui.Yellow, fmt.Sprintf("And %s in %s: %s", text.Count(len(others), "input"),
				text.Count(len(groups)-i, "more group"), text.List(names(others), 8))},
				styled{ui.Faint, "To see them: " + r.command("diff")}, styled{})
			break
		}
		write(buffer, out, r.showGroup(group, brief)...)
	}
	rest = slices.DeleteFunc(rest, func(result *Result) bool { return result.Verdict == Same })
	for i, result := range rest {
		if brief && i == mostListed {
			write(buffer, out, styled{0, "and " + text.Int(len(rest)-i) + " more"})
			break
		}
		write(buffer, out, headline(result))
	}
	return buffer.Flush()
}

// ShowEach writes each result's own diff.
func (r *Results) ShowEach(out *ui.Stream, results []*Result) error {
	buffer := bufio.NewWriter(out)
	for _, result := range results {
		write(buffer, out, append([]styled{headline(result)}, r.diff(result, 0)...)...)
	}
	return buffer.Flush()
}

func headline(result *Result) styled {
	return styled{ui.Yellow, strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", result.name(), result.Verdict, text.Safe(result.Detail)), ": ")}
}

func write(buffer *bufio.Writer, painter *ui.Stream, lines ...styled) {
	for _, line := range lines {
		_, _ = buffer.WriteString(painter.Paint(line.style, line.text) + "\n") // Flush returns the error
	}
}

// Summary counts the verdicts.
func (r *Results) Summary() string {
	counts, groups := map[Verdict]int{}, 0
	var edited, facts []string
	for _, result := range r.All {
		counts[result.Verdict]++
		if groups = max(groups, result.Group); result.InputChanged {
			edited = append(edited, result.name())
		}
	}
	for _, verdict := range verdicts {
		if counts[verdict] > 0 {
			facts = append(facts, text.Int(counts[verdict])+" "+string(verdict))
		}
	}
	if r.NotRun > 0 {
		facts = append(facts, text.Int(r.NotRun)+" not run (--fail-fast)")
	}
	summary := cmp.Or(strings.Join(facts, ", "), "no input falls to this shard")
	if groups > 0 {
		summary += "; " + text.Count(groups, "group") + " of differences"
	}
	if edited != nil {
		summary = fmt.Sprintf("inputs that have changed since they were recorded: %s\n%s", text.List(edited, 5), summary)
	}
	return summary
}

// JSON writes the verdicts for programs.
func (r *Results) JSON(w io.Writer) error {
	results := slices.Clone(r.All)
	for i := range results {
		results[i].Input, results[i].Expected, results[i].Actual = text.Exact(inputName(results[i].Input)), Hash{}, nil
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(struct {
		versioned
		Passed  bool     `json:"passed"`
		NotRun  int      `json:"not_run"`
		Results []Result `json:"results"`
	}{versioned{Format}, r.Passed(), r.NotRun, append([]Result{}, results...)})
}
