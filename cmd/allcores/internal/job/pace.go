package job

// This file decides when an attempt may start: after its pause, with a token, and not once the run is winding down.

import (
	"context"
	"sync"
	"time"
)

// Tokens are permits to run a job. They are shared with other programs, as by make's jobserver, to set a joint limit.
type Tokens interface {
	// Take waits for a token. It fails only if ctx ends, or if there can be no more tokens.
	Take(ctx context.Context) (giveBack func(), err error)
}

// A Halt ends a run once so many jobs have failed. The zero Halt never does.
type Halt struct {
	Failures int
	// IsSoon lets the running jobs finish. Otherwise they are stopped.
	IsSoon bool
}

// A halter counts failures. Only a run that can halt takes its lock.
type halter struct {
	Halt

	mu                sync.Mutex
	running, failures int
}

// begin reports whether another job may start. If so, end must follow.
func (h *halter) begin() bool {
	if h.Failures == 0 {
		return true
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.failures >= h.Failures {
		return false
	}
	h.running++
	return true
}

// end returns ErrHalt when it is time to stop the run.
func (h *halter) end(hasFailed bool) error {
	if h.Failures == 0 {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.running--
	if hasFailed {
		h.failures++
	}
	if h.failures >= h.Failures && (!h.IsSoon || h.running == 0) {
		return ErrHalt
	}
	return nil
}

// mostDoublings bounds the growth of the pause before a retry.
const mostDoublings = 6

// admit waits until a job's attempt, numbered from 1, may start. Unless it fails, the caller must call giveBack.
func (r *run) admit(ctx context.Context, number int) (giveBack func(), err error) {
	if number > 1 && r.RetryDelay > 0 {
		if err := sleep(ctx, r.RetryDelay<<min(number-2, mostDoublings)); err != nil {
			return nil, err
		}
	}
	giveBack = func() {}
	if r.pool != nil && r.pool.Tokens != nil {
		giveBack, err = r.pool.Tokens.Take(ctx)
		if err != nil {
			return nil, err
		}
	}
	// This comes last, or two jobs that had waited for tokens could start together.
	if err := r.waitForDelay(ctx); err != nil {
		giveBack()
		return nil, err
	}
	return giveBack, nil
}

// waitForDelay waits until Delay has passed since the last start.
func (r *run) waitForDelay(ctx context.Context) error {
	if r.Delay == 0 {
		return nil
	}
	select {
	case r.nextToStart <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	defer func() { <-r.nextToStart }()
	err := sleep(ctx, time.Until(r.lastStart.Add(r.Delay)))
	r.lastStart = time.Now()
	return err
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
