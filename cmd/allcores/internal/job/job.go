// Package job has the one loop that runs jobs. run, golden, tune and a Slurm task differ only in the specs that they
// build and in who listens to the events.
//
// The loop takes records from an input source, has each turned into a Spec, gives that to an Executor in a free slot,
// and tells a Listener what happens. It decides about order, retries and halting. It prints nothing.
package job

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
)

// A Spec is a process to run. It has no terminal.
type Spec struct {
	Path string // Path is absolute, or relative to Dir.
	Args []string
	Env  []string
	Dir  string
	// Slot is a number from 1 that no other running job has. The loop sets it.
	Slot int
	// Stdin, if set, is all that the process can read. It need not read it all.
	Stdin *input.Block
	// StdinFile, if set, is the path of a file that the process reads in place of Stdin.
	StdinFile string
	// Stdout and Stderr may be nil, which discards. An error from either ends the process.
	Stdout, Stderr io.Writer
	// StdoutFile and StderrFile, if set, are given to the process itself, in place of a pipe to Stdout or Stderr.
	StdoutFile, StderrFile *os.File
	// StdoutPath and StderrPath, if set, take the output in place of those. Only executor.Redirected knows them.
	StdoutPath, StderrPath string
	// MayRead has names besides the inputs that could be files which the job depends on. Only a log uses them.
	MayRead []string
	// Timeout is 0 for none. Time in which allcores itself is stopped does not count.
	Timeout time.Duration

	// A job is over when its process has exited, and nothing holds its output open. WaitForGroup also waits for the
	// rest of its process group. It is for runs in which a leftover process would be killed or spoil a measurement.
	WaitForGroup bool
	// EndGroupOnFailure ends what a failed job has left running, so that another attempt never runs beside it.
	EndGroupOnFailure bool
}

// An Executor runs a spec to its end. When ctx ends, it stops the job and all that the job has started.
type Executor interface {
	Run(ctx context.Context, spec *Spec) Result
}

// A Kind is one of the ways in which a job can end.
type Kind int

// The kinds. The zero Kind is a failure, so that success is never assumed.
const (
	// Broken means that allcores could not start the job, or could not hold its output.
	Broken Kind = iota
	// Exited and Signaled mean that the job ended by itself, and allcores ended no part of it.
	Exited
	Signaled
	// TimedOut means that the job's own process ran past the timeout.
	TimedOut
	// LeftRunning means that its own process ended in time, and allcores had to end others that it left behind.
	LeftRunning
	// TooMuchOutput means that it printed more than the loop allows.
	TooMuchOutput
	// Stopped means that the run ended first.
	Stopped
)

// NoCode is the Code of a process that did not exit by itself.
const NoCode = -1

// A Status is how a job ended.
type Status struct {
	Kind Kind
	// Code and Signal say how the job's own process ended, whatever the Kind.
	Code   int
	Signal syscall.Signal
}

// OK reports whether the job ran to its end and exited with 0.
func (s Status) OK() bool { return s.Kind == Exited && s.Code == 0 }

// A Result is a job's status, and what it and the descendants that it waited for have cost.
type Result struct {
	Status
	// Cause explains the kinds Broken and TooMuchOutput.
	Cause error

	Start              time.Time
	Wall, User, System time.Duration
	Switches           int64 // Switches counts context switches.
	// Paused is true if allcores was stopped while the job ran, as by Ctrl-Z. Its times are then no measurement.
	Paused bool

	// Only the measured executor knows these two. PeakMemory is in bytes, and 0 if it cannot tell. On Linux, it is that
	// of the job's processes together.
	Throttled  time.Duration
	PeakMemory int64
}

// NotStarted returns the result of a job that could not start.
func NotStarted(cause error) Result {
	return Result{Kind: Broken, Code: NoCode, Cause: cause, Start: time.Now()}
}

// Err returns nil if the job succeeded, and otherwise why it did not. The text is for people, so code should test Kind.
func (r Result) Err() error {
	if r.OK() {
		return nil
	}
	if r.Cause != nil {
		return r.Cause
	}
	switch r.Kind {
	case Exited:
		return fmt.Errorf("exit %d", r.Code)
	case Signaled:
		return fmt.Errorf("signal %d (%v)", r.Signal, r.Signal)
	case TimedOut:
		return errors.New("timed out")
	case LeftRunning:
		return errors.New("it left processes running, which were waited for and then ended (--timeout sets how long)")
	case Stopped:
		return errors.New("stopped")
	default:
		return errors.New("it did not run")
	}
}

// An Interrupt is the cause of a context that a signal has ended. Executors pass the same signal on to their jobs.
type Interrupt struct{ Signal syscall.Signal }

func (i Interrupt) Error() string { return "stopped by signal: " + i.Signal.String() }

// SetEnv returns a copy of env with each NAME=value in force. A NAME alone is removed.
func SetEnv(env []string, changes ...string) []string {
	var result []string
	changed := map[string]bool{}
	for _, change := range changes {
		name, _, hasValue := strings.Cut(change, "=")
		changed[envKey(name)] = true
		if hasValue {
			result = append(result, change)
		}
	}
	for _, entry := range env {
		name, _, _ := strings.Cut(entry, "=")
		if !changed[envKey(name)] {
			result = append(result, entry)
		}
	}
	return result
}

// envKey makes Path and PATH one name where the system does.
func envKey(name string) string {
	if runtime.GOOS == "windows" {
		return strings.ToUpper(name)
	}
	return name
}
