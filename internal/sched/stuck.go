package sched

// A victim gives up the rest of its batch when its running item returns. But that item may be slow, or be waiting, and
// the rest may be so too. So a thief whose request goes unanswered takes the rest by itself.
//
// For that it must know how far the victim has got. An atomic write for each item would cost more than a cheap item, so
// the victim uses a plain one, and the thief pays for the order instead:
//
//	victim, after each item                  thief
//	write: I am at item i                    write: the alert
//	read: the alert; if it is off, run i     a barrier on all threads; read: where is the victim?
//
// If the victim has missed the alert, it read that before the barrier, and so the thief sees its write. So the victim
// starts no item beyond the one that the thief sees, before it has looked at what is left of its batch.
//
// Without this, 8 heavy items among tiny ones take 1.2 times as long.

import "github.com/allcores/allcores/internal/cpu"

// stuckTime is how long a thief waits for an answer. A batch is meant to take a small part of that.
const stuckTime = 5 * batchTime

// A request is a thief's for the rest of a victim's batch. The zero request is none.
type request struct {
	victim *Worker
	span   int // span is the victim's count of spans at the time.
}

// Reach is what a job does after each item of a batch, before it looks at the alert. next is the following item.
func (w *Worker) Reach(next int) {
	w.position = next
}

// beginBatch lets a thief know the batch. The atomic write keeps it from pairing this end with an earlier position.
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

// lastPosition is hidden from the race detector, which knows nothing of the barrier.
//
//go:norace
//go:noinline
func (w *Worker) lastPosition() int {
	return w.position
}

// offerOnceBarrierWorks calls for another thief. It has a goroutine of its own, since the first barrier of a process
// takes longer to prepare than many a loop lasts.
func (w *Worker) offerOnceBarrierWorks() {
	if cpu.EnableBarrier() {
		w.group.stealList.add(&w.stealEntry)
		w.group.maybeRecruit()
	}
}
