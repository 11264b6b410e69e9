package main

// The files process*.go and exec*.go make every change to the process as a whole: signal handlers, the controlling
// terminal, its mode, the directory, the cgroup, Go's own settings, inherited descriptors, adopting orphans, and
// restarting the program. No package under internal does any of that on its own.

import (
	"bufio"
	"context"
	"errors"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/allcores/allcores/cgroup"
	"github.com/allcores/allcores/cmd/allcores/internal/executor"
	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/jobserver"
	"github.com/allcores/allcores/cmd/allcores/internal/machine"
)

// signalGrace is the time that work gets to end after a signal. A second signal within it is ignored, because a wrapper
// may have passed on the signal that the terminal has already sent.
const signalGrace = 2 * time.Second

// A host is this process, set up to run jobs. A subcommand whose Run takes no host leaves the process as it is.
type host struct {
	// ctx ends on a signal, so that jobs stop and scratch space is removed.
	ctx   context.Context
	fresh *executor.Fresh
	// startDir is the directory to which leave returns. It is "" until enter is called.
	startDir string
	// onSuddenExit, if set, is called when a second signal ends the process, and no deferred call will run.
	onSuddenExit atomic.Pointer[func()]
}

func newHost() *host {
	isolation, canSuspend := leaveTerminal()
	h := &host{fresh: executor.NewFresh(isolation)}
	h.ctx = h.cancelOnSignal()
	if canSuspend {
		suspendOnCtrlZ(h.fresh)
	}
	return h
}

func (h *host) cancelOnSignal() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	notifyUnlessIgnored(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGABRT)
	// With a handler, a closed stdout becomes an error, and not sudden death.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		first := (<-signals).(syscall.Signal)
		cancel(job.Interrupt{Signal: first})
		since := time.Now()
		for range signals {
			if time.Since(since) < signalGrace {
				continue
			}
			if last := h.onSuddenExit.Load(); last != nil {
				(*last)()
			}
			os.Exit(128 + int(first))
		}
	}()
	return ctx
}

// notifyUnlessIgnored leaves a signal alone that is ignored, as under nohup, so that children inherit that too.
func notifyUnlessIgnored(to chan<- os.Signal, signals ...os.Signal) {
	for _, s := range signals {
		if !signal.Ignored(s) {
			signal.Notify(to, s)
		}
	}
}

// enter changes the directory, until leave.
func (h *host) enter(dir string) error {
	var err error
	h.startDir, err = os.Getwd()
	if err != nil {
		return err
	}
	return changeDir(dir)
}

func (h *host) leave() error {
	if h.startDir == "" {
		return nil
	}
	return changeDir(h.startDir)
}

func changeDir(dir string) error {
	if err := os.Chdir(dir); err != nil {
		return err
	}
	return os.Setenv("PWD", dir)
}

// announce tells all later jobs of a jobserver.
func (*host) announce(offer jobserver.Offer) error {
	// cargo would prefer this one, which is an outer jobserver's.
	if err := os.Unsetenv("CARGO_MAKEFLAGS"); err != nil {
		return err
	}
	return os.Setenv("MAKEFLAGS", offer.In(os.Getenv("MAKEFLAGS")))
}

// spareMemory makes the garbage collector run more often, unless the user has set GOGC. It suits a command that keeps
// much data and makes little garbage, whose heap Go would otherwise let double.
func (*host) spareMemory() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
}

// keys returns a reader of answers: single keys from a terminal, and otherwise the first letter of each line.
func (h *host) keys() func() (byte, bool) {
	stdin := bufio.NewReader(input.Interruptible(h.ctx, os.Stdin))
	return func() (byte, bool) {
		if before, err := term.MakeRaw(int(os.Stdin.Fd())); err == nil {
			defer term.Restore(int(os.Stdin.Fd()), before) //nolint:errcheck // The terminal is gone then.
		}
		isLineEnd := func(key byte) bool { return key == '\n' || key == '\r' }
		key, err := stdin.ReadByte()
		for err == nil && isLineEnd(key) {
			key, err = stdin.ReadByte()
		}
		// The rest of a word, or of an arrow key's code, must not answer the next question.
		for skipped := key; stdin.Buffered() > 0 && !isLineEnd(skipped); {
			skipped, _ = stdin.ReadByte() // It is in the buffer.
		}
		return key, err == nil
	}
}

// Executor implements workload.Host.
func (h *host) Executor() job.Executor { return h.fresh }

// measured returns the executor for samples, without a placement yet.
func (h *host) measured() executor.Measured { return executor.Measured{Fresh: h.fresh, Host: h} }

// WithPool calls use with a pool, under the placement's quota, which covers all jobs together.
func (h *host) WithPool(limit job.Limit, place machine.Placement, use func(*job.Pool) error) error {
	if err := h.PreparePlacement(place); err != nil {
		return err
	}
	return h.inPool(limit, place, use)
}

// inPool is WithPool for a placement that has been prepared.
func (h *host) inPool(limit job.Limit, place machine.Placement, use func(*job.Pool) error) error {
	_, err := h.UnderQuota(place.Quota, func(func() error) error {
		pool := job.NewPool(limit, place)
		// A worker that waits for its job holds one of Go's processors. Without spare ones, Go's monitor wakes every
		// 20 µs to take it back.
		wanted := min(pool.Width(), 4*runtime.NumCPU()) + 2
		before := runtime.GOMAXPROCS(max(wanted, runtime.GOMAXPROCS(0)))
		defer runtime.GOMAXPROCS(before)
		return use(pool)
	})
	return err
}

var errEndedWithQuota = errors.New("jobs left detached processes running under the quota, " +
	"which were waited for and then ended with its cgroup, so their work may be incomplete")

// UnderQuota implements executor.Host.
func (h *host) UnderQuota(quota float64, f func(leave func() error) error) (machine.Throttling, error) {
	if quota == 0 {
		return throttlingDuring(machine.ReadBudget().SetBy, func() error { return f(func() error { return nil }) })
	}
	var throttling machine.Throttling
	err := inQuotaGroup(quota, func(group *machine.QuotaGroup) error {
		var err error
		throttling, err = throttlingDuring(group.Group, func() error { return f(group.Leave) })
		if err != nil {
			return err
		}
		return h.waitUntilEmpty(group)
	})
	return throttling, err
}

func throttlingDuring(group cgroup.Group, f func() error) (machine.Throttling, error) {
	before := machine.ReadThrottling(group)
	err := f()
	after := machine.ReadThrottling(group)
	return machine.Throttling{
		Periods:   after.Periods - before.Periods,
		Throttled: after.Throttled - before.Throttled,
		Time:      after.Time - before.Time,
	}, err
}

// waitUntilEmpty waits for the processes that jobs have left in a group. It fails if some remain, because removing the
// group would otherwise kill them without a word.
func (h *host) waitUntilEmpty(group *machine.QuotaGroup) error {
	if err := group.Leave(); err != nil {
		return err
	}
	deadline := time.Now().Add(executor.LeftoverGrace)
	for !group.IsEmpty() && h.ctx.Err() == nil {
		if time.Now().After(deadline) {
			return errEndedWithQuota
		}
		time.Sleep(10 * time.Millisecond)
	}
	return nil
}

// inQuotaGroup calls f with this process in a new cgroup. Whatever is left there afterwards is ended.
func inQuotaGroup(quota float64, f func(*machine.QuotaGroup) error) error {
	group, err := machine.NewQuotaGroup(quota)
	if err != nil {
		return err
	}
	err = group.Enter()
	if err == nil {
		err = f(group)
	}
	return errors.Join(err, group.Remove())
}
