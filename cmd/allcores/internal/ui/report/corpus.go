package report

// This file shows how two commands compare over a corpus. The differences in output are shown as golden shows them.

import (
	"encoding/json"
	"fmt"
	"image/color"
	"io"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot/plotter"

	"github.com/allcores/allcores/cmd/allcores/internal/compare"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/stats"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
	"github.com/allcores/allcores/cmd/allcores/internal/ui/diffs"
)

// mostNamedInputs is how many of the inputs that have become worse are listed for a person.
const mostNamedInputs = 20

// A CorpusReport shows a comparison over a corpus.
type CorpusReport struct {
	*compare.Corpus
	OldName, NewName string
}

func (r CorpusReport) diffs() diffs.Report { return diffs.Report{Results: r.Results, HasNoSuite: true} }

// Terminal writes the answer, the inputs that have become worse, and then the differences in output.
func (r CorpusReport) Terminal(out *ui.Stream) error {
	if err := writeTerminal(out, r.page()); err != nil {
		return err
	}
	return r.diffs().ShowBrief(out)
}

// Markdown writes the answer and the inputs that have become worse.
func (r CorpusReport) Markdown(w io.Writer) error { return writeMarkdown(w, []page{r.page()}) }

func (r CorpusReport) page() page {
	p := page{Title: text.Safe(r.OldName + " against " + r.NewName), Verdicts: []explanation{r.explain().safe()}}
	if r.Timing == nil {
		p.Caveats = []string{"The run was interrupted before the inputs were timed."}
		return p
	}
	if worse := r.worseTable(); len(worse.Rows) > 0 {
		p.Tables = []table{worse}
	}
	return p
}

func (r CorpusReport) explain() explanation {
	old, now := quoteName(r.OldName), quoteName(r.NewName)
	outputs := "The output is the same on all " + text.Count(len(r.Same), "input") + "."
	if !r.Passed() || len(r.Findings) > 0 {
		outputs = "The output is not the same: " + r.diffs().Summary() + "."
	}
	e := explanation{Verdict: outputs, IsBad: r.Ruling() != tune.Met}
	if r.Timing == nil {
		return e
	}

	times, memory := r.Timing.Overall[compare.Time], r.Timing.Overall[compare.Memory]
	e.Verdict = timeSentence(old, now, times.Ratio, "on the usual input, ")
	if worse := r.Timing.Worse(compare.Time); len(worse) > 0 && times.Low <= 1 {
		// Inputs that got slower come first, so that a good overall result does not hide them.
		e.Details = append(e.Details, e.Verdict)
		e.Verdict = fmt.Sprintf("%s is slower on %s: on %s it takes %s.", now, text.Count(len(worse), "input"),
			worse[0].Name, timesAs(worse[0].Findings[compare.Time].Ratio, "long"))
	}
	if times.Value > 0 {
		e.Details = append(e.Details, fmt.Sprintf("All %s together take %s with %s, and %s with %s.",
			text.Count(len(r.Timing.Inputs), "timed input"),
			text.Seconds(times.Old), old, text.Seconds(times.New), now))
	}
	if memory.Value > 0 {
		e.Details = append(e.Details,
			fmt.Sprintf("On the usual input, %s needs %s.", now, timesAs(memory.Ratio, "much memory")))
	}
	e.Details = slices.Concat(e.Details, r.singleInputs(), []string{outputs}, r.failures())

	e.Rulings = slices.DeleteFunc([]string{
		limitSentence(times.Ruling, now, "--max-slowdown", times.Limit, times.Growth),
		limitSentence(memory.Ruling, now, "--max-memory-growth", memory.Limit, memory.Growth),
	}, func(sentence string) bool { return sentence == "" })
	for i, ruling := range e.Rulings {
		if overall, isPass := strings.CutPrefix(ruling, "Passed: "); isPass {
			e.Rulings[i] = "Passed: overall, " + overall + " No single input is found beyond that limit."
		}
	}
	if len(r.Lapses) > 0 {
		e.Details = slices.Insert(e.Details, 0, e.Verdict)
		e.Verdict = r.lapseSentence()
	}
	return e
}

func (r CorpusReport) lapseSentence() string {
	first := r.Lapses[0]
	name := r.OldName
	if first.IsNew {
		name = r.NewName
	}
	sentence := fmt.Sprintf("Failed: %s fails only in some of its runs on %s: %v.",
		quoteName(name), first.Input, first.Err)
	if more := len(r.Lapses) - 1; more > 0 {
		sentence += " Runs also failed on " + text.Count(more, "other input") + "."
	}
	return sentence
}

// failures warns of the inputs on which the old command fails. The same output there may be just the same error.
func (r CorpusReport) failures() []string {
	failures := r.Recorded.Failures
	if len(failures) == 0 {
		return nil
	}
	first := failures[0]
	reason := strings.TrimSuffix(first.Failure.Error()+": "+first.Complaint, ": ")
	return []string{fmt.Sprintf("%s fails on %s, such as %s: %s",
		quoteName(r.OldName), text.Count(len(failures), "input"), first.Input, reason)}
}

// singleInputs says how many inputs are proven worse, and what could have gone unnoticed.
func (r CorpusReport) singleInputs() []string {
	var sentences []string
	for cost, what := range []string{compare.Time: "be slower", compare.Memory: "need more memory"} {
		overall := r.Timing.Overall[cost]
		if overall.Value == 0 {
			continue
		}
		sentence := "No input is proven to " + what
		switch worse := len(r.Timing.Worse(compare.Cost(cost))); {
		case worse == 1:
			sentence = "1 input is proven to " + what
		case worse > 1:
			sentence = text.Int(worse) + " inputs are proven to " + what
		}
		if unproven := r.Timing.Unproven(compare.Cost(cost)); unproven > 0 {
			sentence += ", and " + text.Int(unproven) + " looked worse without proof (try a larger --budget)"
		}
		sentence += ". A change below " + formatChange(overall.Resolution) + " on one input could be missed."
		sentences = append(sentences, sentence)
	}
	return sentences
}

var costObjectives = []tune.Objective{compare.Time: tune.WallTime, compare.Memory: tune.PeakMemory}

func (r CorpusReport) worseTable() table {
	t := table{Axes: 2, HasNoBars: true, Header: []string{"input", "proven worse in", "old", "new", "ratio"}}
	for cost, objective := range costObjectives {
		worse := r.Timing.Worse(compare.Cost(cost))
		for _, input := range worse[:min(len(worse), mostNamedInputs)] {
			finding := input.Findings[cost]
			t.Rows = append(t.Rows, row{Cells: []string{
				text.Safe(input.Name), objective.Name,
				formatValue(objective, finding.Old), formatValue(objective, finding.New), formatRatio(finding.Ratio),
			}})
		}
		if more := len(worse) - mostNamedInputs; more > 0 {
			t.Rows = append(t.Rows, row{Cells: []string{"and " + text.Int(more) + " more", objective.Name, "", "", ""}})
		}
	}
	return t
}

// HTML writes golden's page, with the answer and the plots at its top.
func (r CorpusReport) HTML(w io.Writer) error {
	p := r.page()
	answer := p.Verdicts[0]
	opening := diffs.Opening{
		Title:   p.Title,
		Answer:  answer.Verdict,
		Passed:  !answer.IsBad && len(p.Tables) == 0,
		Details: slices.Concat(answer.Details, answer.Rulings, p.Caveats),
	}
	for _, t := range p.Tables {
		opening.Header = t.Header
		for _, line := range t.Rows {
			opening.Rows = append(opening.Rows, line.Cells)
		}
	}
	for cost := range costObjectives {
		if r.Timing == nil || r.Timing.Overall[cost].Value == 0 {
			continue
		}
		drawn, err := r.inputsChart(compare.Cost(cost)).render()
		if err != nil {
			return err
		}
		opening.Figures = append(opening.Figures, diffs.Figure{SVG: drawn.SVG, Caption: drawn.Caption})
	}
	return r.diffs().HTMLWith(w, &opening)
}

// inputsChart plots each input's cost, old against new.
func (r CorpusReport) inputsChart(cost compare.Cost) *chart {
	objective := costObjectives[cost]
	var usual, worse plotter.XYs
	low, high := math.Inf(1), 0.0
	// Of dots that would cover each other, one is enough. That keeps the page of a large corpus small.
	const cellsPerDoubling = 40
	isDrawn := map[[2]int]bool{}
	for _, input := range r.Timing.Inputs {
		finding := input.Findings[cost]
		if finding.Old == 0 {
			continue
		}
		low = min(low, finding.Old, finding.New)
		high = max(high, finding.Old, finding.New)
		at := plotter.XY{X: finding.Old, Y: finding.New}
		cell := [2]int{int(cellsPerDoubling * math.Log2(at.X)), int(cellsPerDoubling * math.Log2(at.Y))}
		if finding.IsWorse {
			worse = append(worse, at)
		} else if !isDrawn[cell] {
			usual = append(usual, at)
			isDrawn[cell] = true
		}
	}

	c := newChart("old: "+r.OldName, "new: "+r.NewName)
	c.height = chartWidth - 40
	c.addGrid()
	c.addLine(plotter.XYs{{X: low, Y: low}, {X: high, Y: high}}, color.Gray{Y: 120}, 1)
	c.addDots(usual, paleBlue, 2)
	c.addDots(worse, vermilion, 3)
	c.caption = "The " + objective.Name + " of each input. Above the line, the new command takes more. " +
		"For an orange dot, that is proven."
	c.scaleValues(&c.X, objective, false)
	c.scaleValues(&c.Y, objective, false)
	return c
}

// A corpusResult is one input in the JSON export.
type corpusResult struct {
	diffs.JSONResult
	Slower     bool       `json:"slower"`
	MoreMemory bool       `json:"more_memory"`
	Time       *jsonCosts `json:"time_s,omitempty"`
	Memory     *jsonCosts `json:"peak_memory_bytes,omitempty"`
}

type jsonCosts struct {
	Old   float64 `json:"old"`
	New   float64 `json:"new"`
	Ratio float64 `json:"ratio"`
	// Low and High are the ratio's interval, where it has one.
	Low        float64 `json:"low,omitempty"`
	High       float64 `json:"high,omitempty"`
	LooksWorse bool    `json:"looks_worse,omitempty"`
}

func newJSONCosts(old, now float64, ratio stats.Ratio, looksWorse bool) *jsonCosts {
	if ratio.Value == 0 {
		return nil
	}
	costs := &jsonCosts{Old: old, New: now, Ratio: ratio.Value, LooksWorse: looksWorse}
	if ratio.HasInterval() {
		costs.Low = ratio.Low
		costs.High = ratio.High
	}
	return costs
}

// JSON writes each input's verdict and costs, for programs.
func (r CorpusReport) JSON(w io.Writer) error {
	file := struct {
		Format   int            `json:"format"`
		Old      string         `json:"old"`
		New      string         `json:"new"`
		Passed   bool           `json:"passed"`
		OldFails int            `json:"old_fails_on"`
		Time     *jsonCosts     `json:"time_s,omitempty"`
		Memory   *jsonCosts     `json:"peak_memory_bytes,omitempty"`
		Results  []corpusResult `json:"results"`
	}{Format: 1, Old: r.OldName, New: r.NewName, Passed: r.Ruling() == tune.Met, Results: []corpusResult{}}

	file.OldFails = len(r.Recorded.Failures)
	timed := map[text.Exact]*compare.Input{}
	if r.Timing != nil {
		times, memory := r.Timing.Overall[compare.Time], r.Timing.Overall[compare.Memory]
		file.Time = newJSONCosts(times.Old, times.New, times.Ratio, false)
		file.Memory = newJSONCosts(memory.Old, memory.New, memory.Ratio, false)
		for _, input := range r.Timing.Inputs {
			timed[text.Exact(input.Name)] = input
		}
	}
	for result := range r.All() {
		exported := corpusResult{JSONResult: diffs.NewJSONResult(result)}
		exported.Seconds = 0 // This is the time of the output check, which is not a careful measurement.
		if input := timed[result.Input]; input != nil {
			times, memory := input.Findings[compare.Time], input.Findings[compare.Memory]
			exported.Slower = times.IsWorse
			exported.MoreMemory = memory.IsWorse
			exported.Time = newJSONCosts(times.Old, times.New, times.Ratio, times.LooksWorse)
			exported.Memory = newJSONCosts(memory.Old, memory.New, memory.Ratio, memory.LooksWorse)
		}
		file.Results = append(file.Results, exported)
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(file)
}

// CorpusProgress returns a function that starts a progress line for one pass of the timing.
func CorpusProgress(con *ui.Console) func(compare.Step, int) (inputDone, end func()) {
	labels := []string{
		compare.Survey:       "timing",
		compare.Screening:    "timing again",
		compare.Confirmation: "timing alone",
	}
	return func(step compare.Step, inputs int) (inputDone, end func()) {
		line := con.Progress(labels[step])
		line.Total.Store(int64(inputs))
		return func() { line.Count(true) }, line.End
	}
}
