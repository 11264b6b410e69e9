package sched

// A limit is a semaphore on which nobody blocks. A group that finds no free slot simply starts no worker, and whoever
// frees a slot later starts one for it. So a high limit costs nothing, and a call that waits for slots has no
// goroutines.

import "sync/atomic"

// A limit holds the slots that workers need in order to run. Its owner shares it with the calls nested inside.
type limit struct {
	owner *group // owner is nil for the limit that a Do makes only for the calls inside.
	size  atomic.Int64
	free  atomic.Int64 // free is negative after the limit has shrunk, until enough workers have gone idle.
	// waitList has the workers whose callbacks made a nested call that has work and found no free slot.
	waitList workerList
}

// tryTake takes a slot if one is free, and reports whether it did.
func (l *limit) tryTake() bool {
	for {
		free := l.free.Load()
		if free <= 0 {
			return false
		}
		if l.free.CompareAndSwap(free, free-1) {
			return true
		}
	}
}

// release frees slots, and starts workers on them: first for the owner, and then for the nested calls that wait.
func (l *limit) release(slots int) {
	l.free.Add(int64(slots))
	if l.owner != nil {
		l.owner.maybeRecruit()
	}
	for l.free.Load() > 0 {
		var waiting *Worker
		l.waitList.visit(func(w *Worker) bool {
			waiting = w
			return false
		})
		if waiting == nil {
			return
		}
		for _, nested := range waiting.nestedCalls() {
			nested.maybeRecruit() // This lists the worker again if the slots have run out.
		}
	}
}

// resize changes the number of slots. It interrupts no item: surplus workers go idle when their item returns.
func (l *limit) resize(size int) {
	oldSize := l.size.Swap(int64(size))
	change := size - int(oldSize)
	l.release(change)
	if change < 0 {
		// Without an alert, a worker would notice only at the end of its span.
		for _, w := range l.owner.allWorkers() {
			w.alert.Store(true)
		}
	}
	l.owner.source.limitResized()
}
