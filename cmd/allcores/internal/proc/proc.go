// Package proc starts, measures and stops one process under a placement.
package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// killGrace is the time between asking a process to end and ending it.
	killGrace = time.Second
	// leakGrace is how long a job's descendants may keep its output open after it has ended.
	leakGrace = time.Second
)

// A Command is a process to run. Its stdin is empty, and it has no terminal.
type Command struct {
	Path           string // absolute, or relative to Dir
	Args           []string
	Env            []string
	Dir            string
	Stdout, Stderr io.Writer // nil discards; an error ends the process
	Timeout        time.Duration
}

// A Result is how a process ended, and what it and the descendants that it waited for cost.
type Result struct {
	Exit        int // -1 if it did not exit by itself
	Signal      syscall.Signal
	TimedOut    bool
	Interrupted bool  // the context ended first
	Leaked      bool  // descendants kept its output open, and were ended
	Err         error // it could not start, or its output could not be written

	Start              time.Time
	Wall, User, System time.Duration
	Throttled          time.Duration // only Measure knows
	PeakMemory         int64         // in bytes; only Measure's is true, and 0 if it cannot tell
	Switches           int64
}

// Failed returns the result of a process that could not start.
func Failed(err error) Result { return Result{Exit: -1, Err: err, Start: time.Now()} }

// OK reports whether the process ran to its end and exited with 0.
func (r Result) OK() bool { return r.Exit == 0 && r.Err == nil && !r.TimedOut && !r.Interrupted }

// String says how the process ended.
func (r Result) String() string {
	switch {
	case r.Err != nil:
		return r.Err.Error()
	case r.TimedOut:
		return "timed out"
	case r.Interrupted:
		return "stopped"
	case r.Signal != 0:
		return fmt.Sprintf("signal %d (%v)", r.Signal, r.Signal)
	}
	return fmt.Sprintf("exit %d", r.Exit)
}

// A Signalled is the cause of a context that a signal ended. Running processes get the same signal.
type Signalled struct{ Signal syscall.Signal }

func (s Signalled) Error() string { return "stopped by signal: " + s.Signal.String() }

var running atomic.Int64

// Run runs a command under the placement of the calling thread. A timeout, or the end of the context, ends it
// together with its descendants.
func Run(ctx context.Context, cmd *Command) Result {
	p, err := startPatiently(ctx, cmd)
	if err != nil {
		return startFailure(ctx, cmd, err)
	}
	return supervise(ctx, cmd, p)
}

func startFailure(ctx context.Context, cmd *Command, err error) Result {
	if ctx.Err() != nil {
		return Result{Exit: -1, Interrupted: true, Start: time.Now()}
	}
	switch {
	case errors.Is(err, syscall.ENOEXEC):
		err = fmt.Errorf("%w (does a script lack its #! line?)", err)
	case errors.Is(err, syscall.ENOENT):
		err = fmt.Errorf("%w (if it is a script, check its #! line, also for a carriage return)", err)
	}
	return Failed(fmt.Errorf("cannot start %s: %w", cmd.Args[0], err))
}

// startPatiently waits out a shortage of processes, files or memory, for as long as others may relieve it.
func startPatiently(ctx context.Context, cmd *Command) (*process, error) {
	for pause, alone := time.Millisecond, 0; ctx.Err() == nil; pause = min(2*pause, 200*time.Millisecond) {
		p, err := start(cmd)
		if err == nil || !isShortage(err) {
			return p, err
		}
		if running.Load() > 0 {
			alone = 0
		} else if alone++; alone > 12 {
			return nil, err
		}
		time.Sleep(pause)
	}
	return nil, ctx.Err()
}

func isShortage(err error) bool {
	for _, shortage := range []error{syscall.EAGAIN, syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM, syscall.ETXTBSY} {
		if errors.Is(err, shortage) {
			return true
		}
	}
	return false
}

func supervise(ctx context.Context, cmd *Command, p *process) Result {
	running.Add(1)
	defer running.Add(-1)
	s := &stopper{process: p}
	defer context.AfterFunc(ctx, func() {
		signal := syscall.SIGTERM
		if cause, ok := errors.AsType[Signalled](context.Cause(ctx)); ok && cause.Signal != syscall.SIGPIPE {
			signal = cause.Signal
		}
		s.stop(signal, &s.interrupted)
	})()
	if cmd.Timeout > 0 {
		defer time.AfterFunc(cmd.Timeout, func() { s.stop(syscall.SIGTERM, &s.timedOut) }).Stop()
	}
	result := p.wait(cmd, s.exited)
	if result.TimedOut, result.Interrupted = s.timedOut, s.interrupted; s.force != nil || result.Leaked {
		p.signal(syscall.SIGKILL) // for descendants that ignored the request
	}
	return result
}

// A stopper ends a process on request, unless that has exited.
type stopper struct {
	process               *process
	mu                    sync.Mutex
	over                  bool
	timedOut, interrupted bool
	force                 *time.Timer
}

func (s *stopper) stop(signal syscall.Signal, reason *bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.over && s.force == nil {
		*reason = true
		s.process.stop(signal)
		s.force = time.AfterFunc(killGrace, func() { s.process.signal(syscall.SIGKILL) })
	}
}

func (s *stopper) exited() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.over = true; s.force != nil {
		s.force.Stop()
	}
}

// ArgumentOverhead is what an argument takes besides its bytes: a terminator and a pointer, or quotes.
const ArgumentOverhead = 9

// ArgumentRoom returns the bytes that arguments may take beside an environment. They also fit in one argument.
func ArgumentRoom(env []string) int {
	room := argumentLimit()
	for _, entry := range env {
		room -= len(entry) + ArgumentOverhead
	}
	return min(room, 128<<10) - 4096
}

// SetEnv returns a copy of env with each NAME=value in force. A NAME alone is removed.
func SetEnv(env []string, changes ...string) []string {
	var result []string
	changed := map[string]bool{}
	for _, change := range changes {
		name, _, isSet := strings.Cut(change, "=")
		if changed[name] = true; isSet {
			result = append(result, change)
		}
	}
	for _, entry := range env {
		if name, _, _ := strings.Cut(entry, "="); !changed[name] {
			result = append(result, entry)
		}
	}
	return result
}

// A Tail keeps the last Limit bytes that were written to it.
type Tail struct {
	Limit int
	mu    sync.Mutex // on Windows, each stream has a goroutine
	data  []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.data = append(t.data, p...); len(t.data) > 2*t.Limit {
		t.data = append(t.data[:0], t.Bytes()...)
	}
	return len(p), nil
}

// Bytes returns what was kept.
func (t *Tail) Bytes() []byte { return t.data[max(0, len(t.data)-t.Limit):] }

// LastLine returns the last line that is not blank.
func (t *Tail) LastLine() string {
	kept := strings.TrimSpace(string(t.Bytes()))
	return kept[max(strings.LastIndexByte(kept, '\n')+1, len(kept)-300):]
}

// Gist returns the first line and the last: a cause comes before a usage text, but after a trace.
func (t *Tail) Gist() string {
	first, _, several := strings.Cut(strings.TrimSpace(string(t.Bytes())), "\n")
	if !several {
		return t.LastLine()
	}
	return strings.TrimSpace(first[:min(len(first), 300)]) + " … " + strings.TrimSpace(t.LastLine())
}
