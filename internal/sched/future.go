package sched

// A future is an ordinary task of a pool, together with a place for its result. Whoever claims it first decides what
// becomes of it:
//
//   - A worker that gets to it in the queue runs it.
//   - A waiter that holds a slot or a permit runs the future itself, since the future may need just that. So no task
//     waits for a queued one.
//   - A waiter that sees the pool stop, or the future's context end, resolves it with that reason.
//
// So a pool that stops need not search its queue for futures. A claimed future stays in the queue, as a task that does
// nothing.

import (
	"context"
	"errors"
	"fmt"
	"runtime/pprof"
	"slices"
	"sync"
	"sync/atomic"
)

// errInFuture is what a future's task returns to the pool in place of an error.
var errInFuture = errors.New("allcores: a future has failed")

// poolFutures is what a pool knows of its futures.
type poolFutures struct {
	failed atomic.Int64
	// guests counts the waiters that are running a future and are not workers of the pool. Wait must wait for them too.
	guests    atomic.Int64
	guestLeft notifier

	mu sync.Mutex
	// unseenPanics has the panics that no future's Wait has repeated so far, the oldest first.
	unseenPanics []error
}

func (p *poolFutures) notePanic(crash error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.unseenPanics) < maxPoolErrors {
		p.unseenPanics = append(p.unseenPanics, crash)
	}
}

func (p *poolFutures) noteSeen(crash error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unseenPanics = slices.DeleteFunc(p.unseenPanics, func(other error) bool { return other == crash })
}

// unseenPanic returns the first panic that nobody has been told of, or nil.
func (p *poolFutures) unseenPanic() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.unseenPanics) == 0 {
		return nil
	}
	return fmt.Errorf("allcores: a task of Submit panicked, and nobody has waited for it: %w", p.unseenPanics[0])
}

func (p *poolFutures) awaitGuests() {
	p.guestLeft.await(nil, func() bool { return p.guests.Load() == 0 })
}

func (p *poolFutures) leaveAsGuest() {
	p.guests.Add(-1)
	p.guestLeft.notify()
}

// A Future is the result of a task, from when that is submitted.
type Future[T any] struct {
	context futureContext
	task    func(context.Context) (T, error)
	claimed atomic.Bool

	// These are written once, before the future is resolved.
	value T
	err   error
	crash error
}

// Submit queues the task. If the pool refuses it, the future is resolved with the reason.
func (f *Future[T]) Submit(ctx context.Context, p *Pool, task func(context.Context) (T, error)) {
	f.context.parent = ctx
	f.context.pool = p
	f.task = task
	err := ErrNilTask
	if task != nil {
		err = p.Submit(ctx, f.runInTurn, true)
	}
	if err != nil {
		f.refuse(err)
	}
}

func (f *Future[T]) claim() bool {
	return !f.claimed.Load() && f.claimed.CompareAndSwap(false, true)
}

// refuse resolves the future without its task, unless it has been claimed.
func (f *Future[T]) refuse(reason error) {
	isClaimed := f.claim()
	if isClaimed {
		f.err = reason
		f.resolve()
	}
}

func (f *Future[T]) resolve() {
	f.task = nil
	f.context.end()
}

// runInTurn is the task that the pool sees.
func (f *Future[T]) runInTurn(ctx context.Context) error {
	isClaimed := f.claim()
	if !isClaimed {
		return nil
	}
	// A Goexit ends the worker's goroutine too, and that must not stop the pool.
	w := ctx.Value(workerKey{}).(*Worker)
	w.isInFuture = true
	f.run(ctx, f.context.pool.root)
	w.isInFuture = false
	if f.err != nil || f.crash != nil {
		return errInFuture
	}
	return nil
}

// run runs a claimed future in the place of the callback whose context is host. It then gives the goroutine the
// profiler labels of another context.
func (f *Future[T]) run(host, labelsAfter context.Context) {
	c := &f.context
	c.host = host
	returned := false
	defer func() {
		if !returned {
			f.crash = crashOf(recover())
		}
		if f.crash != nil && f.crash != errGoexit {
			c.pool.futures.notePanic(f.crash)
		}
		if f.err != nil || f.crash != nil {
			c.pool.futures.failed.Add(1)
		}
		pprof.SetGoroutineLabels(labelsAfter)
		f.resolve()
	}()

	if c.parent.Err() != nil || c.pool.hasStopped() {
		f.err = c.pool.refusal(c.parent)
	} else {
		pprof.SetGoroutineLabels(c.parent)
		f.value, f.err = f.task(c)
	}
	returned = true
}

// Wait returns the result, or repeats the task's crash. It returns early if ctx ends.
func (f *Future[T]) Wait(ctx context.Context) (T, error) {
	if !f.context.ended.Load() {
		f.runIfNeeded(ctx)
		isResolved := f.await(ctx)
		if !isResolved {
			var zero T
			return zero, contextError(ctx)
		}
	}
	if f.crash != nil {
		f.context.pool.futures.noteSeen(f.crash)
	}
	repeat(f.crash)
	return f.value, f.err
}

// runIfNeeded runs the task on a waiter that may hold what the task is queued for.
func (f *Future[T]) runIfNeeded(ctx context.Context) {
	p := f.context.pool
	if f.claimed.Load() || ctx.Err() != nil {
		return
	}
	switch {
	case p.isTask(ctx):
		seat := ctx.Value(seatKey{p.limit}).(*seat)
		isSeated := seat.take(ctx, &f.context)
		if !isSeated {
			return
		}
		defer seat.leave()
	case p.gate.isHeldBy(ctx):
		p.futures.guests.Add(1)
		defer p.futures.leaveAsGuest()
	default:
		return
	}

	runHere := func(host context.Context) {
		isClaimed := f.claim()
		if isClaimed {
			f.run(host, ctx)
		}
	}
	if p.gate.limit == nil {
		runHere(ctx)
		return
	}
	// A loop of one item gets the permit, and puts the task's nested calls under the Limit. It fails only if ctx ends.
	within := func(c *Config) { c.Within = p.gate.limit }
	job := func(w *Worker) {
		for lo, hi := w.Next(); lo < hi; lo, hi = w.Next() {
			runHere(w.Context())
		}
	}
	_ = Loop(ctx, 1, []func(*Config){within}, Job{Run: job})
}

// await reports whether the future was resolved before ctx ended.
func (f *Future[T]) await(ctx context.Context) bool {
	c := &f.context
	if c.ended.Load() {
		return true
	}
	resolved := c.endedChannel()
	if !f.claimed.Load() {
		select {
		case <-resolved:
			return true
		case <-ctx.Done():
			return c.ended.Load()
		case <-c.parent.Done():
		case <-c.pool.context().Done():
		}
		f.refuse(c.pool.refusal(c.parent))
	}
	select {
	case <-resolved:
		return true
	case <-ctx.Done():
		return c.ended.Load()
	}
}
