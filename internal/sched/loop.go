package sched

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
)

// A Job is the body of a loop.
type Job struct {
	// Run runs batches from Next until it gets an empty one.
	Run func(*Worker)
	// Stateful says that Run keeps a state, and so must be called only once for each worker.
	Stateful bool
}

// A loop is a crew whose items are the numbers below n. One allocation holds all that a short loop needs.
type loop struct {
	crew
	n      int
	next   atomic.Int64
	first  [2]*Worker
	_      [cacheLine / 2]byte
	caller paddedWorker
}

var spareLoops = sync.Pool{New: func() any { return new(loop) }}

// Loop runs a job over the numbers from 0 to n-1.
func Loop[O Option](ctx context.Context, n int, opts []O, job Job) error {
	if n < 0 {
		return fmt.Errorf("allcores: the number of items is negative: %d", n)
	}
	l := spareLoops.Get().(*loop)
	l.n, l.source, l.job, l.sticky, l.workers = n, l, job.Run, job.Stateful, l.first[:0]
	configure(&l.config, opts)
	if err := l.prepare(ctx, clock(), n, true); err != nil {
		return err
	}
	if l.run(); !l.alone {
		return l.result()
	}
	if l.cutLoose() {
		*l = loop{}
		spareLoops.Put(l)
	}
	return nil
}

func (l *loop) run() {
	defer func() { // a callback may end the caller's goroutine
		if !l.alone {
			l.wait()
			l.raise()
		}
	}()
	if l.n > 0 && l.callerMayWork() {
		l.joinAsCaller()
		l.launch()
		l.offer()
		l.caller.run()
		return
	}
	l.launch()
	l.offer()
	l.checkFinished()
}

// joinAsCaller is join for the calling goroutine, with the first item. Before launch, it needs no lock.
func (l *loop) joinAsCaller() {
	w := &l.caller.Worker
	l.enrol(w)
	w.isCaller, w.waits, w.span, w.since = true, true, span{hi: 1}, l.startedAt
	if l.config.Placement != nil {
		w.thread = l.host.thread
	}
	if l.sticky {
		l.running.Add(1)
	}
	if !l.shares() {
		l.own.free.Add(-1)
	}
	l.active.Add(1)
	l.next.Store(1)
}

// finishAlone is the short way out of a plain loop that the caller ran by itself. It leaves nothing to wait for.
func (c *crew) finishAlone() bool {
	if c.sticky || c.config.Observer != nil || c.config.Adaptive != nil || c.source.hasItems() {
		return false
	}
	c.mu.Lock()
	pending := c.pending.Load()
	c.alone = len(c.workers) == 1 && c.workers[0].failures == nil && !c.stopped.Load() && (!pending || c.withdrawCall())
	c.done = c.alone
	c.mu.Unlock()
	if c.alone && pending && c.shares() {
		c.limit.release(1)
	}
	return c.alone
}

// cutLoose ends a loop that finished alone, and reports whether nothing else can still reach it.
func (l *loop) cutLoose() bool {
	unwatched := l.stopWatching()
	if l.host != nil {
		l.host.removeNested(&l.crew)
	}
	if unwatched && !l.seenByHost && l.caller.context.state.CompareAndSwap(untouched, cutLoose) {
		return true
	}
	l.stop(nil)
	return false
}

func (l *loop) claim(_ *Worker, most int) span {
	hi := int(l.next.Add(int64(most)))
	return span{lo: hi - most, hi: min(hi, l.n)}
}

func (l *loop) hasItems() bool { return l.next.Load() < int64(l.n) }
func (l *loop) seal() bool     { return !l.hasItems() }
func (l *loop) resized()       {}
func (l *loop) finished(int)   {}
