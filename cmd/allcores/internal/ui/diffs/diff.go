package diffs

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/verdict"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
)

// A line is one of a report.
type line struct {
	style ui.Style
	text  string
}

// diff describes a result in full, except that files which changed alike are shown once. It stops once it has more
// than enough lines, if that is above 0.
func (r Report) diff(result *verdict.Result, enough int) []line {
	var lines []line
	if result.InputChanged {
		lines = append(lines, line{ui.Yellow, "the input itself has changed since it was recorded"})
	}
	if result.Actual == nil || result.Verdict == verdict.Timeout {
		return lines
	}
	now := statusText(result.Actual.Status)
	if expected := r.expected(result); expected == nil {
		lines = append(lines, line{ui.Bold, "status: " + now})
	} else if expected.Status != result.Actual.Status {
		lines = append(lines, line{ui.Bold, "status: " + statusText(expected.Status) + " → " + now})
	}
	for _, alike := range r.AlikeChanges(result) {
		if enough > 0 && len(lines) > enough {
			break
		}
		smallest := slices.MinFunc(alike, func(a, b suite.Change) int { return cmp.Compare(sizeOf(a), sizeOf(b)) })
		lines = append(lines, r.describe(r.Compare(smallest))...)
		if len(alike) > 1 {
			lines = append(lines, line{ui.Bold, "and the same change in " + text.Count(len(alike)-1, "more file")})
		}
	}
	return lines
}

func sizeOf(change suite.Change) int64 {
	before, after := change.Sizes()
	return before + after
}

func (r Report) describe(c verdict.Comparison) []line {
	name := partName(c.Part())
	var lines []line
	if facts := r.facts(c); facts != nil {
		lines = append(lines, line{ui.Bold, name + ": " + strings.Join(facts, ", ")})
	}
	isMissingFile := c.After == nil && !c.Before.IsStream()
	if c.Edits == nil || isMissingFile {
		return lines
	}
	lines = append(lines, line{ui.Bold, "--- " + name + " (recorded)"}, line{ui.Bold, "+++ " + name + " (now)"})
	unified, _ := udiff.ToUnifiedDiff("", "", c.Was, c.Edits, 3) // The edits were made for this text.
	for _, hunk := range unified.Hunks {
		lines = append(lines, showHunk(hunk)...)
	}
	return lines
}

// facts are what a diff would not show of a change.
func (r Report) facts(c verdict.Comparison) []string {
	var facts []string
	if before, after := kindText(c.Before), kindText(c.After); before != after && !c.Part().IsStream() {
		facts = append(facts, before+" → "+after)
	}
	if c.Content == verdict.Text {
		return facts
	}
	before, after := c.Sizes()
	facts = append(facts, fmt.Sprintf("%s → %s bytes", text.Int(int(before)), text.Int(int(after))))
	hasBytes := c.Content == verdict.Binary || c.Content == verdict.TooLarge
	if hasBytes && before > 0 && after > 0 && c.Before.Hash != c.After.Hash {
		if offset, err := r.FirstDifference(c.Change); err == nil {
			facts = append(facts, fmt.Sprintf("first difference at offset %d (%#[1]x)", offset))
		}
	}
	switch c.Content {
	case verdict.TooLarge:
		return append(facts, "too large for a diff")
	case verdict.HashesOnly:
		return append(facts, "the suite keeps only hashes")
	case verdict.Lost:
		return append(facts, text.Safe(c.LostPath)+" is missing or was edited")
	default:
		return append(facts, "binary")
	}
}

func kindText(part *suite.Part) string {
	switch {
	case part == nil:
		return "absent"
	case part.Kind == suite.Plain:
		return "file"
	default:
		return string(part.Kind)
	}
}

func showHunk(hunk *udiff.Hunk) []line {
	counts := map[udiff.OpKind]int{}
	for _, edit := range hunk.Lines {
		counts[edit.Kind]++
	}
	was, now := counts[udiff.Equal]+counts[udiff.Delete], counts[udiff.Equal]+counts[udiff.Insert]
	lines := []line{{ui.Cyan, fmt.Sprintf("@@ -%d,%d +%d,%d @@", hunk.FromLine, was, hunk.ToLine, now)}}

	isInvisible := invisibleEdits(hunk)
	for _, edit := range hunk.Lines {
		content, hasEnd := strings.CutSuffix(edit.Content, "\n")
		if isInvisible(edit) {
			content = strings.NewReplacer(" ", "·", "\t", "→").Replace(content)
			if hasEnd {
				content += "↵"
			}
		}
		content = safeKeepingTabs(content)
		switch edit.Kind {
		case udiff.Delete:
			lines = append(lines, line{ui.Red, "-" + content})
		case udiff.Insert:
			lines = append(lines, line{ui.Green, "+" + content})
		default:
			lines = append(lines, line{ui.Plain, " " + content})
		}
		if !hasEnd {
			lines = append(lines, line{ui.Faint, `\ No newline at end of file`})
		}
	}
	return lines
}

// invisibleEdits returns a test for the lines of a hunk that are blank, or that only white space tells from a line on
// the other side. A line that has just moved is not among them.
func invisibleEdits(hunk *udiff.Hunk) func(udiff.Line) bool {
	squeeze := func(content string) string { return strings.Join(strings.Fields(content), "") }
	exact, squeezed := map[udiff.Line]bool{}, map[udiff.Line]bool{}
	for _, edit := range hunk.Lines {
		exact[edit] = true
		squeezed[udiff.Line{Kind: edit.Kind, Content: squeeze(edit.Content)}] = true
	}
	onBothSides := func(seen map[udiff.Line]bool, content string) bool {
		return seen[udiff.Line{Kind: udiff.Delete, Content: content}] &&
			seen[udiff.Line{Kind: udiff.Insert, Content: content}]
	}
	return func(edit udiff.Line) bool {
		if edit.Kind == udiff.Equal {
			return false
		}
		visible := squeeze(edit.Content)
		return visible == "" || onBothSides(squeezed, visible) && !onBothSides(exact, edit.Content)
	}
}

func safeKeepingTabs(content string) string {
	columns := strings.Split(content, "\t")
	for i, column := range columns {
		columns[i] = text.Safe(column)
	}
	return strings.Join(columns, "\t")
}
