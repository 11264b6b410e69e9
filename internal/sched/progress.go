package sched

// A pool's bound, its counters, Adaptive and Observe all need to know how many items have finished. A shared counter
// would cost more than a cheap item. So nothing is counted for each item, and the number is worked out from a
// worker's cursor when somebody needs it: all that the worker has cut has finished, except for its current batch.

// reportAndCheckUncut reports the worker's finished items to the source, and returns whether it has uncut ones. Any
// goroutine may call it.
func (w *Worker) reportAndCheckUncut() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	// The report comes last. Without uncut items the worker leaves the steal list, and nobody will ask it again.
	hasUncut := w.uncut() > 0
	w.report()
	return hasUncut
}

// The caller of each method below holds w.mu.

// taken counts the items of the span that the worker has run or has in its current batch.
func (w *Worker) taken() int {
	return min(int(w.cursor.Load()), w.span.hi) - w.span.lo - w.givenUp
}

// finished counts the items that the worker is sure to have finished, given the result of taken.
func (w *Worker) finished(taken int) int {
	return w.finishedBefore + max(0, taken-w.batchSize)
}

// closeSpan counts all that the worker has taken as finished. setSpan must follow.
func (w *Worker) closeSpan() {
	w.finishedBefore += w.taken()
	w.reportUpTo(w.finishedBefore)
}

// report tells the source of the items that have finished since the last report.
func (w *Worker) report() {
	w.reportUpTo(w.finished(w.taken()))
}

func (w *Worker) reportUpTo(finished int) {
	if finished > w.reported {
		w.group.source.itemsFinished(finished - w.reported)
		w.reported = finished
	}
}
