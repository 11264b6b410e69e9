package report

// This file shows how two saved results differ.

import (
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/allcores/allcores/cmd/allcores/internal/compare"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
)

// A SavedPair is the comparison of two results files.
type SavedPair struct {
	OldName, NewName string
	Parts            []*compare.Saved
}

// Terminal writes the comparison for a person.
func (p SavedPair) Terminal(out *ui.Stream) error { return writeTerminal(out, p.pages()...) }

// Markdown writes the sentences and the tables.
func (p SavedPair) Markdown(w io.Writer) error { return writeMarkdown(w, p.pages()) }

func (p SavedPair) pages() []page {
	var pages []page
	for _, saved := range p.Parts {
		one := page{
			Title:    text.Safe(p.OldName + " against " + p.NewName),
			Verdicts: []explanation{p.explain(saved).safe()},
			Tables:   []table{savedTable(saved)},
			Caveats:  safeAll(p.caveats(saved)),
			Method: "A ~ marks a change that could be noise. The two were not measured side by side, so a change in " +
				"the machine's speed would show as a change here; allcores compare rules that out.",
		}
		if experiment := saved.Old.Experiment; experiment != nil {
			one.Tables[0].Title = text.Safe(experiment.Name + ": " + experiment.Question)
		}
		pages = append(pages, one)
	}
	return pages
}

func settingName(r *tune.Results, s *tune.Setting) string {
	if r.Gate != nil {
		return compare.Label(s)
	}
	return label(r.Sweeps[s.Sweep].Varying(), s.Params)
}

func (p SavedPair) explain(saved *compare.Saved) explanation {
	objective := saved.Old.Objective
	var better, worse, broken []string
	var largest *compare.Match
	couldProve := false
	for _, m := range saved.Matches {
		name := quoteName(settingName(saved.New, m.New))
		couldProve = couldProve || m.Value.CouldProve
		switch {
		case m.Old.Usable() && !m.IsComparable() && m.New.Standing != tune.Untried:
			broken = append(broken, name)
		case m.Value.IsProven && objective.Prefers(m.Value.New, m.Value.Old):
			better = append(better, name)
		case m.Value.IsProven:
			worse = append(worse, name)
		}
		if m.Value.IsProven && (largest == nil || sizeOf(m.Value) > sizeOf(largest.Value)) {
			largest = &m
		}
	}

	e := explanation{IsBad: worse != nil || broken != nil}
	good, bad := "better", "worse"
	if objective.Seconds {
		good, bad = "faster", "slower"
	}
	switch {
	case broken != nil:
		e.Verdict = fmt.Sprintf("In %s, %s failed or exited with another status.",
			p.NewName, text.List(broken, maxNamed))
		return e
	case largest != nil:
		word := bad
		if objective.Prefers(largest.Value.New, largest.Value.Old) {
			word = good
		}
		e.Verdict = fmt.Sprintf("%s is %s: the %s of %s goes from %s to %s (%s).", p.NewName, word, objective.Name,
			quoteName(settingName(saved.New, largest.New)), formatValue(objective, largest.Value.Old),
			formatValue(objective, largest.Value.New), formatShift(largest.Value))
	case couldProve:
		e.Verdict = fmt.Sprintf("No measurable difference in %s between %s and %s.",
			objective.Name, p.OldName, p.NewName)
	default:
		e.Verdict = fmt.Sprintf("Too few samples to tell %s from %s.", p.NewName, p.OldName)
	}
	if len(saved.Matches) > 1 && largest != nil {
		e.Details = append(e.Details, fmt.Sprintf(
			"That is the largest change. Of %d compared, %d got %s and %d got %s.",
			len(saved.Matches), len(better), good, len(worse), bad))
	}
	if mean := saved.MeanRatio(); len(saved.Matches) > 1 && mean > 0 {
		e.Details = append(e.Details, "The geometric mean changes by "+formatChange(mean)+".")
	}
	return e
}

// sizeOf returns the relative size of a change. A halving and a doubling have the same size.
func sizeOf(shift compare.Shift) float64 {
	return math.Abs(shift.New-shift.Old) / (math.Abs(shift.New) + math.Abs(shift.Old))
}

func formatShift(shift compare.Shift) string {
	switch {
	case !shift.IsProven:
		return "~"
	case shift.Old <= 0 || shift.New < 0:
		return fmt.Sprintf("%+g", shift.New-shift.Old)
	default:
		return formatChange(shift.New / shift.Old)
	}
}

func savedTable(saved *compare.Saved) table {
	objective := saved.Old.Objective
	hasMemory := saved.Old.Experiment == nil && objective != tune.PeakMemory &&
		slices.ContainsFunc(saved.Matches, func(m compare.Match) bool { return m.Memory.Old > 0 })
	t := table{Axes: 1, HasNoBars: true, Header: []string{"", "old", "new", "change", "p", "runs"}}
	if hasMemory {
		t.Header = append(t.Header, "old memory", "new memory", "change")
	}
	for _, m := range saved.Matches {
		cells := make([]string, len(t.Header))
		cells[0] = text.Safe(settingName(saved.New, m.New))
		if !m.IsComparable() {
			cells[1] = medianOrStanding(objective, m.Old)
			cells[2] = medianOrStanding(objective, m.New)
			t.Rows = append(t.Rows, row{Cells: cells})
			continue
		}
		copy(cells[1:], []string{
			formatValue(objective, m.Value.Old), formatValue(objective, m.Value.New), formatShift(m.Value),
			fmt.Sprintf("%.3f", m.Value.P), fmt.Sprintf("%d+%d", len(m.Old.Samples), len(m.New.Samples)),
			formatMemory(m.Memory.Old), formatMemory(m.Memory.New), formatShift(m.Memory),
		})
		t.Rows = append(t.Rows, row{Cells: cells})
	}
	return t
}

func medianOrStanding(objective tune.Objective, s *tune.Setting) string {
	if s.Usable() {
		return formatValue(objective, s.Median)
	}
	return string(s.Standing)
}

func (p SavedPair) caveats(saved *compare.Saved) []string {
	var sentences []string
	if !compare.IsSameMachine(saved.Old.Machine, saved.New.Machine) {
		sentences = append(sentences, "They come from different machines, which alone may explain any change.",
			p.OldName+": "+ui.Machine(saved.Old.Machine), p.NewName+": "+ui.Machine(saved.New.Machine))
	}
	for _, side := range []struct {
		name    string
		results *tune.Results
		only    []*tune.Setting
	}{{p.OldName, saved.Old, saved.OnlyOld}, {p.NewName, saved.New, saved.OnlyNew}} {
		var names []string
		for _, s := range side.only {
			names = append(names, quoteName(settingName(side.results, s)))
		}
		if names != nil {
			sentences = append(sentences, "Only "+side.name+" has "+text.List(names, maxNamed)+".")
		}
		if failing := ignoredFailures(side.results); failing != nil {
			sentences = append(sentences,
				"In "+side.name+", these count although they failed: "+text.List(failing, maxNamed)+".")
		}
		if isBusy(side.results) {
			sentences = append(sentences, "The machine was busy during "+side.name+".")
		}
	}
	return sentences
}
