package executor

// A job has two stages. In the first, its own process runs. In the second, which most jobs skip, that has exited and
// something that it started still holds its output. A timeout or the end of the run can stop either stage. Once
// allcores has sent a job any such signal, the job has failed, however its processes then exit.

import (
	"context"
	"errors"
	"sync"
	"syscall"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/job"
)

const (
	// killGrace is the time between asking a job to end and ending it.
	killGrace = time.Second
	// LeftoverGrace is how long a job without a timeout may go on after its own process has exited.
	LeftoverGrace = 10 * time.Second
	// leftoverTick is how often the second stage checks for what poll cannot report, such as an empty process group.
	leftoverTick = 10 * time.Millisecond
)

// supervise follows a process that has started to the end of its job.
func (f *Fresh) supervise(ctx context.Context, spec *job.Spec, p *process) job.Result {
	defer f.unregister(p)
	defer p.close()
	s := &stopper{process: p, clock: &f.clock}
	stopWatching := context.AfterFunc(ctx, func() { s.stop(job.Stopped, signalFor(ctx)) })
	defer stopWatching()
	if spec.Timeout > 0 {
		s.stopAfter(spec.Timeout, job.TimedOut)
	}

	result := p.waitForExit()
	if result.Cause == nil && !p.isOver(0) {
		s.enterSecondStage(spec.Timeout == 0)
		for !s.hasKilled() {
			if p.isOver(leftoverTick) {
				break
			}
		}
		result.Wall = time.Since(result.Start)
	}

	p.addUsage(&result)

	reason, wasStopped := s.finish()
	if wasStopped {
		result.Kind = reason
	}
	if err := p.outputError(); err != nil {
		result.Kind = job.Broken
		result.Cause = err
	}
	if wasStopped || result.Kind == job.Broken || spec.EndGroupOnFailure && !result.OK() {
		p.signal(syscall.SIGKILL) // This is for descendants that ignored the request, or never got one.
	}
	pause := f.clock.paused() - p.pausedBefore
	result.Paused = pause > 0
	result.Wall = max(0, result.Wall-pause)
	return result
}

// signalFor returns the signal that ended ctx, for the job to get too.
func signalFor(ctx context.Context) syscall.Signal {
	interrupt, ok := errors.AsType[job.Interrupt](context.Cause(ctx))
	if ok && interrupt.Signal != syscall.SIGPIPE {
		return interrupt.Signal
	}
	return syscall.SIGTERM
}

// A stopper ends a job on request, unless the job is over, and remembers why.
type stopper struct {
	process *process
	clock   *clock

	mu            sync.Mutex
	timers        []*timer
	inSecondStage bool
	isOver        bool
	wasStopped    bool
	wasKilled     bool
	reason        job.Kind
}

func (s *stopper) stopAfter(wait time.Duration, reason job.Kind) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.timers = append(s.timers, s.clock.afterFunc(wait, func() { s.stop(reason, syscall.SIGTERM) }))
}

func (s *stopper) enterSecondStage(needsDeadline bool) {
	s.mu.Lock()
	s.inSecondStage = true
	s.mu.Unlock()
	if needsDeadline {
		s.stopAfter(LeftoverGrace, job.LeftRunning)
	}
}

func (s *stopper) stop(reason job.Kind, signal syscall.Signal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isOver || s.wasStopped {
		return
	}
	if reason == job.TimedOut && s.inSecondStage {
		reason = job.LeftRunning
	}
	s.wasStopped = true
	s.reason = reason
	s.process.findStrays()
	s.process.signal(signal)
	s.timers = append(s.timers, s.clock.afterFunc(killGrace, s.kill))
}

func (s *stopper) kill() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.isOver {
		s.process.findStrays()
		s.process.signal(syscall.SIGKILL)
		s.wasKilled = true
	}
}

// hasKilled tells the second stage to give up on whatever even SIGKILL did not reach.
func (s *stopper) hasKilled() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.wasKilled
}

// finish makes later requests do nothing, and returns the reason of the one that came in time, if any did.
func (s *stopper) finish() (reason job.Kind, wasStopped bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.isOver = true
	for _, t := range s.timers {
		t.stop()
	}
	return s.reason, s.wasStopped
}
