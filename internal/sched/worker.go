package sched

import (
	"context"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A Worker runs the items of one crew, one at a time.
type Worker struct {
	alert    atomic.Bool // something needs attention before the next item
	isCaller bool
	fresh    bool // just recruited
	waits    bool // at rest, its goroutine waits to be recruited again instead of ending
	wanted   bool // an idle worker has asked for the rest of the batch; guarded by mu
	cursor   atomic.Int64
	watched  context.Context // the call's context, if that can end
	crew     *crew
	context  *workerContext
	items    int // cut from the span by the worker itself; only it reads this

	// Only the worker itself changes these, under mu. Others read them under mu.
	mu     sync.Mutex
	span   span
	batch  int
	since  time.Duration // when the span was loaded
	banked int           // items finished in earlier spans

	// These are guarded by mu.
	lost     int // items of the span that others took
	reported int // finished items that the source knows of
	lastSeen int64
	nested   []*crew

	id       int
	visits   int // to the source
	appetite int // the size of span to ask for
	thread   int // the locked thread, if any
	pin      pin
	chase    chase
	sharing  posting
	hosting  posting
	wake     chan struct{}
	state    io.Closer
	failures []*Failure
	observed *WorkerStats
}

// cacheLine is two real ones, since many CPUs fetch lines in pairs.
const cacheLine = 128

type paddedWorker struct {
	Worker
	_ [cacheLine]byte
}

// Context returns the context for the worker's callbacks.
func (w *Worker) Context() context.Context { return w.context }

// CloseAtEnd has the state closed on the worker's own thread when the work is over.
func (w *Worker) CloseAtEnd(state io.Closer) { w.state = state }

// run does the crew's job on the calling goroutine.
func (w *Worker) run() {
	c := w.crew
	if c.sticky {
		defer c.running.Done()
		defer w.closeState()
	}
	c.guard(func() { c.job(w) }, func() {
		w.waits = false
		w.unload(0)
		c.rest(w)
	})
}

func (w *Worker) closeState() {
	if w.state != nil {
		w.crew.guard(func() { w.crew.failedToClose(w.state.Close()) }, nil)
	}
}

func (w *Worker) addNested(c *crew) {
	w.mu.Lock()
	defer w.mu.Unlock()
	c.nestedAt = len(w.nested)
	w.nested = append(w.nested, c)
}

func (w *Worker) removeNested(c *crew) {
	w.mu.Lock()
	defer w.mu.Unlock()
	last := len(w.nested) - 1
	w.nested[last].nestedAt = c.nestedAt
	w.nested[c.nestedAt] = w.nested[last]
	w.nested[last] = nil
	w.nested = w.nested[:last]
}

func (w *Worker) nestedCalls() []*crew {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, c := range w.nested {
		c.seenByHost = true
	}
	return slices.Clone(w.nested)
}
