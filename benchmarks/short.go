package main

// These races show what a loop costs to start and to end. That depends on what came before it: another loop leaves
// the threads awake, and serial work lets them fall asleep.

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/allcores/allcores"
)

func shortLoopRaces() []race {
	const calls = 300
	var races []race
	for _, items := range []int{50, 500} {
		races = append(races, race{
			name: fmt.Sprintf("short/%d items of 1µs, back to back", items),
			unit: "call", units: calls, rounds: 11,
			contenders: func() []contender {
				return mappers(numbers(items), spinFor(time.Microsecond), calls, mapTargets{})
			},
		}, race{
			name: fmt.Sprintf("short/%d items of 1µs, after serial work", items),
			unit: "call", units: calls, rounds: 11,
			contenders: func() []contender { return afterSerialWork(numbers(items), calls) },
		})
	}
	const innerLoops = 50_000
	return append(races, race{
		name: "short/nested loops of 10 tiny items",
		unit: "call", units: innerLoops, rounds: 11,
		contenders: func() []contender { return nestedMappers(innerLoops, numbers(10)) },
	}, race{
		name: "short/200 tiny items in each of 16 busy handlers",
		unit: "call", units: handlers * requests, rounds: 11,
		contenders: busyHandlers,
	})
}

const handlers, requests = 16, 10_000

// busyHandlers keep all CPUs busy, so that their time is also their CPU time.
func busyHandlers() []contender {
	in := numbers(200)
	serving := func(handle func() []uint64) func() {
		return func() {
			var wg sync.WaitGroup
			for range handlers {
				wg.Go(repeat(requests, func() { runtime.KeepAlive(handle()) }))
			}
			wg.Wait()
		}
	}
	return []contender{
		{name: "allcores", run: serving(func() []uint64 { return must(allcores.Map(ctx, in, tiny)) })},
		{name: "plain loop", target: 0.8, run: serving(func() []uint64 {
			out := make([]uint64, len(in))
			for i, x := range in {
				out[i] = must(tiny(ctx, x))
			}
			return out
		})},
	}
}

// afterSerialWork times loops that each follow a stretch of serial work, which is not counted.
func afterSerialWork(in []uint64, calls int) []contender {
	serialSteps := stepsFor(200 * time.Microsecond)
	all := mappers(in, spinFor(time.Microsecond), 1, mapTargets{})
	for i := range all {
		oneLoop := all[i].run
		all[i].selfTimed = func() time.Duration {
			var total time.Duration
			for range calls {
				spin(serialSteps)
				start := time.Now()
				oneLoop()
				total += time.Since(start)
			}
			return total
		}
	}
	return all
}

// nestedMappers run a short inner loop for each item of an outer one, which keeps all CPUs busy.
func nestedMappers(innerLoops int, in []uint64) []contender {
	withInner := func(inner func(ctx context.Context, i int) error) func() {
		return func() { check(allcores.For(ctx, innerLoops, inner)) }
	}
	return []contender{
		{name: "allcores", run: withInner(func(ctx context.Context, _ int) error {
			_, err := allcores.Map(ctx, in, tiny)
			return err
		})},
		{name: "a plain inner loop", run: withInner(func(ctx context.Context, _ int) error {
			out := make([]uint64, len(in))
			for i, x := range in {
				out[i] = must(tiny(ctx, x))
			}
			return nil
		})},
	}
}
