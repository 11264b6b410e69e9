package diffs

import (
	"fmt"
	"slices"
	"strconv"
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
	golden.Tracing:        "finding which job writes which file",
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
				console.Notef("%s", headline(event.Result))
			}
		case golden.ChecksAll:
			console.Notef("%s", checksAllText(event))
		case golden.Overdue:
			if overdue.Add(1) <= mostListed {
				console.Notef("%s", overdueText(event))
			}
		case golden.BrokenLinks:
			console.Notef("these symbolic links are broken, and are skipped: %s", text.List(event.Names, mostListed))
		case golden.PathShows:
			console.Notef(pathAdvice, text.Safe(event.Input))
		case golden.WarmDiffers:
			console.Notef("%s gives other output in a fresh process than under --warm: "+
				"if it is stable without --warm, do not use that for this tool", text.Safe(event.Input))
		case golden.NotKept:
			console.Notef(
				"the results cannot be kept for diff and accept (--results chooses another place): %v",
				event.Err,
			)
		}
	}
}

// QuietListener is Listener for a comparison, whose answer is to come before any difference.
func QuietListener(console *ui.Console) golden.Listener {
	listen := Listener(console)
	return func(event golden.Event) {
		if _, isDifference := event.(golden.Found); !isDifference {
			listen(event)
		}
	}
}

func checksAllText(event golden.ChecksAll) string {
	if event.NoneFailed {
		return "no input is known to fail, so all are checked"
	}
	return "some files belong to no single input, so all are checked"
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
		text.Count(recorded.Inputs, "input"), recorded.Dir, text.Duration(elapsed))
	if recorded.KnownFlaky > 0 {
		summary += "; " + text.Int(recorded.KnownFlaky) + " known-flaky"
	}
	if failures := recorded.Failures; len(failures) > 0 {
		summary += fmt.Sprintf("; the command fails on %s, and a check expects that:%s",
			text.Int(len(failures)), indented(listFailures(failures)))
	}
	console.Notef("%s", summary)

	if 2*recorded.Silent > recorded.Inputs {
		console.Notef("%s of the jobs print nothing and write no file in the copy, so only their exit status is checked",
			text.Int(recorded.Silent))
	}
	if values := recorded.DroppedSettings; len(values) > 0 {
		console.Notef("the new suite lacks these masks and globs of the old one, which golden edit can add again: %s",
			text.ShellLine(values...))
	}
	if names := recorded.WithoutStdin; len(names) > 0 {
		console.Notef("these have no file for --stdin, and read nothing: %s", text.List(names, 5))
	}
	if files := recorded.Unowned; len(files) > 0 {
		console.Notef("no single input was found to write %s, such as %s; until --ignore leaves those out, "+
			"they are one result, %s, and only the whole suite can be checked",
			text.Count(len(files), "file"), files[0].Path, nameOf(suite.Unowned))
	}
	var unstable []string
	for _, u := range recorded.Unstable {
		unstable = append(unstable, describeUnstable(u))
	}
	if unstable != nil {
		console.Notef("no check can pass for these:%s\nFor a flaky one, golden edit takes --mask, --ignore and "+
			"--known-flaky. Otherwise, record again with --exclude or a longer --timeout.", indented(unstable))
	}
}

func describeUnstable(u golden.Unstable) string {
	name := nameOf(u.First.Input)
	if u.Second == nil {
		return joinFacts(name, statusText(u.First.Status))
	}
	return joinFacts(name, "flaky", whatDiffers(u.First, u.Second))
}

const migratedNote = "the suite now has format 2, which needs this release of allcores or a later one"

// Accepted sums up an acceptance.
func Accepted(console *ui.Console, accepted golden.Accepted) {
	if accepted.Migrated {
		console.Notef(migratedNote)
	}
	console.Notef("accepted %s", text.Count(accepted.Count, "result"))
	if waiting := accepted.Waiting; waiting != nil {
		var numbers []string
		for _, group := range accepted.Results.GroupsOf(waiting) {
			numbers = append(numbers, strconv.Itoa(group.Number))
		}
		console.Notef("still waiting for another group (%s) to be accepted: %s",
			text.List(numbers, 8), text.List(namesOf(waiting), 4))
	}
	var refused []string
	for _, refusal := range accepted.Refused {
		refused = append(refused, describeRefusal(refusal))
	}
	if refused != nil {
		console.Notef("these cannot be accepted:%s", indented(refused))
	}
}

func describeRefusal(refusal golden.Refusal) string {
	name := nameOf(refusal.Input)
	switch refusal.Reason {
	case golden.Incomplete:
		return joinFacts(name, "only a check of all inputs together shows these files whole")
	case golden.UnnamedCrash:
		return joinFacts(name, statusText(refusal.Actual.Status), "a new crash is accepted only by its input's name")
	case golden.OtherBuild:
		return joinFacts(name, "it is from an earlier check, of another command or build: name it, or check --failed")
	default:
		return headline(refusal.Result)
	}
}

// Edited sums up a change of settings.
func Edited(console *ui.Console, edited golden.Edited) {
	if edited.Migrated {
		console.Notef(migratedNote)
	}
	summary := "changed the settings, and the record of " + text.Count(edited.Changed, "input")
	if edited.DroppedFiles > 0 {
		summary += "; removed " + text.Count(edited.DroppedFiles, "ignored file") + " from the suite"
	}
	if edited.KnownFlaky > 0 {
		summary += "; " + text.Int(edited.KnownFlaky) + " known-flaky"
	}
	console.Notef("%s", summary)
}

// Recalled names the command that a check runs without having been given one.
func Recalled(console *ui.Console, remembered golden.Remembered, isElsewhere bool) {
	words := text.Convert[string](remembered.Command)
	if remembered.Shell {
		words = slices.Insert(words, 0, "--shell")
	}
	line := text.ShellLine(words...)
	if remembered.From != "" {
		line += ", on the inputs in " + string(remembered.From)
	}
	if isElsewhere {
		line += " (from " + string(remembered.Dir) + ")"
	}
	console.Notef("checking the last command: %s", line)
}

// NoDifference answers a diff of inputs that have none.
func NoDifference(console *ui.Console, inputs []string) {
	console.Notef("no check has found a difference in %s that is not accepted", text.List(inputs, 5))
}
