package sched

import (
	"runtime"
	"time"
)

const (
	maxBatch  = 256
	batchTime = 4 * time.Microsecond  // makes the atomic write that claims a batch cost under 1%
	spanTime  = 64 * time.Microsecond // keeps 128 CPUs from queueing for the source
	staleSpan = 8 * spanTime          // a span this old holds slower items than its owner expected
	spanCost  = 250 * time.Nanosecond // of taking a span or starting a loop, which is not the items' doing
	// clockCost stands in for a time that was too short for the clock to show.
	clockCost = 50 * time.Nanosecond
)

// A span is a range of items that one worker holds. It takes batches from the front, and so may others.
type span struct {
	lo, hi int
	block  block // holds the items of a queue; nil in a loop
}

// Next returns the worker's next batch. An empty one means that the job must return, and not use w again.
func (w *Worker) Next() (lo, hi int) {
	if w.items < w.span.hi-w.span.lo && !w.Alerted() && (w.watched == nil || w.watched.Err() == nil) {
		if lo, hi = w.cut(w.batch); lo < hi {
			w.items += hi - lo
			return lo, hi
		}
	}
	return w.refill()
}

// cut takes up to n items from the front of the span.
func (w *Worker) cut(n int) (lo, hi int) {
	hi = int(w.cursor.Add(int64(n)))
	return hi - n, min(hi, w.span.hi)
}

func (w *Worker) uncut() int { return max(0, w.span.hi-int(w.cursor.Load())) }

// Alerted is the one check that a job makes after each item of a batch. If it is true, the job calls After.
func (w *Worker) Alerted() bool { return w.alert.Load() }

// After takes the part of a batch that has not run and the error of the item before it, and returns what to run
// next, as Next does.
func (w *Worker) After(lo, hi int, err error) (int, int) {
	if err != nil {
		w.Fail(lo-1, err)
	}
	if lo < hi && (!w.Alerted() || !w.abandon(lo, hi)) {
		return lo, hi
	}
	return w.Next()
}

// abandon gives up the rest of the batch if the crew has stopped or an idle worker wants it.
func (w *Worker) abandon(lo, hi int) bool {
	c := w.crew
	w.mu.Lock()
	stopped, wanted := c.stopped.Load(), w.wanted
	if stopped || wanted {
		w.lost += hi - lo
	}
	if wanted { // so the span is used up, and the rest of the batch can become the next
		w.bank()
		w.load(span{lo: lo, hi: hi}, 1, clock())
	}
	w.mu.Unlock()
	if wanted {
		c.spans.post(&w.sharing)
		c.offer()
	}
	return stopped || wanted
}

func (w *Worker) refill() (lo, hi int) {
	c := w.crew
	for {
		if w.fresh {
			w.fresh = false
			if c.config.Adaptive != nil {
				c.config.Adaptive.wake()
			}
		}
		if w.Alerted() {
			w.alert.Store(false) // before looking at its causes, so that a later one raises it again
		}
		switch {
		case c.cancelled():
			w.unload(0)
		case c.own.free.Load() < 0:
			w.unload(w.uncut())
		default:
			if w.uncut() > 0 {
				if lo, hi = w.cut(w.batch); lo < hi {
					w.items += hi - lo
					return lo, hi
				}
			}
			if w.isCaller && c.finishAlone() {
				return 0, 0
			}
			if lo, hi = w.findWork(); lo < hi {
				return lo, hi
			}
			w.unload(0)
		}
		if !c.rest(w) {
			return 0, 0
		}
	}
}

// findWork replaces the used-up span, and returns the first batch of the new one.
func (w *Worker) findWork() (lo, hi int) {
	c := w.crew
	if runtime.GOARCH == "wasm" { // it has one thread and no preemption, so timers run only if a worker lets them
		runtime.Gosched()
	}
	w.chase.judge(w.items)
	chasing := c.endless && w.items > 1 && w.items < w.appetite/8
	if !chasing && !c.hasWork() {
		return 0, 0
	}
	now := clock()
	batch := w.pace(now)
	if chasing {
		now = w.letWritersAhead(now)
	}
	var next span
	if c.endless { // the source may never run dry, so a span behind a blocked item cannot wait for that
		c.spans.visit(func(owner *Worker) bool { return owner.yieldIfStuck(&next) })
	}
	if next.lo >= next.hi {
		next = c.source.claim(w, w.appetite)
	}
	for next.lo >= next.hi {
		if !c.spans.visit(func(owner *Worker) bool { return owner != w && owner.yield(&next, &batch, now) }) {
			return 0, 0
		}
	}
	return w.begin(next, batch, now)
}

// begin loads a span, tells the others what they can have, and returns the first batch.
func (w *Worker) begin(next span, batch int, now time.Duration) (lo, hi int) {
	c := w.crew
	w.mu.Lock()
	w.observe(now)
	w.bank()
	w.load(next, batch, now)
	lo, hi = w.cut(batch)
	w.items = hi - lo
	w.mu.Unlock()
	if next.hi-next.lo > 1 {
		c.spans.post(&w.sharing)
	}
	if batch > 1 {
		c.watch()
	}
	c.offer()
	return lo, hi
}

// pace sizes the next span by how long the last one took, and returns the size of its batches.
func (w *Worker) pace(now time.Duration) (batch int) {
	items := time.Duration(w.items)
	if items == 0 {
		return w.batch
	}
	took := max(now-w.since-spanCost, clockCost)
	w.appetite = int(max(1, min(items*spanTime/took, 1<<16)))
	return int(max(1, min(items*batchTime/took, time.Duration(w.crew.maxBatch))))
}

// yield gives half of what is left of w's span to an idle worker, and reports whether that was anything.
func (w *Worker) yield(to *span, batch *int, now time.Duration) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.split(to) {
		*batch = w.batch
		if now-w.since > staleSpan {
			*batch = 1
		}
		return true
	}
	if w.batch > 1 && w.taken() > 0 {
		w.wanted = true
		w.alert.Store(true)
	}
	return false
}

// yieldIfStuck is yield for a worker that has not moved since the last visit. It reports whether w may have more.
func (w *Worker) yieldIfStuck(to *span) bool {
	w.mu.Lock()
	if w.cursor.Load() == w.lastSeen {
		w.split(to)
	}
	w.lastSeen = w.cursor.Load()
	w.mu.Unlock()
	return w.catchUp()
}

// catchUp reports w's finished items to the source, and returns whether w has items that it has not started.
func (w *Worker) catchUp() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer w.report() // last, since a worker that leaves the board must owe no report
	return w.uncut() > 0
}

func (w *Worker) split(to *span) bool {
	defer w.report()
	if w.uncut() == 0 {
		return false
	}
	lo, hi := w.cut((w.uncut() + 1) / 2)
	if lo >= hi {
		return false
	}
	w.lost += hi - lo
	*to = span{lo, hi, w.span.block}
	return true
}

// unload closes the books before a rest. Up to keep items stay in the span, where others can take them.
func (w *Worker) unload(keep int) {
	w.mu.Lock()
	var left span
	if keep > 0 {
		if lo, hi := w.cut(keep); lo < hi {
			w.lost += hi - lo
			left = span{lo, hi, w.span.block}
		}
	}
	if w.observed != nil {
		w.observe(clock())
	}
	w.bank()
	w.load(left, w.batch, w.since)
	w.mu.Unlock()
	if left.lo < left.hi {
		w.crew.spans.post(&w.sharing)
	}
}

// The methods below need w.mu.

func (w *Worker) load(s span, batch int, now time.Duration) {
	w.span, w.batch, w.since, w.items, w.lost, w.wanted = s, batch, now, 0, 0, false
	w.cursor.Store(int64(s.lo))
}

// taken counts the items that the worker itself has cut from the span.
func (w *Worker) taken() int { return min(int(w.cursor.Load()), w.span.hi) - w.span.lo - w.lost }

// bank counts all that was taken as finished. A load must follow.
func (w *Worker) bank() {
	w.banked += w.taken()
	w.reportUpTo(w.banked)
}

func (w *Worker) report() { w.reportUpTo(w.finished(w.taken())) }

// finished counts the worker's finished items, which leaves out the batch in hand.
func (w *Worker) finished(taken int) int { return w.banked + max(0, taken-w.batch) }

func (w *Worker) reportUpTo(finished int) {
	if finished > w.reported {
		w.crew.source.finished(finished - w.reported)
		w.reported = finished
	}
}
