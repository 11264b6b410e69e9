package sched

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// A futureContext has the values and the deadline of the submitter's context, but belongs to the pool. It ends with
// either, and when the future is resolved.
type futureContext struct {
	parent context.Context
	pool   *Pool
	host   context.Context // host is that of the worker or the waiter that runs the task.
	ended  atomic.Bool
	seat   seat

	// mu guards what is made only when somebody asks for it.
	mu       sync.Mutex
	real     *cancelContext
	unwatch  func() bool
	resolved chan struct{}
}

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

// endedChannel is closed only by end.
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

// schedulerValue puts the task in the place of its host, and not in that of a callback which has submitted it. But such
// a callback may be waiting for the task, and so lends it its permits.
func (c *futureContext) schedulerValue(key any) any {
	value := c.host.Value(key)
	if _, isLimit := key.(*Limit); isLimit && value == nil {
		return c.parent.Value(key)
	}
	return value
}
