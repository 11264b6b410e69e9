package report

// This file puts the findings of the lab into sentences.

import (
	"fmt"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/lab"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
)

// WordOutcome returns an experiment's results with its question and findings as text, which is how a results file
// keeps them and every report shows them.
func WordOutcome(outcome *lab.Outcome) *tune.Results {
	experiment := &tune.Experiment{
		Name:      outcome.Name,
		Question:  outcome.Question,
		Published: outcome.Published,
		Findings:  []string{}, // A file has this list, even if it is empty.
	}
	for _, finding := range outcome.Findings {
		addFinding(experiment, finding)
	}
	if len(experiment.Answer) == 0 {
		experiment.Answer = []string{"There is no answer, since the settings that would give it did not run."}
	}
	for _, omission := range outcome.Omissions {
		sentence := fmt.Sprintf("%s are left out: %v. %s", omission.Subject, omission.Cause, omission.Advice)
		experiment.LeftOut = append(experiment.LeftOut, sentence)
	}
	results := *outcome.Results
	results.Experiment = experiment
	return &results
}

func addFinding(e *tune.Experiment, finding lab.Finding) {
	switch f := finding.(type) {
	case lab.Comparison:
		e.Comparisons = append(e.Comparisons, comparisonRow(f))
		if f.Advice != nil {
			e.Answer = append(e.Answer, comparisonSentence(f))
		}
		if f.Advice != nil && f.Advice.For(f.Found) != "" {
			e.Answer = append(e.Answer, f.Advice.For(f.Found))
		}
	case lab.GoroutineCost:
		e.Comparisons = append(e.Comparisons, goroutineCostRow(f))
		e.Answer = append(e.Answer, goroutineCostSentence(f))
	case lab.HelpfulControls:
		e.Answer = append(e.Answer, controlsSentence(f))
	case lab.BandwidthKnee:
		e.Answer = append(e.Answer, bandwidthSentence(f))
	case lab.ComputingKnee:
		e.Answer = append(e.Answer, fmt.Sprintf("If the work also computes, the gain ends at %d workers.", f.Workers))
	case lab.StringAllocations:
		e.Findings = append(e.Findings, fmt.Sprintf("The strings took %s allocations, and their collection paused "+
			"the program for %s.", text.Number(f.Count), text.Seconds(f.Pause)))
	case lab.Throttling:
		e.Findings = append(e.Findings, fmt.Sprintf("%s had its threads throttled for %s in a run of %s.",
			f.Subject, text.Seconds(f.Throttled), text.Seconds(f.Wall)))
	default:
		// A type that lacks a sentence is shown raw, rather than losing what took long to measure.
		e.Findings = append(e.Findings, fmt.Sprintf("%#v", finding))
	}
}

func comparisonSentence(c lab.Comparison) string {
	subject := capitalised(c.Subject)
	switch c.Found {
	case lab.Equal:
		return fmt.Sprintf("%s takes about as long as %s.", subject, c.Object)
	case lab.Faster:
		return fmt.Sprintf("%s is %s times as fast as %s.", subject, formatFactor(c.Ratio.Value), c.Object)
	case lab.Slower:
		return fmt.Sprintf("%s takes %s times as long as %s.", subject, formatFactor(c.Ratio.Value), c.Object)
	default:
		return fmt.Sprintf("%s took %s, and %s %s. The samples vary too much to prove a difference: try more --runs.",
			subject, text.Seconds(c.SubjectTime), c.Object, text.Seconds(c.ObjectTime))
	}
}

func capitalised(phrase string) string {
	if strings.HasPrefix(phrase, "allcores") {
		return phrase
	}
	return strings.ToUpper(phrase[:1]) + phrase[1:]
}

var orderWords = map[lab.Order]string{lab.Faster: "faster", lab.Equal: "the same", lab.Slower: "slower"}

func comparisonRow(c lab.Comparison) tune.ComparisonRow {
	row := tune.ComparisonRow{Subject: c.Subject, Object: c.Object, Published: orderWords[c.Reported]}
	switch c.Found {
	case lab.Unknown:
		row.Here = "not proven"
	case lab.Equal:
		row.Here = orderWords[lab.Equal]
	default:
		row.Here = fmt.Sprintf("%sx %s (%s to %s)",
			formatFactor(c.Ratio.Value), orderWords[c.Found], formatFactor(c.Ratio.Low), formatFactor(c.Ratio.High))
	}
	return row
}

func goroutineCostRow(cost lab.GoroutineCost) tune.ComparisonRow {
	row := tune.ComparisonRow{
		Subject:   "more goroutines than CPUs",
		Object:    "fewer, " + cost.Condition,
		Here:      "not proven",
		Published: orderWords[cost.Reported],
	}
	if cost.Found != lab.Equal {
		row.Here = fmt.Sprintf("%s (%s to %s)",
			orderWords[cost.Found], text.Seconds(cost.Seconds.Low), text.Seconds(cost.Seconds.High))
	}
	return row
}

func goroutineCostSentence(cost lab.GoroutineCost) string {
	start := capitalised(cost.Condition) + ", each goroutine beyond the CPUs"
	switch cost.Found {
	case lab.Slower:
		return fmt.Sprintf("%s costs %s.", start, text.Seconds(cost.Seconds.Center))
	case lab.Faster:
		return fmt.Sprintf("%s saves %s.", start, text.Seconds(-cost.Seconds.Center))
	default:
		return start + " has no measurable cost."
	}
}

func controlsSentence(helpful lab.HelpfulControls) string {
	if len(helpful.Names) == 0 {
		return "Locking threads, pinning and nice gave no measurable gain. Leave the threads to Go."
	}
	return "These thread controls made it faster, so try them on your own work: " +
		text.List(helpful.Names, len(helpful.Names)) + "."
}

func bandwidthSentence(knee lab.BandwidthKnee) string {
	limit := "the CPUs run out before the memory's bandwidth does"
	if knee.SpareCPUs > 0 {
		limit = fmt.Sprintf("memory is the limit, with %s to spare", text.Count(knee.SpareCPUs, "CPU"))
	}
	return fmt.Sprintf("The gain ends at %s and %s GB/s: %s.",
		text.Count(knee.Workers, "worker"), text.Number(knee.GBPerSecond), limit)
}

// comparisonTable has a row for each comparison of an experiment.
func comparisonTable(e *tune.Experiment) table {
	t := table{Header: []string{"this", "against", "here (95% interval)", "published"}, HasNoBars: true}
	t.Axes = len(t.Header)
	for _, c := range e.Comparisons {
		t.Rows = append(t.Rows, row{Cells: safeAll([]string{c.Subject, c.Object, c.Here, c.Published})})
	}
	return t
}
