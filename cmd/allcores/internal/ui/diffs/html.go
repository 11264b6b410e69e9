package diffs

import (
	_ "embed"
	"html/template"
	"io"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	pretty "github.com/jedib0t/go-pretty/v6/text"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/cause"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/verdict"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

//go:embed page.html
var pageSource string

// These limits keep the page of a check in which everything differs small enough for a browser.
const (
	mostPageDiffs = 200
	mostPageRows  = 300
	mostPageNames = 2000
	mostAllNames  = 50_000
	widestCell    = 2000
)

type htmlPage struct {
	Opening        *Opening
	Suite, Summary string
	Passed         bool
	Remarks        []string
	Statuses       []htmlStatus
	Groups         []htmlGroup
	// MoreGroups counts those that are left out.
	MoreGroups       int
	Rest, KnownFlaky htmlNames
}

type htmlStatus struct {
	Title  string
	Stderr []string
	Inputs htmlNames
}

type htmlNames struct {
	Names []string
	More  int
}

type htmlGroup struct {
	Number                      int
	Title, Facts, Example, Hint string
	Remarks                     []string
	Changes                     []htmlChange
	IsCut                       bool
	Inputs                      htmlNames
}

type htmlChange struct {
	Name, Facts, Footnote string
	Rows                  []htmlRow
}

// An htmlRow is a line of each side. A row with neither stands for lines that are left out.
type htmlRow struct {
	Was, Now  htmlLine
	IsChanged bool
}

// An htmlLine is one side of a row. Its Number is 0 if that side is empty. Its Runs alternate between plain and
// highlighted text.
type htmlLine struct {
	Number int
	Runs   []string
}

// HTML writes one page that needs no other file, and runs no script.
func (r Report) HTML(to io.Writer) error { return r.HTMLWith(to, nil) }

// An Opening is the top of a comparison's page. Its text must be safe to print.
type Opening struct {
	Title, Answer string
	Passed        bool
	Details       []string
	Figures       []Figure
	Header        []string
	Rows          [][]string
}

// A Figure is a drawn chart.
type Figure struct {
	SVG     template.HTML
	Caption string
}

// HTMLWith is HTML with an opening in place of the heading, unless that is nil.
func (r Report) HTMLWith(to io.Writer, opening *Opening) error {
	page := htmlPage{
		Opening: opening,
		Suite:   text.Safe(filepath.Base(string(r.Suite.Dir))),
		Summary: r.Summary(),
		Passed:  r.Passed(),
		Remarks: r.suiteRemarks(),
	}
	namesLeft := mostAllNames
	list := func(results []*verdict.Result, describe func(*verdict.Result) string) htmlNames {
		listed := results[:min(len(results), mostPageNames, max(mostListed, namesLeft))]
		namesLeft -= len(listed)
		names := htmlNames{More: len(results) - len(listed)}
		for _, result := range listed {
			names.Names = append(names.Names, describe(result))
		}
		return names
	}
	name := func(result *verdict.Result) string { return nameOf(result.Input) }

	failures := r.Failures()
	for _, change := range statusChanges(failures) {
		page.Statuses = append(page.Statuses, htmlStatus{
			Title:  change.title(),
			Stderr: textsOf(r.stderrOf(change.results[0])),
			Inputs: list(change.results, name),
		})
	}
	groups := r.GroupsOf(failures)
	for _, group := range groups[:min(len(groups), mostPageDiffs)] {
		shown := r.htmlGroup(group)
		shown.Inputs = list(group.Results, name)
		page.Groups = append(page.Groups, shown)
	}
	page.MoreGroups = len(groups) - len(page.Groups)
	page.Rest = list(ungrouped(failures), headline)
	page.KnownFlaky = list(slices.DeleteFunc(slices.Clone(r.Findings), func(result *verdict.Result) bool {
		return result.Verdict != verdict.KnownFlaky
	}), headline)

	functions := template.FuncMap{"odd": func(i int) bool { return i%2 == 1 }}
	return template.Must(template.New("").Funcs(functions).Parse(pageSource)).Execute(to, page)
}

func textsOf(lines []line) []string {
	var texts []string
	for _, l := range lines {
		texts = append(texts, l.text)
	}
	return texts
}

func (r Report) htmlGroup(group verdict.Group) htmlGroup {
	example := group.Example()
	shown := htmlGroup{
		Number:  group.Number,
		Title:   groupTitle(group),
		Facts:   groupFacts(group),
		Hint:    strings.Join(r.acceptHints(group), " "),
		Remarks: textsOf(r.remarks(example)),
	}
	if len(group.Results) > 1 && example.Actual != nil {
		shown.Example = nameOf(example.Input)
	}
	room := mostPageRows
	for c := range r.changes(example, group.Number) {
		if room <= 0 {
			shown.IsCut = true
			break
		}
		table := htmlChange{Name: c.name, Facts: strings.Join(c.facts, ", "), Footnote: c.footnote}
		for row := range sideBySide(c.was, c.edits) {
			if len(table.Rows) == room {
				shown.IsCut = true
				break
			}
			table.Rows = append(table.Rows, row)
		}
		room -= 1 + len(table.Rows)
		shown.Changes = append(shown.Changes, table)
	}
	return shown
}

// sideBySide yields the rows of each hunk.
func sideBySide(was string, edits []udiff.Edit) iter.Seq[htmlRow] {
	return func(yield func(htmlRow) bool) {
		isFirst := true
		for h := range numberedHunks(was, edits) {
			if !isFirst && !yield(htmlRow{}) {
				return
			}
			isFirst = false
			at := h.start
			for _, edit := range h.edits {
				unchanged := was[at:edit.Start]
				if !h.pair(unchanged, unchanged, yield) || !h.pair(was[edit.Start:edit.End], edit.New, yield) {
					return
				}
				at = edit.End
			}
			if !h.pair(was[at:h.end], was[at:h.end], yield) {
				return
			}
		}
	}
}

// pair yields a row for each line of the longer text, and counts the lines. It reports whether more are wanted.
func (h *hunk) pair(was, now string, yield func(htmlRow) bool) bool {
	for isChanged := was != now; was != "" || now != ""; {
		left, right := cause.FirstLines(was, 1), cause.FirstLines(now, 1)
		was = was[len(left):]
		now = now[len(right):]
		var leftCuts, rightCuts []int
		if left != "" && right != "" {
			for _, span := range cause.Tokens(left, right) {
				leftCuts = append(leftCuts, span.Start, span.End)
				rightCuts = append(rightCuts, span.ReplStart, span.ReplEnd)
			}
		}
		row := htmlRow{
			Was:       newHTMLLine(left, leftCuts, &h.wasLine),
			Now:       newHTMLLine(right, rightCuts, &h.nowLine),
			IsChanged: isChanged,
		}
		if !yield(row) {
			return false
		}
	}
	return true
}

// newHTMLLine highlights the text between cuts[0] and cuts[1], between cuts[2] and cuts[3], and so on. It gives the
// line *number, and increments that.
func newHTMLLine(content string, cuts []int, number *int) htmlLine {
	if content == "" {
		return htmlLine{}
	}
	l := htmlLine{Number: *number}
	*number++
	start := 0
	for i, end := range append(cuts, len(content)) {
		run := content[start:end]
		start = end
		if isMarked := i%2 == 1; isMarked && strings.TrimSpace(run) == "" {
			run = whiteSpaceMarks.Replace(run)
		}
		l.Runs = append(l.Runs, pretty.Snip(safeKeepingTabs(strings.TrimSuffix(run, "\n")), widestCell, "…"))
	}
	return l
}
