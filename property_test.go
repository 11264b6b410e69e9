package allcores_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/allcores/allcores"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the randomised tests")
	stress    = flag.Duration("stress", 0, "keep each randomised test going for this long")
)

// eachSeed runs a test over seeds and GOMAXPROCS values, and dumps all goroutines if one run hangs.
func eachSeed(t *testing.T, seeds int, test func(t *testing.T, r *rand.Rand)) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	runs := 0
	for _, procs := range []int{1, 2, 16} {
		runtime.GOMAXPROCS(procs)
		deadline := time.Now().Add(*stress / 3)
		for seed := *firstSeed; seed < *firstSeed+uint64(seeds) || time.Now().Before(deadline); seed++ {
			where := fmt.Sprintf("-seed %d with GOMAXPROCS %d", seed, procs)
			watchdog := time.AfterFunc(2*time.Minute, func() {
				debug.SetTraceback("all")
				panic("hang at " + where)
			})
			test(t, rand.New(rand.NewPCG(seed, 0)))
			watchdog.Stop()
			runs++
			if t.Failed() {
				t.Fatal("at", where)
			}
		}
	}
	t.Logf("%d runs", runs)
}

// pick returns one of its arguments. Repeating an argument makes it more likely.
func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// causeFault goes wrong in the named way, or with "" not at all.
func causeFault(fault string, cancel func()) error {
	switch fault {
	case "error":
		return errBoom
	case "panic":
		explode()
	case "exit":
		runtime.Goexit()
	case "cancel":
		cancel()
	}
	return nil
}

// TestRandomCalls nests one random call in another, and lets one item go wrong in a random way.
func TestRandomCalls(t *testing.T) {
	outerNames := slices.Sorted(maps.Keys(calls))
	innerNames := slices.Sorted(maps.Keys(callsExcept("Pool"))) // A nested pool would exceed the outer limit.
	eachSeed(t, 300, func(t *testing.T, r *rand.Rand) {
		outer := pick(r, outerNames...)
		inner := pick(r, innerNames...)
		n := 1 + r.IntN(pick(r, 3, 50, 3000))
		workers := 1 + r.IntN(pick(r, 2, 5, 40))
		fault := pick(r, "", "", "error", "panic", "exit", "cancel")
		culprit := r.IntN(n)
		nestEvery := pick(r, 3, 100, 1<<30)
		yieldEvery := pick(r, 2, 50, 1<<30)
		opts := []allcores.Option{
			pick(r, allcores.Workers(workers), allcores.Workers(workers), allcores.Adaptive(workers)),
			pick(r, nil, allcores.Queue(r.IntN(20))),
			pick(r, nil, nil, nil, allcores.LockThreads(), allcores.Observe(new(allcores.Stats))),
		}
		ctx, cancel := context.WithCancel(pick(r, t.Context(), context.Background()))
		defer cancel()

		var running gauge
		// These counts are not atomic, so that the race detector sees a callback that outlives its call.
		runs := make([]int, n)
		leaf := func(i int) error {
			defer running.enter()()
			if i%yieldEvery == 0 {
				runtime.Gosched()
			}
			if i != culprit {
				return nil
			}
			return causeFault(fault, cancel)
		}
		end := endOf(func() error {
			return calls[outer](ctx, n, func(ctx context.Context, i int) error {
				runs[i]++
				if i%nestEvery != 1 {
					return leaf(i)
				}
				return calls[inner](ctx, 1+i%7, func(context.Context, int) error { return leaf(i) })
			}, opts...)
		})

		complete := slices.Min(runs) == 1
		panicked, _ := end.panicked.(*allcores.PanicError)
		succeeded := end == ending{} && complete
		endsRightly := map[string]bool{
			"":       succeeded,
			"error":  errors.Is(end.err, errBoom),
			"panic":  panicked != nil && panicked.Value == any(errBoom),
			"exit":   end.exited,
			"cancel": errors.Is(end.err, context.Canceled) || succeeded,
		}
		if !endsRightly[fault] {
			t.Errorf("%s of %s with fault %q ended with %+v; complete: %v", outer, inner, fault, end, complete)
		}
		equal(t, "most runs of an item", slices.Max(runs), 1)
		equal(t, "still running", running.now.Load(), 0)
		if most := running.most.Load(); most > int64(workers) {
			t.Errorf("%s of %s ran %d at once with %d workers", outer, inner, most, workers)
		}
	})
}

// TestRandomPoolUse calls all of a pool's methods from several goroutines, and from its own tasks.
func TestRandomPoolUse(t *testing.T) {
	eachSeed(t, 150, func(t *testing.T, r *rand.Rand) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		ceiling := 1 + r.IntN(8)
		pool := allcores.NewPool(ctx, pick(r, allcores.Workers, allcores.Adaptive)(1+r.IntN(ceiling)),
			allcores.Queue(pick(r, 0, 1, 7, 600, 4096)), pick(r, nil, nil, nil, allcores.LockThreads()))
		fault := pick(r, "", "", "", "cancel", "panic")
		culprit := 1 + r.Int64N(300)
		var running gauge
		var accepted, started atomic.Int64
		type taskFunc = func(context.Context) error
		submit := func(ctx context.Context, method func(context.Context, taskFunc) error, task taskFunc) {
			err := method(ctx, task)
			if err == nil {
				accepted.Add(1)
			}
		}
		var task taskFunc
		task = func(ctx context.Context) error {
			number := started.Add(1)
			if number%31 == 0 {
				return allcores.For(ctx, 4, func(context.Context, int) error {
					running.enter()()
					return nil
				})
			}
			defer running.enter()()
			switch {
			case number == culprit && fault == "cancel":
				cancel()
			case number == culprit && fault == "panic":
				explode()
			case number%5 == 0:
				submit(ctx, pool.Go, task)
			case number%7 == 0:
				runtime.Gosched()
			}
			return nil
		}

		var submitters sync.WaitGroup
		for range 1 + r.IntN(8) {
			own := rand.New(rand.NewPCG(r.Uint64(), 0))
			submitters.Go(func() {
				for range own.IntN(pick(own, 10, 1000)) {
					switch own.IntN(40) {
					case 0:
						_ = pool.Resize(1 + own.IntN(ceiling)) // This fails once the pool has ended.
					case 1:
						pool.Counters()
					case 2, 3:
						submit(t.Context(), pool.TryGo, task)
					default:
						submit(t.Context(), pool.Go, task)
					}
				}
			})
		}
		if r.IntN(3) > 0 {
			submitters.Wait()
		}
		end := endOf(pool.Wait)
		atWait := started.Load()
		equal(t, "still running", running.now.Load(), 0)
		submitters.Wait()

		equal(t, "started after Wait", started.Load(), atWait)
		if end == (ending{}) || errors.Is(end.err, allcores.ErrClosed) {
			equal(t, "tasks run", atWait, accepted.Load())
			equal(t, "counted as done", int64(pool.Counters().Done), atWait)
		} else if fault == "" || atWait < culprit || atWait > accepted.Load() {
			t.Errorf("ended with %+v after %d of %d tasks", end, atWait, accepted.Load())
		}
		if most := running.most.Load(); most > int64(ceiling) {
			t.Errorf("%d ran at once with at most %d workers", most, ceiling)
		}
	})
}

// TestRandomBatchesRunEachItemOnce has thieves take the rest of batches, from victims that are slow or only seem so.
func TestRandomBatchesRunEachItemOnce(t *testing.T) {
	eachSeed(t, 30, func(t *testing.T, r *rand.Rand) {
		runs := make([]int, 1+r.IntN(100_000))
		slowEvery := 100 + r.IntN(5000)
		pause := time.Duration(r.IntN(60)) * time.Microsecond
		run := pick(r, allcores.For, runMap, runMapWith, runForChunks)
		var stats allcores.Stats
		must(t, run(t.Context(), len(runs), func(_ context.Context, i int) error {
			runs[i]++
			if i%slowEvery < 3 {
				for start := time.Now(); time.Since(start) < pause; {
					runtime.Gosched()
				}
			}
			return nil
		}, allcores.Workers(2+r.IntN(8)), allcores.Observe(&stats)))
		equal(t, "fewest runs of an item", slices.Min(runs), 1)
		equal(t, "most runs of an item", slices.Max(runs), 1)
		counted := 0
		for _, w := range stats.Workers {
			counted += w.Items
		}
		equal(t, "all are counted once", counted == len(runs) || counted == 1024, true)
	})
}
