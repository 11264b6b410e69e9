package sched

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// A source is where a crew's items come from.
type source interface {
	// claim takes up to most items for the worker. The span is empty when there are none.
	claim(w *Worker, most int) span
	// hasItems reports whether claim would find any.
	hasItems() bool
	// seal reports whether there are none and never will be.
	seal() bool
	// resized tells the source that the number of slots has changed.
	resized()
	// finished tells the source that a worker has finished so many more items.
	finished(items int)
}

// A crew is the workers of one call: a loop, a pool or a stream.
type crew struct {
	config Config
	source source
	job    func(*Worker) // runs items until Next returns none
	limit  *limit        // own, or that of the call that this one is nested in
	own    limit
	spans  board // workers that hold more than the item in hand
	scope
	outcome

	startedAt time.Duration
	maxBatch  int
	sticky    bool // a worker has a thread or a state, so its goroutine lasts until the end
	endless   bool // the source may never run dry

	mu          sync.Mutex
	pending     atomic.Bool // a recruit holds a slot and is on its way
	active      atomic.Int32
	called      *mailbox // where the recruit was called from, if it was standing by
	callerSlept atomic.Bool
	done        bool
	alone       bool // see finishAlone
	awaited     bool
	workers     []*Worker
	parked      []*Worker      // resting, with a goroutine that waits on wake
	spare       []*Worker      // resting, without a goroutine
	running     sync.WaitGroup // the work as a whole once awaited, and each goroutine with something to clean up
	threads     int            // reserved for locked workers
}

// prepare sizes the crew for at most so many items. If it succeeds, launch and wait must follow.
func (c *crew) prepare(ctx context.Context, now time.Duration, items int, mayShare bool) error {
	if c.config.Err != nil {
		return c.config.Err
	}
	c.startedAt = now
	c.attach(ctx)
	size := c.config.Workers
	if size == 0 && mayShare && c.host != nil {
		c.limit = c.host.crew.limit
		size = int(c.limit.size.Load())
	} else {
		if size == 0 {
			size = defaultWorkers(now)
		}
		slots := size
		if c.config.Adaptive != nil {
			c.config.Adaptive.Load = c.config.MeasureLoad
			slots = c.config.Adaptive.start(size, now)
		}
		c.limit, c.own.owner = &c.own, c
		c.own.size.Store(int64(slots))
		c.own.free.Store(int64(slots))
	}
	if err := c.preparePlacement(size, items); err != nil {
		return err
	}
	if !c.endless {
		c.maxBatch = max(1, min(items/size, maxBatch))
	}
	return nil
}

// launch lets other goroutines reach the crew.
func (c *crew) launch() {
	if c.host != nil {
		c.host.addNested(c)
	}
	if c.config.Adaptive != nil {
		c.config.Adaptive.steer(c)
	}
}

// awaitWorkers returns once all callbacks have returned and all workers have cleaned up.
func (c *crew) awaitWorkers() {
	c.mu.Lock()
	if !c.done && !c.awaited {
		c.awaited = true
		c.running.Add(1)
	}
	c.mu.Unlock()
	c.running.Wait()
}

// wait is awaitWorkers, and then releases what the crew holds.
func (c *crew) wait() {
	c.awaitWorkers()
	c.stop(nil)
	c.stopWatching()
	if c.host != nil {
		c.host.removeNested(c)
	}
	if c.config.Adaptive != nil {
		c.config.Adaptive.end()
	}
	releaseThreads(c.threads)
	if c.config.Observer != nil {
		c.config.Observer.Collect(c.workers)
	}
}

func (c *crew) shares() bool { return c.limit != &c.own }

func (c *crew) hasWork() bool { return !c.spans.empty() || c.source.hasItems() }

// offer recruits one more worker if there is work and a slot for it. Whoever makes either available calls it.
func (c *crew) offer() {
	if !c.pending.Load() && (c.limit.free.Load() > 0 || c.shares()) {
		c.recruit()
	}
}

// recruit reports whether it sent for a worker.
func (c *crew) recruit() bool {
	for c.hasWork() && !c.stopped.Load() {
		if c.shares() && c.active.Load() > 0 && c.limit.free.Load() <= 0 {
			c.limit.hosts.post(&c.host.hosting)
			// A slot freed before the post did not see it.
			if c.limit.free.Load() <= 0 {
				return false
			}
		}
		c.mu.Lock()
		if c.done || c.pending.Load() {
			c.mu.Unlock()
			return false
		}
		// The first worker of a nested call runs on the slot of the callback that made the call.
		if c.shares() && c.active.Load() == 0 || c.limit.take() {
			c.pending.Store(true)
			c.called = nil
			w := pop(&c.parked)
			called := w == nil && !c.endless && c.config.Placement == nil && c.callStandby()
			c.mu.Unlock()
			if !called {
				c.send(w)
			}
			return true
		}
		c.mu.Unlock()
		if !c.shares() {
			break
		}
	}
	return false
}

func (c *crew) send(parked *Worker) {
	switch {
	case parked != nil:
		parked.wake <- struct{}{}
	case c.config.Placement != nil:
		c.config.Placement.spawn(c)
	case c.endless:
		go c.help()
	default:
		go helpLoops(c)
		if int(c.active.Load()) < runtime.GOMAXPROCS(0) {
			hurry()
		}
	}
}

func (c *crew) help() {
	if w := c.join(); w != nil {
		w.run()
	}
}

// join turns a new goroutine into an active worker. It returns nil if the work ended without it.
func (c *crew) join() *Worker {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.done {
		return nil
	}
	w := pop(&c.spare)
	if w == nil {
		w = &new(paddedWorker).Worker
		c.enrol(w)
	}
	if c.sticky {
		c.running.Add(1)
	}
	c.activate(w)
	return w
}

func (c *crew) enrol(w *Worker) {
	w.crew, w.id, w.watched, w.waits = c, len(c.workers), c.watched, c.sticky
	w.context = &workerContext{parent: c.parent, worker: w}
	w.sharing.worker, w.hosting.worker = w, w
	w.batch, w.appetite = 1, 1
	if c.config.Observer != nil {
		w.observed = new(WorkerStats)
	}
	c.workers = append(c.workers, w)
}

func (c *crew) activate(w *Worker) {
	w.fresh = true
	c.active.Add(1)
	c.pending.Store(false)
}

// rest gives up the worker's slot. If the worker waits, rest reports whether it was recruited again before the end.
func (c *crew) rest(w *Worker) bool {
	waits := w.waits // once w is spare, another goroutine may take it over
	w.pin.count(-1)
	c.mu.Lock()
	others := c.active.Add(-1) > 0 || c.pending.Load()
	done := c.finishIfOver()
	switch {
	case done:
	case waits:
		if w.wake == nil {
			w.wake = make(chan struct{}, 1)
		}
		c.parked = append(c.parked, w)
	case !c.stopped.Load(): // one that crashed still has its state to close
		c.spare = append(c.spare, w)
	}
	c.mu.Unlock()

	if c.shares() {
		if others {
			c.limit.release(1)
		}
		c.offer()
	} else if !done {
		c.limit.release(1)
	}
	if done || !waits {
		return false
	}
	if w.isCaller && !spinUntil(standbyTime, func() bool { return len(w.wake) > 0 }) {
		c.callerSlept.Store(true)
	}
	<-w.wake
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.done {
		c.activate(w)
		w.pin.count(1)
	}
	return !c.done
}

// finishIfOver ends the work if nothing runs and nothing will. It does not wait for a recruit that has not arrived.
// The caller holds mu.
func (c *crew) finishIfOver() bool {
	if c.done || c.active.Load() > 0 || !c.stopped.Load() && (!c.spans.empty() || !c.source.seal()) {
		return c.done
	}
	c.done = true
	c.withdrawCall()
	for _, w := range c.parked {
		w.wake <- struct{}{}
	}
	if c.awaited {
		c.running.Done()
	}
	return true
}

// checkFinished is for a source that has closed, perhaps while no worker was active to notice.
func (c *crew) checkFinished() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.finishIfOver()
}

// roster returns all workers so far.
func (c *crew) roster() []*Worker {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.workers
}

// progress counts the items that have finished, and the workers that are running one.
func (c *crew) progress() (finished, running int) {
	for _, w := range c.roster() {
		w.mu.Lock()
		taken := w.taken()
		finished += w.finished(taken)
		running += min(taken, 1)
		w.mu.Unlock()
	}
	return finished, running
}

func pop(stack *[]*Worker) *Worker {
	n := len(*stack)
	if n == 0 {
		return nil
	}
	w := (*stack)[n-1]
	*stack = (*stack)[:n-1]
	return w
}
