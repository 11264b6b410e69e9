package sched

import (
	"context"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A Worker runs the items of one group, one at a time. It can outlive its goroutine: a new goroutine takes over an
// idle Worker, with its statistics and with what it has learned about the items.
//
// The fields that each item or batch touches come first, so that they share a cache line.
type Worker struct {
	alert         atomic.Bool     // alert is true if something needs attention before the next item.
	isCaller      bool            // isCaller is true if the worker runs on the goroutine that called the loop.
	justActivated bool            // justActivated is true from the worker's arrival until it looks for work.
	parks         bool            // parks is true if the goroutine waits while the worker is idle, and does not end.
	gated         bool            // gated is true if each item needs a permit.
	batchWanted   bool            // batchWanted is true if a thief has asked for the rest of the batch. mu guards it.
	position      int             // position is the item of the batch that the worker is at: see stuck.go.
	batchEnd      atomic.Int64    // batchEnd is the end of the latest batch of several items, or 0 between spans.
	cursor        atomic.Int64    // cursor is the first item of the span that nobody has cut. It may pass the end.
	watched       context.Context // watched is the group's root context, or nil if that cannot end.
	group         *group
	context       *workerContext
	ownItems      int // ownItems counts what the worker has cut from its span. No other goroutine reads it.

	// Only the worker itself changes these, under mu. Others read them under mu.
	mu             sync.Mutex
	span           span
	spans          int // spans counts the spans that the worker has had.
	batchSize      int
	spanStart      time.Duration // spanStart is when the worker got the span.
	finishedBefore int           // finishedBefore counts the items that it finished in earlier spans.

	// Any goroutine may change these, under mu.
	givenUp    int      // givenUp counts the items that were cut from the span, but not for this worker to run.
	reported   int      // reported counts the finished items that the source knows of.
	seenCursor int64    // seenCursor is where stealIfStuck last found the cursor.
	nested     []*group // nested has the running calls that were made with this worker's context.

	id          int // id is the index in group.workers.
	claims      int // claims counts how often the worker has asked a pool's queue for a span.
	spanSize    int // spanSize is how many items it asks for.
	thread      int // thread is the system's number for its locked thread, or 0.
	pin         pin
	chase       chase
	permit      permit
	isInFuture  bool // isInFuture is true while a crash would be that of a future, and not the pool's.
	seat        seat
	streak      streak
	itemContext *itemContext  // itemContext is for the items of an ordered stream.
	stealEntry  listEntry     // stealEntry is its place on group.stealList.
	waitEntry   listEntry     // waitEntry is its place on limit.waitList.
	wake        chan struct{} // wake gets one value each time that the parked worker should go on.
	state       io.Closer
	failures    []*Failure   // failures has the errors of its items under KeepGoing.
	observed    *WorkerStats // observed is nil if the call has no Observer.
}

// cacheLine is the padding that keeps the writes of two CPUs apart. It is two real lines, since many CPUs fetch lines
// in pairs.
const cacheLine = 128

type paddedWorker struct {
	Worker
	_ [cacheLine]byte
}

// Context returns the context for the worker's callbacks.
func (w *Worker) Context() context.Context {
	return w.permit.lendThrough(w.context)
}

// CloseAtEnd has a stateful job's state closed on the worker's own goroutine when the work is over.
func (w *Worker) CloseAtEnd(state io.Closer) {
	w.state = state
}

// run does the group's job on the calling goroutine.
func (w *Worker) run() {
	g := w.group
	if g.stateful {
		defer g.running.Done()
	}
	if g.stateful && !g.queued {
		defer w.closeState()
	}
	job := func() { g.job(w) }
	onCrash := func(recovered any) {
		if !w.isInFuture {
			g.recordCrash(recovered)
		}
		// The job has not gone idle through Next, so the worker still holds its span and its slot.
		w.parks = false
		w.endBatch()
		w.isInFuture = false
		w.leaveSpan(w.uncut()) // After a future, and in Do, the work goes on.
		g.goIdle(w)
	}
	guard(job, onCrash)
}

// closeState closes what CloseAtEnd was given. Close is the user's code, and so may panic.
func (w *Worker) closeState() {
	if w.state == nil {
		return
	}
	guard(func() {
		err := w.state.Close()
		if err != nil {
			w.group.recordCloseError(err)
		}
	}, w.group.recordCrash)
}

// addNested notes a call that was made with the worker's context. There can be many at once, since a callback may
// pass its context to other goroutines.
func (w *Worker) addNested(g *group) {
	w.mu.Lock()
	defer w.mu.Unlock()
	g.nestedIndex = len(w.nested)
	w.nested = append(w.nested, g)
}

// removeNested forgets a call that has ended, by moving the last one into its place.
func (w *Worker) removeNested(g *group) {
	w.mu.Lock()
	defer w.mu.Unlock()
	last := len(w.nested) - 1
	w.nested[last].nestedIndex = g.nestedIndex
	w.nested[g.nestedIndex] = w.nested[last]
	w.nested[last] = nil
	w.nested = w.nested[:last]
}

// nestedCalls returns the running calls that were made with the worker's context.
func (w *Worker) nestedCalls() []*group {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, g := range w.nested {
		g.handedOut = true
	}
	return slices.Clone(w.nested)
}
