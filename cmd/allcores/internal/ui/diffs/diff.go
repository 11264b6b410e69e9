package diffs

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/verdict"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
)

// A line is one line of a report, with its style.
type line struct {
	style ui.Style
	text  string
}

// allCauses is passed in place of a group's number to show every change of a result.
const allCauses = 0

// A change is one part that differs, in the form in which it is shown.
type change struct {
	// These two name the sides.
	wasLabel, nowLabel string
	name               string
	// facts are what a diff would not show.
	facts []string
	// There is a diff only if there are edits.
	was   string
	edits []udiff.Edit
	// footnote says how many more files have the same change.
	footnote string
}

// changes yields the changes of a result that belong to a group, or all of them for allCauses.
func (r Report) changes(result *verdict.Result, group int) iter.Seq[change] {
	return func(yield func(change) bool) {
		if result.Actual == nil || result.Verdict == verdict.Timeout {
			return
		}
		all := r.Results.Show(result)
		if group != allCauses {
			all = r.ShowCause(result, group)
		}
		for shown := range all {
			if !yield(r.describe(shown)) {
				return
			}
		}
	}
}

func (r Report) describe(shown verdict.Shown) change {
	c := change{name: partName(shown.Part()), facts: r.facts(shown.Comparison)}
	c.wasLabel, c.nowLabel = "recorded", "now"
	if r.HasNoSuite {
		c.wasLabel, c.nowLabel = "old", "new"
	}
	if shown.Alike > 0 {
		c.footnote = "and the same change in " + text.Count(shown.Alike, "more file")
	}
	if r.View != nil {
		viewed, script, err := r.View(shown.Comparison)
		shown.Comparison = viewed
		script = text.Safe(script)
		switch {
		case err != nil:
			c.facts = append(c.facts, script+" fails: "+text.Safe(err.Error()))
		case script != "" && viewed.Edits == nil:
			c.facts = append(c.facts, script+" does not show the difference")
		case script != "":
			c.facts = append(c.facts, "as "+script+" shows it")
		}
	}
	if isMissingFile := shown.After == nil && !shown.Before.IsStream(); !isMissingFile {
		c.was = shown.Was
		c.edits = shown.Edits
	}
	return c
}

// diff yields the lines that describe a result. Given a group's number, it shows only that group's changes.
func (r Report) diff(result *verdict.Result, group int) iter.Seq[line] {
	return func(yield func(line) bool) {
		if !yieldAll(yield, slices.Values(r.remarks(result))) {
			return
		}
		for c := range r.changes(result, group) {
			if !yieldAll(yield, c.lines) {
				return
			}
		}
	}
}

func (c change) lines(yield func(line) bool) {
	if c.facts != nil && !yield(line{ui.Bold, c.name + ": " + strings.Join(c.facts, ", ")}) {
		return
	}
	if c.edits != nil {
		goesOn := yield(line{ui.Bold, "--- " + c.name + " (" + c.wasLabel + ")"}) &&
			yield(line{ui.Bold, "+++ " + c.name + " (" + c.nowLabel + ")"}) &&
			yieldAll(yield, hunks(c.was, c.edits))
		if !goesOn {
			return
		}
	}
	if c.footnote != "" {
		yield(line{ui.Bold, c.footnote})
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
	remark := func(content string) { lines = append(lines, line{ui.Yellow, text.Safe(content)}) }
	if result.IsOutdated {
		remark("the suite has changed since this was checked")
	}
	if result.InputChanged {
		remark("the input itself has changed since it was recorded")
	}
	if path := r.Conflict(result); path != "" {
		remark(path + " has the conflict markers of an unfinished merge")
	} else if damage := damageText(result.Recorded); damage != "" {
		remark(damage)
	}
	if result.Orphans != nil {
		remark("the suite stores files that are no input's output, and that accepting removes")
	}
	if result.Actual == nil || result.Verdict == verdict.Timeout {
		return lines
	}
	now := statusText(result.Actual.Status)
	if result.Recorded == nil || result.ChangesStatus() && result.Recorded.Status == (suite.Status{}) {
		lines = append(lines, line{ui.Bold, "status: " + now})
	} else if result.ChangesStatus() {
		lines = append(lines, line{ui.Bold, "status: " + statusText(result.Recorded.Status) + " → " + now})
	}
	return lines
}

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
		return "not written"
	case part.Kind == suite.Plain:
		return "file"
	default:
		return string(part.Kind)
	}
}
