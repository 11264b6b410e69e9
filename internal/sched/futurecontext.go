package sched

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// A futureContext has the values and the deadline of the submitter's context, but belongs to the pool. It ends when the
// submitter's context does, when the pool stops, and when the future is resolved.
type futureContext struct {
	parent context.Context
	pool   *Pool
	host   context.Context // host is the context of the worker or the waiter that runs the task.
	ended  atomic.Bool
	seat   seat

	// mu guards what is made only when somebody asks for it.
	mu       sync.Mutex
	real     *cancelContext
	unwatch  func() bool
	resolved chan struct{}
}

// end cancels the context and wakes the future's waiters. It is called once, when the future is resolved.
func (c *futureContext) end() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ended.Store(true)
	if c.real != nil {
		c.unwatch()
		c.real.cancel(nil)
	}
	if c.resolved != nil {
		close(c.resolved)
	}
}

// endedChannel returns a channel that is closed when the future is resolved. Unlike Done, it stays open when the
// submitter's context ends or the pool stops.
func (c *futureContext) endedChannel() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended.Load() {
		return closedChannel
	}
	if c.resolved == nil {
		c.resolved = make(chan struct{})
	}
	return c.resolved
}

// realContext returns the cancellable context behind Done and Err, and makes it on the first call.
func (c *futureContext) realContext() context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	pool := c.pool.context()
	if c.real == nil {
		made := new(cancelContext)
		made.Context, made.cancel = context.WithCancelCause(c.parent)
		if !c.ended.Load() {
			c.unwatch = context.AfterFunc(pool, func() { made.cancel(context.Cause(pool)) })
		}
		c.real = made
	}
	if c.ended.Load() || c.pool.hasStopped() {
		c.real.cancel(context.Cause(pool))
	}
	return c.real.Context
}

func (c *futureContext) Deadline() (time.Time, bool) {
	return c.parent.Deadline()
}

func (c *futureContext) Done() <-chan struct{} {
	return c.realContext().Done()
}

func (c *futureContext) Err() error {
	if !c.ended.Load() && c.parent.Err() == nil && !c.pool.hasStopped() {
		return nil
	}
	return c.realContext().Err()
}

func (c *futureContext) Value(key any) any {
	if key == (seatKey{c.pool.limit}) {
		return &c.seat
	}
	if isSchedulerKey(key) {
		return c.schedulerValue(key)
	}
	c.mu.Lock()
	made := c.real
	c.mu.Unlock()
	if made != nil {
		return made.Value(key)
	}
	return c.parent.Value(key)
}

// schedulerValue answers the scheduler's keys from the host, so that the task counts as nested in whoever runs it, and
// not in a callback that has submitted it. Loans are the exception: that callback may be waiting for the task, so the
// task may borrow its permits.
func (c *futureContext) schedulerValue(key any) any {
	value := c.host.Value(key)
	if _, isLimit := key.(*Limit); isLimit && value == nil {
		return c.parent.Value(key)
	}
	return value
}
