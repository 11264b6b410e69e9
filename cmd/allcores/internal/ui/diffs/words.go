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

func damageText(recorded *suite.Outcome) string {
	switch {
	case recorded == nil || recorded.Damage == nil:
		return ""
	case recorded.Damage.Kind == suite.NotAsListed:
		return text.Safe(recorded.Damage.Path) + " is missing, or does not have the hash that the manifest gives"
	case suite.HasConflict(recorded.Damage.Path):
		return text.Safe(recorded.Damage.Path) + " has conflict markers"
	default:
		return text.Safe(recorded.Damage.Path) + " is not a status, such as exit 0, with a list of files"
	}
}

// detail explains a verdict in a few words, or returns "".
func detail(result *verdict.Result) string {
	switch result.Verdict {
	case verdict.Changed:
		return changedDetail(result)
	case verdict.New:
		return statusText(result.Actual.Status)
	case verdict.Timeout:
		if result.Input == suite.Unowned {
			return "a job that was stopped may have left them unfinished"
		}
		return statusText(result.Actual.Status)
	case verdict.Flaky:
		return flakyDetail(result)
	case verdict.KnownFlaky:
		if result.Recorded == nil || result.Recorded.SameOutput(result.Actual) {
			return ""
		}
		return "differs in " + whatDiffers(result.Recorded, result.Actual)
	default:
		return ""
	}
}

func changedDetail(result *verdict.Result) string {
	switch {
	case result.Shared != nil:
		first := result.Shared[0]
		shared := first.Describe()
		if others := len(result.Shared) - 1; others > 0 {
			shared += ", and likewise " + text.Count(others, "more file")
		}
		return text.Safe(shared + " (if it is a scratch file, leave it out with --ignore)")
	case result.Recorded == nil:
		return ""
	case result.Recorded.Damage != nil:
		return damageText(result.Recorded)
	default:
		return whatDiffers(result.Recorded, result.Actual)
	}
}

func flakyDetail(result *verdict.Result) string {
	switch {
	case result.Second != nil:
		return "two runs differ in " + whatDiffers(result.Actual, result.Second)
	case result.Detail != "":
		return text.Safe(result.Detail)
	case result.Recorded != nil && result.Recorded.Flaky:
		return "two runs of the earlier build differed"
	default:
		return "two runs differ"
	}
}

// joinFacts joins the facts that are not empty with colons.
func joinFacts(facts ...string) string {
	return strings.Join(slices.DeleteFunc(facts, func(fact string) bool { return fact == "" }), ": ")
}

func headline(result *verdict.Result) string {
	return joinFacts(nameOf(result.Input), string(result.Verdict), detail(result))
}

// indented returns a line for each of the first few items, each after a line break.
func indented(items []string) string {
	if len(items) > mostListed {
		items = append(slices.Clip(items[:mostListed]), "and "+text.Int(len(items)-mostListed)+" more")
	}
	return "\n  " + strings.Join(items, "\n  ")
}
