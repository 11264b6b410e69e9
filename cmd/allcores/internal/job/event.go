package job

import (
	"errors"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
)

// An Attempt is one run of one job.
type Attempt struct {
	Record input.Record
	Number int // Number counts the job's attempts, from 1.
	Slot   int // Slot is a number from 1 that no other running job has.
	Spec   Spec

	// The rest is set from the event Ended on.
	Result
	// WillRetry is true if another attempt follows.
	WillRetry bool
	// Stdout and Stderr hold the output that no Lines event has passed on. They are emptied after Finished.
	Stdout, Stderr *store.Spool
	// Printed is the number of bytes that a listener has written to allcores' own stdout for this attempt.
	Printed int64
	// CommonOutput is set by a listener if a batch has written a file that the command names for every batch.
	CommonOutput string

	turn int64 // turn is the job's position in this run, from 0.
}

// IsFinal reports whether the attempt's stdout is the job's output, and not that of a try that was cut short or
// will be repeated.
func (a *Attempt) IsFinal() bool {
	return !a.WillRetry && a.Kind != Stopped && a.Kind != Broken && a.Kind != TooMuchOutput
}

// An Event is one of the types below. Each attempt gives Starting, any number of Lines, Ended and Finished.
type Event interface{ isEvent() }

// Starting comes just before an attempt runs.
type Starting struct{ *Attempt }

// Lines has whole lines that a running job has printed. It comes only under OutputByLine.
type Lines struct {
	*Attempt
	IsStderr bool
	Data     *store.Spool
}

// Ended comes as soon as an attempt is over, and before its slot is free.
type Ended struct{ *Attempt }

// Finished comes when it is the attempt's turn to be reported. Without KeepOrder, that is right after Ended.
type Finished struct{ *Attempt }

// Counted comes once the number of jobs is known.
type Counted struct{ Jobs int }

// Halted comes last, if a failure has ended the run.
type Halted struct{}

func (Starting) isEvent() {}
func (Lines) isEvent()    {}
func (Ended) isEvent()    {}
func (Finished) isEvent() {}
func (Counted) isEvent()  {}
func (Halted) isEvent()   {}

// A Listener is told each event. An error stops the run. The worker that runs a job calls the listener itself, so that
// a quiet job wakes no other thread. A listener must therefore be safe for concurrent calls.
type Listener func(Event) error

// ErrHalt is what a listener returns to stop the run without an error.
var ErrHalt = errors.New("the run was halted")

// Listeners tells each of some listeners in turn. After an error, the later ones are not told.
func Listeners(listeners ...Listener) Listener {
	return func(event Event) error {
		for _, listener := range listeners {
			if err := listener(event); err != nil {
				return err
			}
		}
		return nil
	}
}
