package sched

// A loop's source is a counter. The caller is the first worker and starts on item 0 at once, so a loop never waits
// for a goroutine to start. Other workers join as they arrive, and a short loop ends before any does.

import (
	"context"
	"fmt"
	"sync/atomic"
)

// A Job is the body of a loop.
type Job struct {
	// Run runs batches from Worker.Next until it gets an empty one.
	Run func(*Worker)
	// Stateful says that Run keeps a state, and so must be called only once for each worker.
	Stateful bool
}

// A loop is a group whose items are the numbers below n. One allocation holds all that a short loop needs.
type loop struct {
	group
	n            int
	next         atomic.Int64 // next is the first item that no worker has claimed. It may pass n.
	innerLimit   limit        // innerLimit is for the calls inside a Do that is not nested itself.
	firstWorkers [2]*Worker   // firstWorkers backs group.workers until that outgrows it.
	_            [cacheLine / 2]byte
	caller       paddedWorker
}

// Loop runs a job over the numbers from 0 to n-1.
func Loop[O Option](ctx context.Context, n int, opts []O, job Job) error {
	if n < 0 {
		return fmt.Errorf("allcores: the number of items is negative: %d", n)
	}
	l := newLoop(n, job)
	configure(&l.config, opts)
	if n == 0 && l.config.isOnlyWithoutWorkers() {
		return nil
	}
	err := l.prepare(ctx, clock(), n, true)
	if err != nil {
		return err
	}
	l.start()
	return l.finish()
}

func newLoop(n int, job Job) *loop {
	l := spareLoops.Get().(*loop)
	l.n = n
	l.source = l
	l.job = job.Run
	l.stateful = job.Stateful
	l.workers = l.firstWorkers[:0]
	return l
}

// start lets other workers begin. finish must follow.
func (l *loop) start() {
	if l.n > 0 && l.callerMayWork() {
		l.joinAsCaller(0)
	}
	l.launch()
	l.maybeRecruit()
}

// finish does the caller's part of the work, and returns the loop's result, unless it repeats a panic or Goexit.
func (l *loop) finish() error {
	l.run()
	if l.alone {
		l.recycle()
		return nil
	}
	return l.result()
}

func (l *loop) run() {
	// This is deferred because a callback may end the caller's goroutine, which must still wait for the others.
	defer func() {
		if l.alone {
			return
		}
		l.wait()
		repeat(l.crash)
	}()

	if l.caller.isCaller {
		l.caller.run()
	} else {
		l.checkFinished() // An empty loop has no worker to notice that it is done.
	}
}

// joinAsCaller makes the calling goroutine an active worker that holds the first item. It comes before launch, and so
// needs no lock.
func (l *loop) joinAsCaller(first int) {
	w := &l.caller.Worker
	l.register(w)
	w.isCaller = true
	w.parks = true
	w.span = span{lo: first, hi: first + 1}
	w.spanStart = l.startedAt
	if l.config.Placement != nil {
		// callerMayWork has found that this is the outer worker's thread.
		w.thread = l.outer.thread
	}
	if l.stateful {
		l.running.Add(1)
	}
	if !l.sharesLimit() {
		// Under a shared limit, the caller has a slot already.
		l.ownLimit.free.Add(-1)
	}
	l.active.Add(1)
	l.next.Store(int64(first + 1))
}

// The methods below make a loop a source.

func (l *loop) claim(_ *Worker, most int) span {
	hi := int(l.next.Add(int64(most)))
	return span{lo: hi - most, hi: min(hi, l.n)}
}

func (l *loop) hasItems() bool    { return l.next.Load() < int64(l.n) }
func (l *loop) trySeal() bool     { return !l.hasItems() }
func (l *loop) limitResized()     {}
func (l *loop) itemsFinished(int) {}
func (l *loop) workerIdle()       {}
