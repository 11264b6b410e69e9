// Package diffs words and prints what golden finds: its progress, its differences, and its exports.
package diffs

import (
	"fmt"
	"slices"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/verdict"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// mostListed is how many inputs a message names.
const mostListed = 20

func nameOf(input text.Exact) string { return text.Safe(suite.NameOf(input)) }

func namesOf(results []*verdict.Result) []string {
	var names []string
	for _, result := range results {
		names = append(names, nameOf(result.Input))
	}
	return names
}

func partName(part *suite.Part) string {
	if part.IsStream() {
		return string(part.Area)
	}
	return text.Safe(string(part.Path))
}

func statusText(status suite.Status) string {
	switch status.Kind {
	case job.Exited:
		return fmt.Sprint("exit ", status.Number)
	case job.Signaled:
		return fmt.Sprint("signal ", status.Number)
	case job.TimedOut:
		return "timed out"
	case job.TooMuchOutput:
		return "stopped for too much output"
	case job.LeftRunning:
		return fmt.Sprintf("exit %d, leaving processes that were ended", status.Number)
	default:
		return ""
	}
}

// whatDiffers names the first few differences, such as "stderr and a.o".
func whatDiffers(before, after *suite.Outcome) string {
	var names []string
	if before.Status != after.Status {
		names = append(names, "status ("+statusText(before.Status)+" → "+statusText(after.Status)+")")
	}
	for _, change := range suite.Changes(before, after) {
		names = append(names, partName(change.Part()))
	}
	return text.List(names, 4)
}

// detail explains a verdict in a few words, or returns "".
func detail(result *verdict.Result, expected *suite.Outcome) string {
	switch result.Verdict {
	case verdict.Changed:
		return whatDiffers(expected, result.Actual)
	case verdict.New:
		return statusText(result.Actual.Status)
	case verdict.Timeout:
		if result.Input == suite.Unowned {
			return "a job that was stopped may have left them unfinished"
		}
		return statusText(result.Actual.Status)
	case verdict.Flaky:
		return flakyDetail(result, expected)
	default:
		return ""
	}
}

func flakyDetail(result *verdict.Result, expected *suite.Outcome) string {
	switch {
	case result.Second != nil:
		return "two runs differ in " + whatDiffers(result.Actual, result.Second)
	case result.Detail != "":
		return text.Safe(result.Detail)
	case expected != nil && expected.Flaky:
		return "it was flaky when it was recorded"
	default:
		return "two runs differ"
	}
}

// joinFacts joins the facts that are not empty with colons.
func joinFacts(facts ...string) string {
	return strings.Join(slices.DeleteFunc(facts, func(fact string) bool { return fact == "" }), ": ")
}

func headline(result *verdict.Result, expected *suite.Outcome) string {
	return joinFacts(nameOf(result.Input), string(result.Verdict), detail(result, expected))
}

// indented returns a line for each of the first few items, each after a line break.
func indented(items []string) string {
	if len(items) > mostListed {
		items = append(slices.Clip(items[:mostListed]), "and "+text.Int(len(items)-mostListed)+" more")
	}
	return "\n  " + strings.Join(items, "\n  ")
}
