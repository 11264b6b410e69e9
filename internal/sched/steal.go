package sched

// A worker that finds the source empty becomes a thief, and takes half of the uncut items of a victim on the steal
// list. It cuts them from the front with the same atomic add as the victim uses. So the two can never get the same
// item, and the victim needs neither a lock nor to be running.
//
// In this file, w is the victim, and the thief's goroutine runs the code.

import "time"

// staleSpan is the age beyond which a span evidently holds slower items than its owner expected.
const staleSpan = 8 * spanTime

// steal moves half of w's uncut items to loot, sets the size of batch that suits them, and reports whether there
// were any. If not, it may ask for the rest of w's batch.
func (w *Worker) steal(loot *span, batchSize *int, asked *request, now time.Duration) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	stolen := w.cutHalf(loot)
	w.report()
	if stolen {
		*batchSize = w.batchSize
		if now-w.spanStart > staleSpan {
			// The victim's batches were sized for cheap items, and these have turned out slow.
			*batchSize = 1
		}
		return true
	}
	if w.batchSize > 1 && w.taken() > 0 {
		// All that is left is the running batch. The victim will make a span of its rest when the item returns.
		w.batchWanted = true
		w.alert.Store(true)
		*asked = request{victim: w, span: w.spans}
	}
	return false
}

// stealIfStuck moves half of w's uncut items to loot if w has not moved since the last call. It reports whether w
// has uncut items left.
func (w *Worker) stealIfStuck(loot *span) bool {
	w.mu.Lock()
	if w.cursor.Load() == w.seenCursor {
		w.cutHalf(loot)
		w.report()
	}
	w.seenCursor = w.cursor.Load()
	w.mu.Unlock()
	return w.reportAndCheckUncut()
}

// cutHalf moves half of w's uncut items to loot, rounded up, and reports whether there were any. The caller holds
// w.mu.
func (w *Worker) cutHalf(loot *span) bool {
	if w.uncut() == 0 {
		return false
	}
	lo, hi := w.cut((w.uncut() + 1) / 2)
	if lo >= hi {
		// The victim cut the last items in the meantime.
		return false
	}
	w.givenUp += hi - lo
	*loot = span{lo: lo, hi: hi, segment: w.span.segment}
	return true
}
