package sched

// Workers start in a chain. Whoever makes work available or frees a slot recruits one worker, and that worker
// recruits the next once it has found work. At most one is pending at a time. Starting all workers at once would be
// simpler, but a short loop would then pay for goroutines that find nothing to do.
//
// A worker that finds no work goes idle. Its goroutine ends, unless it is the caller's or has a thread or a state to
// keep. So an idle pool has no goroutines, and needs no timer to expire them.

import (
	"runtime/pprof"
	"time"
)

// callerSpinTime is how long a loop's idle caller spins before it blocks. The last items often end sooner than a
// sleeping thread could be woken.
const callerSpinTime = 16 * time.Microsecond

// maybeRecruit starts one more worker if there is work and a slot for it. Whoever makes either available calls it
// afterwards.
func (g *group) maybeRecruit() {
	// A nested call goes on even without a free slot: it may run on its caller's, or else it must join the wait list.
	if !g.pending.Load() && (g.limit.free.Load() > 0 || g.sharesLimit()) {
		g.recruit()
	}
}

// recruit is the slow path of maybeRecruit.
func (g *group) recruit() {
	for g.hasWork() && !g.dropsItems() {
		if g.sharesLimit() && g.active.Load() > 0 && g.limit.free.Load() <= 0 {
			// Whoever frees a slot knows only the limit's owner, and finds nested calls through the wait list.
			g.limit.waitList.add(&g.outer.waitEntry)
			// A slot may have been freed just before that, by somebody who found the list empty.
			if g.limit.free.Load() <= 0 {
				return
			}
		}

		g.mu.Lock()
		if g.done || g.pending.Load() {
			// Either no worker is needed, or the pending one will continue the chain.
			g.mu.Unlock()
			return
		}
		gotSlot := g.takeSlot()
		if !gotSlot {
			g.mu.Unlock()
			if g.sharesLimit() {
				// Somebody else took the last slot, so this call must join the wait list after all.
				continue
			}
			// The owner of a limit hears of every slot that is freed.
			return
		}

		g.pending.Store(true)
		parked := pop(&g.parked)
		g.called = nil
		if parked == nil && !g.queued && g.config.Placement == nil {
			isNew := g.callHelper()
			box := g.called
			g.mu.Unlock()
			if isNew {
				go arrive(box)
				g.hurry()
			}
			return
		}
		g.mu.Unlock()
		g.startWorker(parked)
		return
	}
}

// takeSlot finds a slot for one more worker, and reports whether there was one. The caller holds g.mu.
func (g *group) takeSlot() bool {
	if g.sharesLimit() && g.active.Load() == 0 {
		// The first worker of a nested call runs on the slot of the callback that made the call.
		return true
	}
	return g.limit.tryTake()
}

// startWorker gives the pending worker a goroutine: that of a parked worker if there is one, and otherwise a new one.
func (g *group) startWorker(parked *Worker) {
	switch {
	case parked != nil:
		parked.wake <- struct{}{}
	case g.config.Placement != nil:
		g.config.Placement.startOnOwnThread(g)
	default:
		go g.work()
	}
}

// work makes the calling goroutine the pending worker, and returns when that worker goes idle for good.
func (g *group) work() {
	w := g.join()
	if w != nil {
		w.run()
	}
}

// join turns a new goroutine into an active worker. It returns nil if the work has ended without it.
func (g *group) join() *Worker {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.done {
		return nil
	}
	w := pop(&g.spare)
	if w == nil {
		w = &new(paddedWorker).Worker
		g.register(w)
	}
	// The goroutine has the profiler labels of whoever started it, and that may have been another submitter or call.
	pprof.SetGoroutineLabels(g.root)
	if g.stateful {
		w.parks = true
		// The call must not return before this goroutine has closed its state.
		g.running.Add(1)
	}
	g.activate(w)
	return w
}

// register makes a zero Worker one of the group's. After launch, the caller holds g.mu.
func (g *group) register(w *Worker) {
	w.group = g
	w.id = len(g.workers)
	w.parks = g.stateful
	w.gated = g.gate.limit != nil
	if g.rootCanEnd {
		w.watched = g.root
	}
	w.context = &workerContext{parent: g.parent, worker: w}
	w.stealEntry.worker = w
	w.waitEntry.worker = w
	// Nothing is known about the items yet, and they may be slow.
	w.batchSize = 1
	w.spanSize = 1
	if g.config.Observer != nil {
		w.observed = new(WorkerStats)
	}
	g.workers = append(g.workers, w)
}

// activate turns the pending worker into an active one. The caller holds g.mu.
func (g *group) activate(w *Worker) {
	w.justActivated = true
	g.active.Add(1)
	g.pending.Store(false)
}

// goIdle gives up the worker's slot. It returns true if the worker has parked and been recruited again. After false,
// the goroutine must leave the job, since another may already have taken over w.
func (g *group) goIdle(w *Worker) bool {
	parks := w.parks // This is read now, while w is still ours.
	w.pin.addWorkers(-1)
	w.permit.release()
	g.source.workerIdle()

	g.mu.Lock()
	stillActive := g.active.Add(-1)
	othersRemain := stillActive > 0 || g.pending.Load()
	done := g.finishIfOver()
	if !done {
		g.keepForLater(w, parks)
	}
	g.mu.Unlock()

	if g.sharesLimit() {
		// The last worker of a nested call holds the slot of the callback that made the call, and leaves it to that.
		if othersRemain {
			g.limit.release(1)
		}
		// Work may have arrived since the worker last looked, and release looks only for other calls' work.
		g.maybeRecruit()
	} else if !done {
		g.limit.release(1)
	}

	if done || !parks {
		return false
	}
	return g.park(w)
}

// keepForLater puts an idle worker where the next recruit finds it. The caller holds g.mu.
func (g *group) keepForLater(w *Worker, parks bool) {
	if parks {
		if w.wake == nil {
			w.wake = make(chan struct{}, 1)
		}
		g.parked = append(g.parked, w)
		return
	}
	// A worker whose callback has crashed comes here too. Its goroutine may yet close its state, or end the loop.
	isStillUsed := w.isCaller || g.stateful && !g.queued
	if !isStillUsed {
		g.spare = append(g.spare, w)
	}
}

// park blocks until the worker is recruited again or the group is done, and reports whether it was recruited.
func (g *group) park(w *Worker) bool {
	if w.isCaller {
		woken := spinUntil(callerSpinTime, func() bool { return len(w.wake) > 0 })
		if !woken {
			g.callerSlept.Store(true)
		}
	}
	<-w.wake

	g.mu.Lock()
	defer g.mu.Unlock()
	if g.done {
		return false
	}
	g.activate(w)
	w.pin.addWorkers(1)
	return true
}

// pop removes the last worker of a stack and returns it, or returns nil if there is none.
func pop(stack *[]*Worker) *Worker {
	n := len(*stack)
	if n == 0 {
		return nil
	}
	w := (*stack)[n-1]
	*stack = (*stack)[:n-1]
	return w
}
