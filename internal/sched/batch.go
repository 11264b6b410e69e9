package sched

// This file is what a job sees of the scheduler. A job asks Next for a batch and runs its items in a plain loop. After
// each item it reads one flag, the worker's alert, which stands for all that is rare: the group has stopped, the limit
// has shrunk, or a thief wants the rest of the batch.
//
// An atomic write for each item would share work perfectly, but costs many times as much as a cheap item. With
// batches, there is one atomic write for a few microseconds of work.

// Next returns the worker's next batch, from lo up to but not including hi. An empty batch means that the job must
// return, and must not use w again.
func (w *Worker) Next() (lo, hi int) {
	if w.gated {
		return w.nextWithPermit()
	}
	// The first test spares the atomic write when the worker itself has used up the span.
	if w.ownItems < w.span.hi-w.span.lo && !w.Alerted() && (w.watched == nil || w.watched.Err() == nil) {
		lo, hi = w.cutBatch()
		if lo < hi {
			return lo, hi
		}
	}
	return w.nextSlow()
}

// Alerted is the one check that a job makes after each item of a batch. If it is true, the job calls Continue.
func (w *Worker) Alerted() bool {
	return w.alert.Load()
}

// Continue is Next for a job that may have left its batch early. It takes the part of the batch that has not run, and
// the error of the item just before that part.
func (w *Worker) Continue(lo, hi int, err error) (nextLo, nextHi int) {
	w.Reach(lo)
	if err != nil {
		w.Fail(lo-1, err)
	}
	if lo >= hi {
		return w.Next()
	}
	if !w.Alerted() {
		// The job left the batch only to report an error, and the call keeps going.
		return lo, hi
	}
	gaveUp := w.maybeGiveUpBatch(lo, hi)
	if gaveUp {
		return w.Next()
	}
	// The alert has a cause that can wait until the batch ends.
	return lo, hi
}

// maybeGiveUpBatch gives up the rest of the batch if the group has stopped or a thief wants it, and reports whether
// it did.
func (w *Worker) maybeGiveUpBatch(lo, hi int) bool {
	g := w.group
	w.mu.Lock()
	stopped := g.stopped.Load()
	wanted := w.batchWanted
	if stopped || wanted {
		if end := int(w.batchEnd.Swap(0)); end != 0 {
			hi = end // A thief may have taken the last items.
		}
		w.givenUp += hi - lo
	}
	if wanted {
		// A thief asks only when the span is used up, so the rest of the batch can become the next span. Its items
		// are cut one at a time, since they may be slow.
		w.closeSpan()
		w.setSpan(span{lo: lo, hi: hi}, 1, clock())
	}
	w.mu.Unlock()
	if wanted {
		g.stealList.add(&w.stealEntry)
		g.maybeRecruit()
	}
	return stopped || wanted
}

// nextSlow is Next when the span is used up or something needs attention. It looks for more work, and goes idle if
// there is none.
func (w *Worker) nextSlow() (lo, hi int) {
	g := w.group
	w.endBatch()
	for {
		if w.justActivated {
			w.justActivated = false
			if g.config.Adaptive != nil {
				g.config.Adaptive.resume()
			}
		}
		if w.Alerted() {
			// The alert is cleared before its causes are looked at, so that a later cause raises it again.
			w.alert.Store(false)
		}

		switch {
		case g.hasStopped() && !g.runsAll:
			w.leaveSpan(0)
		case g.ownLimit.free.Load() < 0:
			// The limit has shrunk, so this worker must go idle and leave its items to the others.
			w.leaveSpan(w.uncut())
		default:
			if w.uncut() > 0 {
				// The alert needed nothing from this worker, or it has come back to the items that it left.
				lo, hi = w.cutBatch()
				if lo < hi {
					g.maybeRecruit() // A worker that has come back continues the chain.
					return lo, hi
				}
			}
			if w.isCaller {
				finished := g.finishAlone()
				if finished {
					return 0, 0
				}
			}
			lo, hi = w.nextSpan()
			if lo < hi {
				return lo, hi
			}
			w.leaveSpan(0)
		}

		recruited := g.goIdle(w)
		if !recruited {
			return 0, 0
		}
	}
}
