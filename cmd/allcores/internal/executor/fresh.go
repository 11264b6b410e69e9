// Package executor has the ways to run a job's spec: in a fresh process, in a warm or a measured one, and faked.
package executor

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"syscall"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/job"
)

// An Isolation is how a job is kept from allcores' terminal. Either way it gets a process group of its own, by which
// its descendants can be ended.
type Isolation int

// The isolations.
const (
	// NewSession works everywhere. But a Linux desktop schedules each session as a group, so nice has no effect.
	NewSession Isolation = iota
	// NewGroup is enough if this process has no controlling terminal.
	NewGroup
)

// Fresh runs each job in a new process, which inherits the CPUs and nice value of the calling thread.
type Fresh struct {
	isolation Isolation
	clock     clock

	// starting is read-locked while a process starts. Suspend locks it, so that it cannot miss a new process.
	starting sync.RWMutex
	mu       sync.Mutex
	running  map[*process]bool
}

// NewFresh returns an executor.
func NewFresh(isolation Isolation) *Fresh {
	return &Fresh{isolation: isolation, running: map[*process]bool{}}
}

// Run implements job.Executor.
func (f *Fresh) Run(ctx context.Context, spec *job.Spec) job.Result {
	p, err := f.startSpec(ctx, spec)
	if err != nil {
		return startFailure(ctx, spec, err)
	}
	return f.supervise(ctx, spec, p)
}

// Suspend stops all running jobs, calls wait, and lets them go on. That time is on no job's clock.
func (f *Fresh) Suspend(wait func()) {
	f.starting.Lock()
	defer f.starting.Unlock()
	f.mu.Lock()
	defer f.mu.Unlock()
	for p := range f.running {
		p.suspend()
	}
	f.clock.pause(wait)
	for p := range f.running {
		p.resume()
	}
}

// startSpec starts a spec's process in the ordinary way: with no gate, and not from a warm copy.
func (f *Fresh) startSpec(ctx context.Context, spec *job.Spec) (*process, error) {
	return f.start(ctx, func() (*process, error) { return startProcess(spec, f.isolation) })
}

// start calls startOnce. It retries after a shortage of processes, files or memory: without limit while other jobs
// run, because they free those when they end, and otherwise a few times.
func (f *Fresh) start(ctx context.Context, startOnce func() (*process, error)) (*process, error) {
	const mostTriesAlone = 12
	triesAlone := 0
	for pause := time.Millisecond; ctx.Err() == nil; pause = min(2*pause, 200*time.Millisecond) {
		p, err := f.register(startOnce)
		if err == nil || !isShortage(err) {
			return p, err
		}
		triesAlone++
		if f.anyRunning() {
			triesAlone = 0
		}
		if triesAlone > mostTriesAlone {
			return nil, err
		}
		time.Sleep(pause)
	}
	return nil, ctx.Err()
}

func (f *Fresh) register(startOnce func() (*process, error)) (*process, error) {
	f.starting.RLock()
	defer f.starting.RUnlock()
	pausedBefore := f.clock.paused()
	p, err := startOnce()
	if err != nil {
		return nil, err
	}
	p.pausedBefore = pausedBefore
	f.mu.Lock()
	defer f.mu.Unlock()
	f.running[p] = true
	return p, nil
}

func (f *Fresh) unregister(p *process) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.running, p)
}

func (f *Fresh) anyRunning() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.running) > 0
}

var errCannotWait = errors.New("cannot wait for it")

func isShortage(err error) bool {
	for _, shortage := range []error{syscall.EAGAIN, syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM, syscall.ETXTBSY} {
		if errors.Is(err, shortage) {
			return true
		}
	}
	return false
}

func startFailure(ctx context.Context, spec *job.Spec, err error) job.Result {
	if ctx.Err() != nil {
		return job.Result{Kind: job.Stopped, Code: job.NoCode, Start: time.Now()}
	}
	switch {
	case errors.Is(err, syscall.ENOEXEC):
		err = fmt.Errorf("%w (does a script lack its #! line?)", err)
	case errors.Is(err, syscall.ENOENT):
		err = fmt.Errorf("%w (if it is a script, check its #! line, also for a carriage return)", err)
	}
	return job.NotStarted(fmt.Errorf("cannot start %s: %w", spec.Args[0], err))
}
