package sched

// A service that has too many callers often refuses them at once. One surplus worker can then fail thousands of items
// before Adaptive takes its next sample. So a worker whose items fail several times in a row is taken away there and
// then.
//
// Items also fail for reasons of their own. A streak counts only if it is too long to be chance at the rate of those
// failures, and not at all if it goes on with a single worker.

import "math"

const (
	shortestStreak = 3
	streakChance   = 0.001 // A streak counts if ordinary failures give one as long at most this often.
	likely         = 0.1   // A streak that is more common than this says nothing at all.
	assumedSuccess = 10    // So many successes are assumed, lest the first few items decide the rate.
)

// A streak is the latest failures of one worker that had no success between them.
type streak struct {
	length   int
	lastItem int // lastItem is how many items the worker had run at its last failure.
}

// failureCounts are those of one group. Adaptive.mu guards them.
type failureCounts struct {
	all      int
	ordinary int // ordinary counts the failures after which their worker has succeeded again.
	// inOutage is true from when a single worker keeps failing until an item succeeds.
	inOutage bool
	// excused counts the failures that count as throughput: in an outage, when there is nothing else to go by, and in
	// the first large steps if they are likely, since the successes among a few items are mostly chance.
	excused   int
	successes int // successes is from the last sample.
}

// throughput returns how many of the finished items count.
func (f *failureCounts) throughput(finished int) int {
	// A failure is counted a moment before its item is, so the difference may dip.
	if successes := finished - f.all; successes > f.successes {
		f.successes = successes
		f.inOutage = false
	}
	return f.successes + f.excused
}

// chanceOf returns how likely ordinary failures are to give a streak of some length.
func (f *failureCounts) chanceOf(length int) float64 {
	rate := float64(f.ordinary) / float64(f.ordinary+f.successes+assumedSuccess)
	return math.Pow(rate, float64(length))
}

// isOverload reports whether a streak is too long to be chance.
func (f *failureCounts) isOverload(length int) bool {
	return length >= shortestStreak && f.chanceOf(length) <= streakChance
}

// noteFailure tells Adaptive, if the call has that, of an item that has failed without stopping the group.
func (w *Worker) noteFailure() {
	a := w.group.config.Adaptive
	if a == nil {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.failures.all++
	if a.failures.inOutage {
		a.failures.excused++
		return
	}

	item := w.finishedBefore + w.ownItems
	if item > w.streak.lastItem+1 {
		a.failures.ordinary += w.streak.length
		w.streak.length = 0
	}
	if a.controller.IsSearching() && a.failures.chanceOf(w.streak.length) > likely {
		a.failures.excused++
	}
	w.streak.length++
	w.streak.lastItem = item
	if !a.failures.isOverload(w.streak.length) {
		return
	}

	w.streak.length = 0
	sample := a.sample()
	if sample.Active > 1 {
		a.controller = a.controller.Overloaded(sample)
	} else {
		a.failures.inOutage = true
		a.controller = a.controller.NotOverloaded(sample)
	}
	a.resizeLimit()
}
