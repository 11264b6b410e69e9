package main

import (
	"context"
	"runtime"
	"sync"
	"time"
)

var (
	ctx  = context.Background()
	cpus = runtime.GOMAXPROCS(0)
)

// tiny takes about 2 ns. It is a variable so that no contender gets it inlined.
var tiny = func(_ context.Context, x uint64) (uint64, error) {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31, nil
}

// spin does steps that depend on each other.
//
//go:noinline
func spin(steps int) uint64 {
	x := uint64(steps)
	for range steps {
		x = x*6364136223846793005 + 1442695040888963407
	}
	return x
}

// stepTime is how many nanoseconds one step of spin takes.
var stepTime = sync.OnceValue(func() float64 {
	const steps = 50_000_000
	start := time.Now()
	spin(steps)
	return float64(time.Since(start)) / steps
})

// stepsFor returns how many steps take this long. Contenders then do equal work, however the machine drifts.
func stepsFor(d time.Duration) int { return int(float64(d) / stepTime()) }

// spinFor returns a callback that computes for this long.
func spinFor(d time.Duration) mapFunc {
	steps := stepsFor(d)
	return func(context.Context, uint64) (uint64, error) { return spin(steps), nil }
}

func numbers(n int) []uint64 {
	in := make([]uint64, n)
	for i := range in {
		in[i] = uint64(i)
	}
	return in
}

// handSplit runs one goroutine for each CPU, over equal ranges.
func handSplit(n int, f func(lo, hi int)) {
	var wg sync.WaitGroup
	for w := range cpus {
		wg.Add(1)
		go func() { //nolint:modernize // wg.Go would cost the peer a second closure
			defer wg.Done()
			f(n*w/cpus, n*(w+1)/cpus)
		}()
	}
	wg.Wait()
}
