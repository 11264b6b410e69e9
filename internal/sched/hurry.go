package sched

import "runtime"

// hurry gets the goroutine that was just started onto another CPU sooner.
//
// Go puts a new goroutine in its thread's "run next" place, on the guess that the goroutine which started it will
// soon block. Other threads leave it there for a while. A loop's worker does not block, so it starts a second, empty
// goroutine. That pushes the first into the ordinary run queue, where an idle thread takes it at once.
//
// Without it, a loop after serial work takes 1.5 times as long for 50 items of 1 µs, and 1.2 times for 500.
func (g *group) hurry() {
	// With all CPUs in use, there is no idle thread.
	if int(g.active.Load()) < runtime.GOMAXPROCS(0) {
		go func() {}()
	}
}
