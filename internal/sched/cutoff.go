package sched

// An ordered stream ends as a plain loop would: at the first item in the order of the input that fails. So a failure
// cannot stop the group. It lowers the cutoff, after which later items do not start and those that run are cancelled,
// while earlier ones go on. The consumer stops the group when it gets to the failure.
//
// That takes a context for each item. To keep this cheap, a worker reuses one itemContext until a callback asks for its
// Done channel, which needs a real, cancellable context. A real context outlasts its item, since the result may depend
// on it, as an HTTP response does. It is reused once that result has been yielded, so there are no more real contexts
// than items in the stream.

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
)

// A cutoff tracks the earliest failure of an ordered stream, and the contexts that a failure may have to cancel.
type cutoff struct {
	group    *group
	consumed *atomic.Int64
	last     atomic.Int64 // last is the earliest item that has failed, and so the last that may run.

	mu    sync.Mutex
	cause error
	lent  []lentContext // lent has the real contexts, with the one that was given out longest ago first.
}

// A lentContext is a real context, and the item's context that is using it.
type lentContext struct {
	*cancelContext
	to *itemContext
}

func (c *cutoff) init(g *group, consumed *atomic.Int64) {
	c.group = g
	c.consumed = consumed
	c.last.Store(math.MaxInt64)
}

// excludes reports whether an earlier item has failed, so that this one must not run.
func (c *cutoff) excludes(item int) bool {
	return int64(item) > c.last.Load()
}

// lower cancels the items after one that has failed.
func (c *cutoff) lower(item int, cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.excludes(item) {
		return
	}
	c.cause = cause
	c.last.Store(int64(item))
	for _, lent := range c.lent {
		if lent.to.isExcluded() {
			lent.cancel(cause)
		}
	}
}

// contextFor returns the context for a worker's next item.
func (c *cutoff) contextFor(w *Worker, item int) context.Context {
	if c.group.config.Unordered || c.group.config.KeepGoing {
		return w.Context()
	}
	if w.itemContext == nil || w.itemContext.real.Load() != nil {
		w.itemContext = &itemContext{workerContext: w.context, cutoff: c}
	}
	w.itemContext.item.Store(int64(item))
	return w.permit.lendThrough(w.itemContext)
}

// An itemContext is a worker's context that also ends if its item is beyond the cutoff.
type itemContext struct {
	*workerContext
	cutoff *cutoff
	item   atomic.Int64
	real   atomic.Pointer[cancelContext]
}

func (c *itemContext) isExcluded() bool {
	return c.cutoff.excludes(int(c.item.Load()))
}

// realContext returns the item's cancellable context, which it gets from the cutoff on the first call.
func (c *itemContext) realContext() context.Context {
	if made := c.real.Load(); made != nil {
		return made
	}
	cutoff := c.cutoff
	cutoff.mu.Lock()
	defer cutoff.mu.Unlock()
	if made := c.real.Load(); made != nil {
		return made // Another goroutine was faster.
	}
	made := cutoff.spareContext()
	cutoff.lent = append(cutoff.lent, lentContext{cancelContext: made, to: c})
	if c.isExcluded() {
		made.cancel(cutoff.cause)
	}
	c.real.Store(made)
	return made
}

// spareContext returns a real context that no item in the stream is using. The caller holds c.mu.
func (c *cutoff) spareContext() *cancelContext {
	// After a failure, earlier results may still be in use in the next stage, so no context is reused.
	if len(c.lent) > 0 && c.cause == nil && c.lent[0].to.item.Load() < c.consumed.Load() {
		spare := c.lent[0].cancelContext
		c.lent = c.lent[1:]
		return spare
	}
	made := new(cancelContext)
	made.Context, made.cancel = context.WithCancelCause(c.group.context())
	return made
}

func (c *itemContext) Done() <-chan struct{} {
	return c.realContext().Done()
}

func (c *itemContext) Err() error {
	if c.real.Load() == nil && !c.isExcluded() {
		return c.workerContext.Err()
	}
	return c.realContext().Err()
}

func (c *itemContext) Value(key any) any {
	made := c.real.Load()
	if made == nil || isSchedulerKey(key) {
		return c.workerContext.Value(key)
	}
	return made.Value(key)
}
