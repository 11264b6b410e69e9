package sched

// A victim gives up the rest of its batch when its running item returns. But that item may be slow or blocked, and the
// rest of the batch may be slow too. So a thief whose request goes unanswered takes the rest by itself.
//
// For that it must know how far the victim has got. An atomic write for each item would cost more than a cheap item, so
// the victim uses a plain one, and the thief orders the two sides with a memory barrier on all threads:
//
//	victim, after each item                  thief
//	write: I am at item i                    write: the alert
//	read: the alert; if it is off, run i     a barrier on all threads; read: where is the victim?
//
// If the victim has missed the alert, then it read the alert before the barrier, and so the thief sees the position
// that it wrote just before. The victim may run the item at that position. It sees the alert before it starts another,
// and then checks how much of its batch is left.
//
// Without this, 8 heavy items among tiny ones take 1.2 times as long.

import "github.com/allcores/allcores/internal/cpu"

// stuckTime is how long a thief waits for an answer. A batch is meant to take a small part of that.
const stuckTime = 5 * batchTime

// A request records that a thief has asked for the rest of a victim's batch. The zero request means that it has not.
type request struct {
	victim *Worker
	span   int // span is the victim's count of spans at the time.
}

// Reach records that the worker has got as far as the item next. A job calls it after each item of a batch, before it
// looks at the alert.
func (w *Worker) Reach(next int) {
	w.position = next
}

// beginBatch publishes the bounds of a batch to thieves. The atomic write comes last, so that a thief cannot pair this
// batch's end with a position in an earlier batch.
func (w *Worker) beginBatch(lo, hi int) {
	if hi-lo > 1 {
		w.position = lo
		w.batchEnd.Store(int64(hi))
	}
}

// endBatch keeps a thief from waiting for a worker that is only looking for work itself.
func (w *Worker) endBatch() {
	if w.batchEnd.Load() != 0 {
		w.batchEnd.Store(0)
	}
}

// takeIfStuck returns the rest of the victim's batch, unless the victim answers in time.
func (r request) takeIfStuck() span {
	w := r.victim
	if w == nil || !cpu.HasBarrier {
		return span{}
	}
	hasAnswered := spinUntil(stuckTime, func() bool { return w.batchEnd.Load() == 0 || !w.Alerted() })
	if hasAnswered {
		return span{}
	}
	if !cpu.Barrier() {
		go w.offerOnceBarrierWorks()
		return span{}
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	if w.spans != r.span {
		return span{}
	}
	hi := int(w.batchEnd.Load())
	rest := span{lo: w.lastPosition() + 1, hi: hi}
	if rest.empty() {
		return span{}
	}
	w.batchEnd.Store(int64(rest.lo))
	w.givenUp += rest.hi - rest.lo
	return rest
}

// lastPosition reads the victim's position. It is hidden from the race detector, which knows nothing of the barrier.
//
//go:norace
//go:noinline
func (w *Worker) lastPosition() int {
	return w.position
}

// offerOnceBarrierWorks enables the barrier, and then recruits another thief for w. It runs on a goroutine of its own,
// since enabling the barrier takes longer than many loops last.
func (w *Worker) offerOnceBarrierWorks() {
	if cpu.EnableBarrier() {
		w.group.stealList.add(&w.stealEntry)
		w.group.maybeRecruit()
	}
}
