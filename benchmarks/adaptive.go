package main

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/allcores/allcores"
)

// adaptiveRaces are sized so that the best fixed count takes about five seconds.
func adaptiveRaces() []race {
	wait := func(int) { time.Sleep(20 * time.Millisecond) }
	compute := func(int) { spin(stepsFor(time.Millisecond)) }
	mixed := func(int) {
		spin(stepsFor(time.Millisecond / 2))
		time.Sleep(10 * time.Millisecond)
	}
	var callers atomic.Int64
	// Past 32 callers, this service's throughput falls.
	service := func(int) {
		now := callers.Add(1)
		overload := max(1, float64(now)/32)
		time.Sleep(time.Duration(overload * overload * float64(10*time.Millisecond)))
		callers.Add(-1)
	}
	phases := func(i int) {
		if i < 2500*cpus {
			compute(i)
		} else {
			service(i)
		}
	}
	return []race{
		againstFixed("3,000 waits of 20 ms", 3000, wait, 0.2, 1000),
		againstFixed("CPU-bound", 5000*cpus, compute, 0.97, cpus),
		againstFixed("mixed", 10_000*cpus, mixed, 0.85, 32*cpus, 128*cpus),
		againstFixed("a service that slows down past 32 callers", 15_000, service, 0.85, 32),
		againstFixed("CPU-bound, then that service", 2500*cpus+8000, phases, 0.85, 32),
	}
}

// againstFixed races Adaptive against fixed numbers of workers, on a loop of n items.
func againstFixed(name string, n int, item func(int), target float64, fixed ...int) race {
	callback := func(_ context.Context, i int) error {
		item(i)
		return nil
	}
	loopWith := func(opt allcores.Option) func() {
		return func() { check(allcores.For(ctx, n, callback, opt)) }
	}
	all := []contender{{name: "Adaptive(1000)", run: loopWith(allcores.Adaptive(1000))}}
	for _, workers := range fixed {
		all = append(all, contender{
			name:   fmt.Sprintf("Workers(%d)", workers),
			run:    loopWith(allcores.Workers(workers)),
			target: target,
		})
	}
	return race{
		name: "adaptive/" + name,
		unit: "run", units: 1, rounds: 3,
		contenders: func() []contender { return all },
	}
}
