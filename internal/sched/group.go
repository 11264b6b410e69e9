package sched

// Loops, pools and streams are all a group of workers with a source of items. They differ only in that source, and in
// the job that runs an item. This file has a group's life from start to end: prepare, launch, finish and wait.
// recruit.go has the life of its workers.

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/allcores/allcores/internal/cpu"
)

// A source is where a group's items come from.
type source interface {
	// claim takes up to most items for the worker. The span is empty if there are none.
	claim(w *Worker, most int) span
	// hasItems reports whether claim would find any.
	hasItems() bool
	// trySeal reports whether the source is empty for good. Once it has said so, the source accepts no more items.
	trySeal() bool
	// limitResized tells the source that the number of slots has changed.
	limitResized()
	// itemsFinished tells the source that a worker has finished n more items.
	itemsFinished(n int)
	// workerIdle tells the source that a worker is about to go idle.
	workerIdle()
}

// A group is the workers of one call: a loop, a pool or a stream.
type group struct {
	source    source
	job       func(*Worker) // job runs items until Worker.Next returns none.
	limit     *limit        // limit is &ownLimit, or the limit of the call that this one is nested in.
	ownLimit  limit
	stealList workerList // stealList has the workers that may hold more than the item that they are running.
	scope
	outcome

	startedAt time.Duration
	maxBatch  int // maxBatch is 0 for a pool or stream, whose batches are single items.
	// stateful is true if each worker has a thread or a state to keep, so that its goroutine lasts until the end.
	stateful bool
	// queued is true for a pool or stream. Their items come from a queue, which may never be empty.
	queued bool
	// hasOtherThreads is true for a pool or stream whose writers can run while a worker does.
	hasOtherThreads bool
	// runsAll is true for Do, whose items start even after a stop.
	runsAll bool

	// mu guards the fields below. The atomic ones may also be read without it.
	mu          sync.Mutex
	pending     atomic.Bool  // pending is true while a new worker holds a slot and has not arrived.
	active      atomic.Int32 // active counts the workers that have arrived and hold a slot.
	called      *mailbox     // called is where the pending worker was standing by, if it was.
	lateHelper  *mailbox     // lateHelper is the last new helper's mailbox. It outlasts the loop: see standby.go.
	callerSlept atomic.Bool  // callerSlept is true once a loop's caller has blocked. It is set without mu.
	done        bool         // done is true once no item runs and none will.
	alone       bool         // alone is true if finishAlone ended the group.
	awaited     bool         // awaited is true once somebody waits on running for the work to be done.
	workers     []*Worker    // workers has all that have started. It only grows.
	parked      []*Worker    // parked has the idle workers whose goroutine waits on Worker.wake.
	spare       []*Worker    // spare has the idle workers without a goroutine.

	// running counts each goroutine of a stateful group, and the work as a whole once somebody waits for that.
	running sync.WaitGroup
	// threads is the group's share of maxLockedThreads. After the start, Pool.resizing guards it.
	threads int

	gate gate // gate is zero unless the workers need permits.
	// inner is what the calls that are nested in this one share.
	inner share
	tree  *joinTree // tree is nil unless the group stands for a Join that began without one.

	// config comes last, so that a new option does not move the other fields between cache lines. With 16 more bytes
	// before them, a pool's empty tasks took 9% longer.
	config Config
}

// A share is what limits a nested call that has no limit of its own.
type share struct {
	limit  *limit
	within *Limit
}

// prepare gives the group its context, its limit and its placement, for at most so many items. If mayShare is true,
// it may use the outer limit. If prepare succeeds, launch and wait must follow.
func (g *group) prepare(ctx context.Context, now time.Duration, items int, mayShare bool) error {
	if g.config.Err != nil || g.config.NoWorkers != nil {
		return errors.Join(g.config.Err, g.config.NoWorkers)
	}
	g.startedAt = now
	g.attach(ctx)

	var size int
	if g.config.Workers == 0 && g.config.Within == nil && mayShare && g.outer != nil {
		// Sharing the limit keeps nested calls from multiplying the workers.
		g.inner = g.outer.group.inner
		size = int(g.inner.limit.size.Load())
	} else {
		size = g.makeOwnLimit(now)
		g.inner = share{limit: &g.ownLimit, within: g.config.Within}
	}
	g.limit = g.inner.limit
	if g.inner.within != nil {
		g.gate = newGate(ctx, g.inner.within)
	}

	err := g.preparePlacement(size, items)
	if err != nil {
		return err
	}
	switch {
	case g.queued:
		g.hasOtherThreads = runtime.GOMAXPROCS(0) > 1
	case g.gate.limit != nil || g.config.Adaptive != nil:
		// Permits and the controller go by single items.
		g.maxBatch = 1
	case !cpu.HasBarrier && size > defaultWorkers(now):
		// So many workers are for items that wait, and here nobody could take those behind one in its batch.
		g.maxBatch = 1
	default:
		// A running batch is hard to steal from, so it must not exceed one worker's share of the items.
		g.maxBatch = max(1, min(items/size, maxBatch))
	}
	return nil
}

// makeOwnLimit sets up g.ownLimit, and returns the most slots that it can come to have.
func (g *group) makeOwnLimit(now time.Duration) int {
	size := g.config.Workers
	if within := g.config.Within; within != nil && (size == 0 || size > within.Size()) {
		size = within.Size()
	}
	if size == 0 {
		size = defaultWorkers(now)
	}
	slots := size
	if g.config.Adaptive != nil {
		// size is only the ceiling, and the controller starts lower.
		slots = g.config.Adaptive.prepare(size, g.config.MeasureLoad, now)
	}
	g.ownLimit.owner = g
	g.ownLimit.size.Store(int64(slots))
	g.ownLimit.free.Store(int64(slots))
	return size
}

// launch lets other goroutines reach the group.
func (g *group) launch() {
	if g.outer != nil {
		g.outer.addNested(g)
	}
	if g.followsOuter() && g.outer.group.stopped.Load() {
		// The outer call stopped too early to tell this one.
		g.interrupt()
	}
	if g.config.Adaptive != nil {
		g.config.Adaptive.launch(g)
	}
}

// finishIfOver marks the group as done if no item runs and none will, and reports whether it is done. The caller
// holds g.mu.
//
// It does not wait for a pending worker, which will find the group done and leave.
func (g *group) finishIfOver() bool {
	if g.done {
		return true
	}
	if g.active.Load() > 0 {
		return false
	}
	// A group that has stopped drops the items that are left. Any other must run them all.
	if !g.dropsItems() {
		if !g.stealList.empty() {
			return false
		}
		sealed := g.source.trySeal()
		if !sealed {
			return false
		}
	}

	g.done = true
	g.withdrawCall()
	for _, w := range g.parked {
		w.wake <- struct{}{}
	}
	if g.awaited {
		g.running.Done()
	}
	return true
}

// checkFinished is for a source that has closed, perhaps while no worker was active to notice.
func (g *group) checkFinished() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.finishIfOver()
}

// awaitWorkers returns once all callbacks have returned and all workers have cleaned up.
func (g *group) awaitWorkers() {
	g.mu.Lock()
	// The work is counted only now, so that a loop that is done before its caller gets here pays nothing.
	if !g.done && !g.awaited {
		g.awaited = true
		g.running.Add(1)
	}
	g.mu.Unlock()
	g.running.Wait()
}

// wait is awaitWorkers, and then cancels the callbacks' context and releases all that the group holds.
func (g *group) wait() {
	g.awaitWorkers()
	g.stop(nil)
	g.returned.Store(true)
	g.stopWatching()
	if g.outer != nil {
		g.outer.removeNested(g)
	}
	if g.config.Adaptive != nil {
		g.config.Adaptive.end()
	}
	releaseThreads(g.threads)
	if g.config.Observer != nil {
		g.config.Observer.Collect(g.workers)
	}
}

// sharesLimit reports whether the group runs on the slots of the call that it is nested in.
func (g *group) sharesLimit() bool {
	return g.limit != &g.ownLimit
}

// hasWork reports whether one more worker might find an item.
func (g *group) hasWork() bool {
	return !g.stealList.empty() || g.source.hasItems()
}

// allWorkers returns the workers that have started so far.
func (g *group) allWorkers() []*Worker {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.workers
}

// progress counts the items that have finished, and the workers that are running one.
func (g *group) progress() (finished, running int) {
	for _, w := range g.allWorkers() {
		w.mu.Lock()
		taken := w.taken()
		finished += w.finished(taken)
		running += min(taken, 1)
		w.mu.Unlock()
	}
	return finished, running
}
