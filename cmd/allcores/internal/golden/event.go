// Package golden records what a tool makes of each input, and checks later builds against that. It only conducts:
// sandbox runs the tool, verdict judges the outcomes, and suite stores them.
package golden

import (
	"context"
	"errors"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/sandbox"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/verdict"
)

// A Stage is one step of a recording or a check.
type Stage int

// The stages.
const (
	Unpacking Stage = iota
	Recording
	RecordingAgain
	Checking
	CheckingAgain
	// Tracing finds which job writes a file. It may come several times.
	Tracing
)

// An Event is one of the types below.
type Event interface{ isEvent() }

// StageStarted has the number of inputs in the stage, or 0 if that is not known.
type StageStarted struct {
	Stage  Stage
	Inputs int
}

// InputDone says that the stage has dealt with one more input.
type InputDone struct{ IsFine bool }

// StageEnded follows each StageStarted.
type StageEnded struct{}

// Found is a difference, as soon as a check has seen it once.
type Found struct{ Result *verdict.Result }

// ChecksAll says that all inputs run although --failed was given. Either no input has failed, or unowned files have to
// be checked.
type ChecksAll struct{ NoneFailed bool }

// Overdue says that an input has run for far longer than usual, and still does.
type Overdue struct {
	Input   string
	Running time.Duration
	// Usual is 0 if that is not known.
	Usual time.Duration
}

// BrokenLinks are links among the inputs that lead nowhere, and so have no outcome.
type BrokenLinks struct{ Names []string }

// PathShows says that an input is flaky because its output depends on the sandbox's path, in a way that cannot be
// masked.
type PathShows struct{ Input string }

// WarmDiffers says that an input has given one outcome in a warm process, and another in a fresh one.
type WarmDiffers struct{ Input string }

// NotKept says why a check's results cannot be kept for diff and accept.
type NotKept struct{ Err error }

func (StageStarted) isEvent() {}
func (InputDone) isEvent()    {}
func (StageEnded) isEvent()   {}
func (Found) isEvent()        {}
func (ChecksAll) isEvent()    {}
func (Overdue) isEvent()      {}
func (BrokenLinks) isEvent()  {}
func (PathShows) isEvent()    {}
func (WarmDiffers) isEvent()  {}
func (NotKept) isEvent()      {}

// A Listener is told each event. InputDone, Found and Overdue come from several goroutines at once.
type Listener func(Event)

func (l Listener) stage(stage Stage, inputs int, work func() error) error {
	l(StageStarted{Stage: stage, Inputs: inputs})
	defer l(StageEnded{})
	return work()
}

// inSandbox calls work with a copy of the inputs, which is gone afterwards.
func inSandbox(
	ctx context.Context,
	corpus *sandbox.Corpus,
	listener Listener,
	work func(*sandbox.Sandbox) error,
) error {
	var box *sandbox.Sandbox
	err := listener.stage(Unpacking, 0, func() error {
		var err error
		box, err = corpus.NewSandbox(ctx)
		return err
	})
	if err != nil {
		return err
	}
	err = work(box)
	return errors.Join(err, box.Close())
}

// explainFlakiness tells the listener if an input that was flaky is so because of the sandbox's path.
func explainFlakiness(ctx context.Context, box *sandbox.Sandbox, input string, tool sandbox.Tool, listener Listener) {
	// The verdicts stand already, and an explanation that cannot be had is no reason to lose them.
	if dependsOnPath, _ := box.DependsOnPath(ctx, input); dependsOnPath {
		listener(PathShows{Input: input})
	} else if tool.Warm != nil {
		listener(WarmDiffers{Input: input})
	}
}
