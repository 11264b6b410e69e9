package sched

// Workers take items in two steps. They claim a span from the source, which all workers share, and cut batches from
// that span, which mostly only its owner touches. A span is large so that the source is rarely visited, and that is
// safe because others can steal from it. A batch is small because that is harder there.
//
// Nobody has to choose those sizes. Both start at one item, and then follow the speed of the worker's last span.

import (
	"runtime"
	"time"
)

const (
	maxBatch = 256
	maxSpan  = 1 << 16
	// batchTime is how long a batch should take. It makes the atomic write that cuts a batch cost under 1%.
	batchTime = 4 * time.Microsecond
	// spanTime is how long a span should take. It keeps 128 CPUs from queueing for the source.
	spanTime = 64 * time.Microsecond
	// spanCost is the time to take a span or start a loop, which must not be counted against the items.
	spanCost = 250 * time.Nanosecond
)

// preemptive is false on WebAssembly, where all goroutines and timers share one thread until they yield it.
const preemptive = runtime.GOARCH != "wasm"

// A span is the items from lo up to but not including hi, held by one worker.
type span struct {
	lo, hi  int
	segment anySegment // segment holds the items of a queue. It is nil in a loop, whose items are just numbers.
}

func (s span) empty() bool {
	return s.lo >= s.hi
}

// cut takes up to n items from the front of the span, for its owner or for a thief. If there are none, lo >= hi.
func (w *Worker) cut(n int) (lo, hi int) {
	hi = int(w.cursor.Add(int64(n)))
	return hi - n, min(hi, w.span.hi)
}

// cutBatch takes the worker's own next batch.
func (w *Worker) cutBatch() (lo, hi int) {
	lo, hi = w.cut(w.batchSize)
	if lo < hi {
		w.ownItems += hi - lo
		w.beginBatch(lo, hi)
	}
	return lo, hi
}

// uncut counts the items of the span that nobody has cut.
func (w *Worker) uncut() int {
	return max(0, w.span.hi-int(w.cursor.Load()))
}

// nextSpan replaces the used-up span, and returns the first batch of the new one. That is empty if there is no work.
func (w *Worker) nextSpan() (lo, hi int) {
	g := w.group
	if !preemptive {
		// Otherwise a busy worker would keep even the timer of its own deadline from firing.
		runtime.Gosched()
	}
	w.chase.review(w.ownItems)
	chasing := w.isChasing()
	if !chasing && !g.hasWork() {
		return 0, 0
	}
	now := clock()
	batchSize := w.adjustSizes(now)
	if chasing {
		now = w.letWritersAhead(now)
	}

	var next span
	if g.queued {
		// A queue may never be empty, so items that are stuck behind a blocked one cannot wait until it is.
		g.stealList.visit(func(victim *Worker) bool {
			return victim.stealIfStuck(&next)
		})
	}
	if next.empty() {
		next = g.source.claim(w, w.spanSize)
	}
	for next.empty() {
		var asked request
		visited := g.stealList.visit(func(victim *Worker) bool {
			if victim == w {
				// This worker's own span is used up, so it leaves the list.
				return false
			}
			return victim.steal(&next, &batchSize, &asked, now)
		})
		if !visited {
			return 0, 0
		}
		if rest := asked.takeIfStuck(); !rest.empty() {
			next = rest
			batchSize = 1 // Its items may be as slow as the one before them.
		}
	}
	return w.beginSpan(next, batchSize, now)
}

// adjustSizes sets the size of the next span by how long the last one took, and returns the size of its batches.
func (w *Worker) adjustSizes(now time.Duration) (batchSize int) {
	items := int64(w.ownItems)
	if items == 0 {
		// Nothing has run, so nothing was learned.
		return w.batchSize
	}
	// The time may have been too short for the clock to show.
	took := int64(max(now-w.spanStart-spanCost, clockCost))
	itemsInSpanTime := items * int64(spanTime) / took
	itemsInBatchTime := items * int64(batchTime) / took
	w.spanSize = int(max(1, min(itemsInSpanTime, maxSpan)))
	return int(max(1, min(itemsInBatchTime, int64(w.group.maxBatch))))
}

// beginSpan makes a span the worker's own, lets others know what they can have, and returns the first batch.
func (w *Worker) beginSpan(next span, batchSize int, now time.Duration) (lo, hi int) {
	g := w.group
	w.mu.Lock()
	w.observe(now)
	w.closeSpan()
	w.setSpan(next, batchSize, now)
	// The first batch is cut under the lock, so that thieves cannot take the whole span.
	lo, hi = w.cutBatch()
	w.mu.Unlock()

	if next.hi-next.lo > 1 {
		g.stealList.add(&w.stealEntry)
	}
	if batchSize > 1 {
		// Within a batch the job reads only the alert, so the end of the context must raise that.
		g.watch()
	}
	g.maybeRecruit()
	return lo, hi
}

// leaveSpan ends the span before the worker goes idle. Up to keep of its uncut items stay, for others to steal.
func (w *Worker) leaveSpan(keep int) {
	w.mu.Lock()
	var left span
	if keep > 0 {
		lo, hi := w.cut(keep)
		if lo < hi {
			w.givenUp += hi - lo
			left = span{lo: lo, hi: hi, segment: w.span.segment}
		}
	}
	if w.observed != nil { // Only then is the clock worth reading.
		w.observe(clock())
	}
	w.closeSpan()
	w.setSpan(left, w.batchSize, w.spanStart)
	w.mu.Unlock()
	if !left.empty() {
		w.group.stealList.add(&w.stealEntry)
	}
}

// setSpan starts a span, after closeSpan has ended the last. The caller holds w.mu.
func (w *Worker) setSpan(s span, batchSize int, now time.Duration) {
	w.span = s
	w.spans++
	w.batchSize = batchSize
	w.spanStart = now
	w.ownItems = 0
	w.givenUp = 0
	w.batchWanted = false
	w.cursor.Store(int64(s.lo))
}
