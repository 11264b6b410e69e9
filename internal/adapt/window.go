package adapt

// One sample says little, so the controller judges a window of them. Counts in a sample are running totals, and a
// window needs to keep only its first and its last.

import (
	"math"
	"time"
)

// firstStall is how long a window must go without a finished item to count as stalled.
const firstStall = 100 * time.Millisecond

// A window is a stretch of samples over which throughput is measured.
type window struct {
	first, last Sample
	shed        int // shed counts the workers that were taken away because their items failed.
	samples     int
	isInGap     bool          // isInGap is true if no item has finished between the last two samples.
	occupancy   float64       // occupancy sums, over the samples, the share of the workers that were active.
	nextStall   time.Duration // nextStall is the age at which a window that has stalled counts as stalled again.
}

func openWindow(s Sample) window {
	return window{first: s, last: s}
}

// extend returns the window with one more sample, which was taken under a limit of so many workers.
func (w window) extend(s Sample, workers int) window {
	w.isInGap = s.Finished == w.last.Finished
	w.last = s
	w.samples++
	w.occupancy += float64(s.Active) / float64(workers)
	return w
}

func (w window) age() time.Duration { return w.last.At - w.first.At }
func (w window) finished() int      { return w.last.Finished - w.first.Finished }

// rate returns the finished items per second.
func (w window) rate() float64 {
	return float64(w.finished()) / w.age().Seconds()
}

// saturated reports whether there was work for most of the workers.
func (w window) saturated() bool {
	return w.occupancy >= 0.75*float64(w.samples)
}

// cpuShare returns the part of the CPU capacity that the work used.
func (w window) cpuShare() float64 {
	return float64(w.last.CPUTime-w.first.CPUTime) / float64(w.age()) / w.last.Capacity
}

// stalled reports whether the workers have been waiting, and not computing, for long and without a result.
func (w window) stalled() bool {
	if w.finished() != 0 || w.age() < max(firstStall, w.nextStall) {
		return false
	}
	return w.saturated() && w.cpuShare() < fullCPU/2
}

// wasBurst reports whether the workers have run quick items until each met a slow one. The rate of such a burst is a
// matter of chance. It shows only that all workers are waiting now.
func (w window) wasBurst(workers int) bool {
	const longestBurst = 10 * time.Millisecond
	return w.isInGap && w.age() < longestBurst && w.finished() >= 2*workers
}

// fallsShortOf reports whether the work is already too far behind a rate for that to be chance. Items may finish
// in bunches of up to bunch.
func (w window) fallsShortOf(rate float64, bunch int) bool {
	if w.age() < 10*time.Millisecond || !w.saturated() {
		return false
	}
	expected := rate * w.age().Seconds()
	// This allows for an error of 5% in the rate, two standard deviations of a random count, and one late bunch.
	least := 0.95*expected - 2*math.Sqrt(expected) - float64(bunch)
	return float64(w.finished()) < least
}

func seconds(s float64) time.Duration {
	return time.Duration(s * float64(time.Second))
}
