package sched

// Each worker gives its callbacks a context of its own. A nested call asks that context for the worker, and so finds
// the limit and the placement to inherit. For all else, the context stands in for the group's: see scope.go.

import (
	"context"
	"sync/atomic"
	"time"
)

// A workerContext is the context that a worker's callbacks get. A callback may keep it for ever.
//
// It is apart from the worker so that a loop whose callbacks never used it can detach it, and be recycled.
type workerContext struct {
	parent context.Context
	worker *Worker
	state  atomic.Int32
}

// A workerContext starts out unused, and changes its state at most once.
const (
	contextUnused   = iota // Nothing has needed the worker so far.
	contextInUse           // Something has, so the worker must stay.
	contextDetached        // The call has ended, and the worker may belong to another by now.
)

// workerKey is the key of the innermost worker in a context.
type workerKey struct{}

// closedChannel is what Done returns for a detached context.
var closedChannel = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

// endedContext returns a context that has ended, and that has the values of another.
func endedContext(parent context.Context) context.Context {
	c := &workerContext{parent: parent}
	c.state.Store(contextDetached)
	return c
}

// tryDetach separates an unused context from its worker, and reports whether it was unused.
func (c *workerContext) tryDetach() bool {
	return c.state.CompareAndSwap(contextUnused, contextDetached)
}

// use returns the worker and keeps it from being recycled, or returns nil if the context is detached.
func (c *workerContext) use() *Worker {
	if c.state.Load() == contextUnused {
		c.state.CompareAndSwap(contextUnused, contextInUse)
	}
	if c.state.Load() == contextDetached {
		return nil
	}
	return c.worker
}

func (c *workerContext) Deadline() (time.Time, bool) {
	return c.parent.Deadline()
}

func (c *workerContext) Done() <-chan struct{} {
	w := c.use()
	if w == nil {
		return closedChannel
	}
	return w.group.context().Done()
}

func (c *workerContext) Err() error {
	w := c.use()
	if w == nil {
		return context.Canceled
	}
	if w.group.hasStopped() {
		return w.group.context().Err()
	}
	return nil
}

// Value also answers the scheduler's own keys. For workerKey it returns the innermost worker, and for a *group the
// worker of that group. For a seatKey it returns the seat of the innermost worker that has a slot of the key's limit.
func (c *workerContext) Value(key any) any {
	w := c.use()
	if w == nil {
		return c.parent.Value(key)
	}
	// A context may outlive its call, as through context.WithoutCancel. Later calls must not count as nested in it.
	if (key == (workerKey{}) || key == w.group) && !w.group.returned.Load() {
		return w
	}
	if key == (seatKey{w.group.limit}) {
		return &w.seat
	}
	// Package context looks for its own types through Value, as in context.Cause. It calls Done or Err first, so the
	// real context exists by then if it matters.
	made := w.group.realContext.Load()
	if made != nil {
		return made.Value(key)
	}
	return c.parent.Value(key)
}

// isSchedulerKey reports whether a key asks which calls a context belongs to.
func isSchedulerKey(key any) bool {
	switch key.(type) {
	case workerKey, seatKey, *group, *Limit:
		return true
	default:
		return false
	}
}
