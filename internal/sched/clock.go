package sched

import "time"

// clockCost is about how long one reading of the clock takes.
const clockCost = 50 * time.Nanosecond

var epoch = time.Now()

// clock returns the time since the program started. It reads only the monotonic clock, at half the cost of time.Now.
//
// Inside testing/synctest the clock is a fake. It is far in the past, and stands still while any goroutine runs.
func clock() time.Duration {
	return time.Since(epoch)
}

// spinUntil keeps the CPU busy until ready returns true, or for about as long as the timeout. It reports whether
// ready did. It counts readings of the clock and ignores their values, since a fake clock would never advance.
func spinUntil(timeout time.Duration, ready func() bool) bool {
	for range timeout / clockCost {
		if ready() {
			return true
		}
		clock()
	}
	return false
}
