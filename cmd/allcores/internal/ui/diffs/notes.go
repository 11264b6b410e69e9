package diffs

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/allcores/allcores/cmd/allcores/internal/golden"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/sandbox"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
)

// mostAnnounced is how many differences are reported as they are found.
const mostAnnounced = 10

var stageLabels = map[golden.Stage]string{
	golden.Unpacking:      "unpacking",
	golden.Recording:      "recording",
	golden.Probing:        "looking for shared outputs",
	golden.RecordingAgain: "recording again",
	golden.Checking:       "checking",
	golden.CheckingAgain:  "checking again",
}

const pathAdvice = `the output for %s depends on the directory in which it is made, and a hash or compression
hides that path from masking. Keep the path out with the compiler's flag:
  gcc, clang  --shell 'cc -ffile-prefix-map="$PWD"=. ...'
  rustc       --shell 'rustc --remap-path-prefix "$PWD"=. ...'
  go          -trimpath`

// Listener shows the events of a recording or a check.
func Listener(console *ui.Console) golden.Listener {
	var line *ui.Progress
	var announced, overdue atomic.Int64
	return func(event golden.Event) {
		switch event := event.(type) {
		case golden.StageStarted:
			line = console.Progress(stageLabels[event.Stage])
			line.Total.Store(int64(event.Inputs))
		case golden.InputDone:
			line.Count(event.IsFine)
		case golden.StageEnded:
			line.End()
		case golden.Found:
			if announced.Add(1) <= mostAnnounced {
				console.Notef("%s", headline(event.Result, event.Expected))
			}
		case golden.Overdue:
			if overdue.Add(1) <= mostListed {
				console.Notef("%s", overdueText(event))
			}
		case golden.BrokenLinks:
			console.Notef("these links lead nowhere, and are no inputs: %s", text.List(event.Names, mostListed))
		case golden.PathShows:
			console.Notef(pathAdvice, text.Safe(event.Input))
		case golden.NotKept:
			console.Notef(
				"the results cannot be kept for diff and accept (--results chooses another place): %v",
				event.Err,
			)
		}
	}
}

func overdueText(event golden.Overdue) string {
	note := text.Safe(event.Input) + " is still running after " + text.Duration(event.Running)
	if event.Usual > 0 {
		note += "; it usually takes " + text.Duration(event.Usual)
	}
	return note
}

// listFailures has a line for each status and first line of stderr, the commonest first. Crashes come before all.
func listFailures(failures []sandbox.Run) []string {
	type cause struct {
		status    suite.Status
		complaint string
	}
	var kinds [][]sandbox.Run
	position := map[cause]int{}
	for _, run := range failures {
		// The input's name and the line numbers would make every complaint a kind of its own.
		complaint := strings.ReplaceAll(run.Complaint, string(run.Input), "")
		key := cause{run.Status, strings.Join(strings.FieldsFunc(complaint, unicode.IsDigit), "")}
		if _, isKnown := position[key]; !isKnown {
			position[key] = len(kinds)
			kinds = append(kinds, nil)
		}
		kinds[position[key]] = append(kinds[position[key]], run)
	}
	weight := func(kind []sandbox.Run) int {
		if kind[0].Status.IsCrash() {
			return len(failures) + len(kind)
		}
		return len(kind)
	}
	slices.SortStableFunc(kinds, func(a, b []sandbox.Run) int { return weight(b) - weight(a) })
	var lines []string
	for _, kind := range kinds {
		inputs := nameOf(kind[0].Input)
		if len(kind) > 1 {
			inputs += " and " + text.Int(len(kind)-1) + " more"
		}
		lines = append(lines, joinFacts(inputs, statusText(kind[0].Status), text.Safe(kind[0].Complaint)))
	}
	return lines
}

// Recorded sums up a recording.
func Recorded(console *ui.Console, recorded *golden.Recorded, elapsed time.Duration) {
	summary := fmt.Sprintf("recorded %s in %s, in %s",
		text.Count(len(recorded.Inputs), "input"), recorded.Suite.Dir, text.Duration(elapsed))
	if failures := recorded.Failures; len(failures) > 0 {
		summary += fmt.Sprintf("; the command fails on %s, and a check expects that:%s",
			text.Int(len(failures)), indented(listFailures(failures)))
	}
	console.Notef("%s", summary)

	if files := recorded.Suite.Outcomes[suite.Unowned].Files; len(files) > 0 {
		console.Notef("%s that jobs wrote or deleted, such as %s, are compared as one result, %s; %s ties each to its job",
			text.Count(len(files), "file"), files[0].Path, nameOf(suite.Unowned),
			sandbox.SuggestOutput(recorded.Inputs, files))
	}
	var unstable []string
	for _, u := range recorded.Unstable {
		unstable = append(unstable, describeUnstable(u))
	}
	if unstable != nil {
		console.Notef(
			"no check can pass for these, until you record again with --mask, --exclude or a longer --timeout:%s",
			indented(unstable),
		)
	}
}

func describeUnstable(u golden.Unstable) string {
	name := nameOf(u.First.Input)
	if u.Second == nil {
		return joinFacts(name, statusText(u.First.Status))
	}
	line := joinFacts(name, "flaky", whatDiffers(u.First, u.Second))
	if u.First.Input == suite.Unowned {
		line += " (do several jobs write there?)"
	}
	return line
}

// Accepted sums up an acceptance.
func Accepted(console *ui.Console, accepted golden.Accepted) {
	console.Notef("accepted %s", text.Count(accepted.Count, "result"))
	var refused []string
	for _, result := range accepted.Refused {
		if result.IsAcceptable() {
			refused = append(
				refused,
				nameOf(result.Input)+": only a check of all inputs together shows these files whole",
			)
		} else {
			refused = append(refused, headline(result, accepted.Results.Suite.Outcomes[result.Input]))
		}
	}
	for _, result := range accepted.Crashes {
		refused = append(refused, joinFacts(nameOf(result.Input), statusText(result.Actual.Status),
			"a new crash is accepted only by its input's name"))
	}
	if refused != nil {
		console.Notef("these cannot be accepted:%s", indented(refused))
	}
}
