package report

// This file puts the findings of the lab into sentences.

import (
	"fmt"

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
		experiment.Findings = append(experiment.Findings, findingSentence(finding))
	}
	for _, omission := range outcome.Omissions {
		sentence := fmt.Sprintf("%s are left out: %v. %s", omission.Subject, omission.Cause, omission.Advice)
		experiment.LeftOut = append(experiment.LeftOut, sentence)
	}
	results := *outcome.Results
	results.Experiment = experiment
	return &results
}

func findingSentence(finding lab.Finding) string {
	switch f := finding.(type) {
	case lab.Comparison:
		return comparisonSentence(f) + agreement(f.Found, f.Reported)
	case lab.GoroutineCost:
		return goroutineCostSentence(f) + agreement(f.Found, f.Reported)
	case lab.BandwidthKnee:
		return bandwidthSentence(f)
	case lab.ComputingKnee:
		return fmt.Sprintf("When the units also compute, the gain ends at %d workers.", f.Workers)
	case lab.Fastest:
		return fmt.Sprintf("The lowest median, %s, is that of: %s", text.Seconds(f.Seconds), f.Command)
	case lab.StringAllocations:
		return fmt.Sprintf("The strings are %s allocations, and stop the program for %s of collection.",
			text.Number(f.Count), text.Seconds(f.Pause))
	case lab.Throttling:
		return fmt.Sprintf("%s had its threads throttled for %s in a run of %s.",
			f.Subject, text.Seconds(f.Throttled), text.Seconds(f.Wall))
	default:
		// A type that lacks a sentence is shown raw, rather than losing what took long to measure.
		return fmt.Sprintf("%#v", finding)
	}
}

func comparisonSentence(c lab.Comparison) string {
	relation := "cannot be told from"
	switch c.Found {
	case lab.Level:
		relation = "takes about as long as"
	case lab.Faster:
		relation = "is " + formatRatio(c.Ratio) + " as fast as"
	case lab.Slower:
		relation = "takes " + formatRatio(c.Ratio) + " the time of"
	}
	return fmt.Sprintf("%s %s %s: %s against %s.",
		c.Subject, relation, c.Object, text.Seconds(c.SubjectTime), text.Seconds(c.ObjectTime))
}

func goroutineCostSentence(cost lab.GoroutineCost) string {
	seconds := cost.Seconds
	interval := fmt.Sprintf("(%s to %s)", text.Seconds(seconds.Low), text.Seconds(seconds.High))
	switch cost.Found {
	case lab.Slower:
		return fmt.Sprintf("%s, each goroutine beyond the CPUs costs %s %s.",
			cost.Condition, text.Seconds(seconds.Center), interval)
	case lab.Faster:
		return fmt.Sprintf("%s, each goroutine beyond the CPUs saves %s %s.",
			cost.Condition, text.Seconds(-seconds.Center), interval)
	default:
		return fmt.Sprintf("%s, the cost of a goroutine beyond the CPUs cannot be told from noise %s.",
			cost.Condition, interval)
	}
}

func bandwidthSentence(knee lab.BandwidthKnee) string {
	limit := "the CPUs run out before the memory's bandwidth does"
	if knee.SpareCPUs > 0 {
		limit = fmt.Sprintf("memory is the limit, with %s to spare", text.Count(knee.SpareCPUs, "CPU"))
	}
	return fmt.Sprintf("The gain ends at %s and %s GB/s: %s.",
		text.Count(knee.Workers, "worker"), text.Number(knee.GBPerSecond), limit)
}

// agreement says whether a finding is what is commonly reported, if both are known.
func agreement(found, reported lab.Order) string {
	switch {
	case found == lab.Unknown || reported == lab.Unknown:
		return ""
	case found == reported:
		return " As reported."
	default:
		return " Not as reported."
	}
}
