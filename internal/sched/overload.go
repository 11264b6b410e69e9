package sched

// A service that has too many callers often refuses them at once. One surplus worker can then fail thousands of items
// before Adaptive takes its next sample. So a worker whose items fail several times in a row is removed at once,
// without waiting for a sample.
//
// Items also fail for reasons of their own. A streak counts only if it is too long to be chance at the rate of those
// failures, and not at all if it goes on with a single worker.

import "math"

const (
	shortestStreak = 3
	streakChance   = 0.001 // A streak counts if ordinary failures give one as long at most this often.
	commonChance   = 0.1   // A streak that is more likely than this is no sign of overload at all.
	assumedSuccess = 10    // This many successes are assumed, so that the first few items do not decide the rate.
)

// A streak is the latest failures of one worker that had no success between them.
type streak struct {
	length   int
	lastItem int // lastItem is how many items the worker had run at its last failure.
}

// failureCounts count the failed items of one group. Adaptive.mu guards them.
type failureCounts struct {
	all      int
	ordinary int // ordinary counts the failures after which their worker has succeeded again.
	// inOutage is true from when a single worker keeps failing until an item succeeds.
	inOutage bool
	// excused counts the failures that are treated as throughput. In an outage all are, since there are no successes to
	// measure. During the first large steps the common ones are, since the number of successes among a few items is
	// mostly chance.
	excused   int
	successes int // successes counts the items that had succeeded at the last sample.
}

// throughput returns how many of the finished items count as throughput.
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

// noteFailure tells Adaptive of an item that has failed without stopping the group. It does nothing in a call without
// Adaptive.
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
	if a.controller.IsSearching() && a.failures.chanceOf(w.streak.length) > commonChance {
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
