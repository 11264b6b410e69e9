package diffs

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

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

// diff describes a result in full, except that files which changed alike are shown once.
func (r Report) diff(result *verdict.Result) iter.Seq[line] {
	return func(yield func(line) bool) {
		if !yieldAll(yield, slices.Values(r.remarks(result))) || result.Actual == nil || result.Verdict == verdict.Timeout {
			return
		}
		for _, alike := range r.AlikeChanges(result) {
			smallest := slices.MinFunc(alike, func(a, b suite.Change) int { return cmp.Compare(sizeOf(a), sizeOf(b)) })
			if !r.describe(r.Compare(smallest), yield) {
				return
			}
			if len(alike) > 1 && !yield(line{ui.Bold, "and the same change in " + text.Count(len(alike)-1, "more file")}) {
				return
			}
		}
	}
}

// yieldAll reports whether more lines are wanted.
func yieldAll(yield func(line) bool, lines iter.Seq[line]) bool {
	for l := range lines {
		if !yield(l) {
			return false
		}
	}
	return true
}

// remarks are about a result as a whole.
func (r Report) remarks(result *verdict.Result) []line {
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
	return lines
}

func sizeOf(change suite.Change) int64 {
	before, after := change.Sizes()
	return before + after
}

// describe yields the lines for one change, and reports whether more are wanted.
func (r Report) describe(c verdict.Comparison, yield func(line) bool) bool {
	name := partName(c.Part())
	if facts := r.facts(c); facts != nil && !yield(line{ui.Bold, name + ": " + strings.Join(facts, ", ")}) {
		return false
	}
	isMissingFile := c.After == nil && !c.Before.IsStream()
	if c.Edits == nil || isMissingFile {
		return true
	}
	return yield(line{ui.Bold, "--- " + name + " (recorded)"}) &&
		yield(line{ui.Bold, "+++ " + name + " (now)"}) &&
		yieldAll(yield, hunks(c.Was, c.Edits))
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
