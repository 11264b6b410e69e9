package allcores_test

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/allcores/allcores"
)

func TestEveryItemRunsOnce(t *testing.T) {
	limits := []allcores.Option{nil, allcores.Workers(1), allcores.Workers(7), allcores.Adaptive(50)}
	forEach(t, taskCalls, func(t *testing.T, run call) {
		for _, n := range []int{0, 1, 2, 100, 1023, 1025, 50_000} {
			for _, workers := range limits {
				runs := make([]int, n)
				must(t, run(t.Context(), n, func(_ context.Context, i int) error {
					runs[i]++
					return nil
				}, workers))
				for i, count := range runs {
					if count != 1 {
						t.Fatalf("item %d of %d ran %d times", i, n, count)
					}
				}
			}
		}
	})
}

func TestWorkersAreAllUsedAndNeverExceeded(t *testing.T) {
	inBubble(t, calls, func(t *testing.T, run call) {
		var running gauge
		start := time.Now()
		must(t, run(t.Context(), 100, running.sleepASecond, allcores.Workers(10)))
		equal(t, "most at once", running.most.Load(), 10)
		equal(t, "time", time.Since(start), 10*time.Second)
	})
}

func TestItemsThatWaitForEachOtherFinish(t *testing.T) {
	forEach(t, calls, func(t *testing.T, run call) {
		for _, n := range []int{2, 3, 64, 1000} {
			meet := meeting(n)
			must(t, run(t.Context(), n, func(context.Context, int) error {
				meet()
				return nil
			}, allcores.Workers(n)))
		}
	})
}

// An ordered stream cancels only later items, which TestAStreamFailsAsAPlainLoopWould covers.
func TestFirstErrorCancelsAndIsReturned(t *testing.T) {
	inBubble(t, callsExcept("Stream"), func(t *testing.T, run call) {
		var running gauge
		err := run(t.Context(), 1000, func(ctx context.Context, i int) error {
			defer running.enter()()
			if i == 2 {
				time.Sleep(time.Second)
				return errBoom
			}
			<-ctx.Done()
			is(t, context.Cause(ctx), errBoom)
			time.Sleep(time.Second)
			return ctx.Err()
		}, allcores.Workers(4))
		is(t, err, errBoom)
		item, ok := errors.AsType[*allcores.ItemError](err)
		if !ok || item.Index != 2 || errors.Is(err, context.Canceled) {
			t.Errorf("got %v, want only item 2's error", err)
		}
		equal(t, "started", running.entered.Load(), 4)
		equal(t, "still running", running.now.Load(), 0)
	})
}

func TestKeepGoingReportsAllErrors(t *testing.T) {
	forEach(t, calls, func(t *testing.T, run call) {
		var running gauge
		err := run(t.Context(), 1000, func(ctx context.Context, i int) error {
			defer running.enter()()
			if i%10 == 0 {
				return errBoom
			}
			return ctx.Err()
		}, allcores.KeepGoing(), allcores.Workers(4))
		equal(t, "started", running.entered.Load(), 1000)
		equal(t, "errors", strings.Count(err.Error(), "boom"), 100)
		equal(t, "names the last", strings.Contains(err.Error(), "item 990: boom"), true)
	})
}

func TestCancellation(t *testing.T) {
	inBubble(t, calls, func(t *testing.T, run call) {
		ctx, cancel := context.WithTimeoutCause(t.Context(), 2500*time.Millisecond, errBoom)
		defer cancel()
		var running gauge
		for range 2 { // The second time, the context has ended already.
			err := run(ctx, 1000, running.sleepASecond, allcores.Workers(2), allcores.Queue(5))
			is(t, err, context.DeadlineExceeded)
			is(t, err, errBoom)
			equal(t, "started", running.entered.Load(), 6)
			equal(t, "still running", running.now.Load(), 0)
		}
	})
}

func TestCallbacksSeeTheCallersContext(t *testing.T) {
	type key struct{}
	forEach(t, taskCalls, func(t *testing.T, run call) {
		deadline := time.Now().Add(time.Hour)
		ctx, cancel := context.WithDeadline(context.WithValue(t.Context(), key{}, "value"), deadline)
		defer cancel()
		var kept context.Context
		must(t, run(ctx, 1, func(ctx context.Context, _ int) error {
			kept = ctx
			return nil
		}))
		must(t, run(ctx, 1, nothing)) // This may reuse the memory of the first call.
		got, _ := kept.Deadline()
		equal(t, "deadline", got, deadline)
		equal(t, "value", kept.Value(key{}), "value")
		<-kept.Done()
		is(t, kept.Err(), context.Canceled)
	})
}

func TestPanicIsRaisedInTheCaller(t *testing.T) {
	inBubble(t, taskCalls, func(t *testing.T, run call) {
		for _, culprit := range []int{0, 3, -1} { // With -1, all items panic.
			var running gauge
			meet := meeting(4)
			end := endOf(func() error {
				return run(t.Context(), 4, func(ctx context.Context, i int) error {
					defer running.enter()()
					meet()
					if i == culprit || culprit < 0 {
						explode()
					}
					<-ctx.Done()
					time.Sleep(time.Second)
					return nil
				}, allcores.Workers(4), allcores.KeepGoing())
			})
			panicked, ok := end.panicked.(*allcores.PanicError)
			if !ok || !errors.Is(panicked, errBoom) || !strings.Contains(string(panicked.Stack), "explode") {
				t.Errorf("culprit %d: ended with %+v", culprit, end)
			}
			equal(t, "still running", running.now.Load(), 0)
		}
	})
}

func TestGoexitEndsTheCallerLast(t *testing.T) {
	inBubble(t, taskCalls, func(t *testing.T, run call) {
		for _, culprit := range []int{0, 3, -1} {
			var running gauge
			meet := meeting(4)
			end := endOf(func() error {
				return run(t.Context(), 4, func(ctx context.Context, i int) error {
					defer running.enter()()
					meet()
					if i == culprit || culprit < 0 {
						runtime.Goexit()
					}
					<-ctx.Done()
					time.Sleep(time.Second)
					return nil
				}, allcores.Workers(4))
			})
			equal(t, "ending", end, ending{exited: true})
			equal(t, "still running", running.now.Load(), 0)
		}
	})
}

func TestBadOptionsFailBeforeAnyCallback(t *testing.T) {
	forEach(t, callsExcept("Within"), func(t *testing.T, run call) {
		for want, opts := range map[string][]allcores.Option{
			"Workers(0)":   {allcores.Workers(0)},
			"Workers(-1)":  {allcores.Workers(-1)},
			"Adaptive(0)":  {allcores.Adaptive(0)},
			"Queue(-1)":    {allcores.Queue(-1)},
			"nice 20":      {allcores.Nice(20)},
			"CPU 60000":    {allcores.PinTo(60000)},
			"one CPU":      {allcores.PinTo()},
			"at most 5000": {allcores.LockThreads(), allcores.Workers(5001)},
		} {
			err := run(t.Context(), 10, mustNotRun(t), opts...)
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want an error about %s", err, want)
			}
		}
	})
}

func TestACrashStartsNoMoreItems(t *testing.T) {
	inBubble(t, calls, func(t *testing.T, run call) {
		for _, crash := range []func(){explode, runtime.Goexit} {
			var running gauge
			endOf(func() error {
				return run(t.Context(), 100, func(ctx context.Context, i int) error {
					if i == 0 {
						time.Sleep(time.Millisecond)
						crash()
					}
					return running.sleepASecond(ctx, i)
				}, allcores.Workers(4))
			})
			equal(t, "others started", running.entered.Load(), 3)
		}
	})
}

func TestNoWorkNeedsNoWorkers(t *testing.T) {
	forEach(t, calls, func(t *testing.T, run call) {
		for _, none := range []allcores.Option{allcores.Workers(0), allcores.Adaptive(0)} {
			must(t, run(t.Context(), 0, mustNotRun(t), none))
		}
	})
}

func TestACallThatHasReturnedGovernsNothing(t *testing.T) {
	inBubble(t, taskCalls, func(t *testing.T, run call) {
		kept := make([]context.Context, 4)
		must(t, run(t.Context(), len(kept), func(ctx context.Context, i int) error {
			kept[i] = context.WithoutCancel(ctx)
			return nil
		}, allcores.Workers(3*defaultWorkers())))
		for _, ctx := range kept {
			var running gauge
			must(t, allcores.For(ctx, 6*defaultWorkers(), running.sleepASecond))
			equal(t, "most at once", running.most.Load(), int64(defaultWorkers()))
		}
	})
}

// A countingContext counts how often it is asked whether it has ended.
type countingContext struct {
	context.Context
	asked *atomic.Int64
}

func (c countingContext) Err() error {
	c.asked.Add(1)
	return c.Context.Err()
}

func TestDeepNestingTakesLinearTime(t *testing.T) {
	const depth = 2000
	var asked atomic.Int64
	var descend func(ctx context.Context, level int) error
	descend = func(ctx context.Context, level int) error {
		if level == depth {
			return errBoom
		}
		if level%2 == 0 {
			ctx = countingContext{ctx, &asked}
		}
		return allcores.For(ctx, 1, func(ctx context.Context, _ int) error { return descend(ctx, level+1) })
	}
	err := descend(t.Context(), 0)
	equal(t, "message", err.Error(), "item [0]...[0]: boom")
	if asked.Load() > 10*depth {
		t.Errorf("%d levels asked their contexts %d times", depth, asked.Load())
	}
}

func TestNestedCallsShareTheLimit(t *testing.T) {
	forEach(t, callsWith(map[string]call{"Join": runJoin, "Submit": runSubmit}), func(t *testing.T, outer call) {
		inBubble(t, callsExcept("Pool"), func(t *testing.T, inner call) {
			var running gauge
			start := time.Now()
			must(t, outer(t.Context(), 2, func(ctx context.Context, i int) error {
				return inner(ctx, 4+32*i, running.sleepASecond)
			}, allcores.Workers(4)))
			equal(t, "most at once", running.most.Load(), 4)
			if took := time.Since(start); took > 11*time.Second {
				t.Errorf("40 items of a second took %v on 4 workers", took)
			}
		})
	})
}

func TestANestedPoolHasALimitOfItsOwn(t *testing.T) {
	defaultLimit := defaultWorkers()
	inBubble(t, calls, func(t *testing.T, outer call) {
		// Under a shared limit, the first would leave the pool fewer workers than the default, and the second more.
		for _, outerLimit := range []int{1, 3 * defaultLimit} {
			var running gauge
			start := time.Now()
			must(t, outer(t.Context(), 1, func(ctx context.Context, _ int) error {
				return runPool(ctx, 6*defaultLimit, running.sleepASecond)
			}, allcores.Workers(outerLimit)))
			equal(t, "most at once", running.most.Load(), int64(defaultLimit))
			equal(t, "time", time.Since(start), 6*time.Second)
		}
	})
}

func TestANestedPoolStopsWithTheOuterCall(t *testing.T) {
	inBubble(t, calls, func(t *testing.T, outer call) {
		var running gauge
		err := outer(t.Context(), 2, func(ctx context.Context, i int) error {
			if i == 0 {
				time.Sleep(2500 * time.Millisecond)
				return errBoom
			}
			err := runPool(ctx, 100, running.sleepASecond, allcores.Workers(1))
			is(t, err, context.Canceled)
			return err
		}, allcores.Workers(2))
		is(t, err, errBoom)
		equal(t, "started", running.entered.Load(), 3)
	})
}

func TestNestedCallWithItsOwnLimit(t *testing.T) {
	inBubble(t, calls, func(t *testing.T, run call) {
		meet := meeting(8)
		must(t, run(t.Context(), 1, func(ctx context.Context, _ int) error {
			return run(ctx, 8, func(context.Context, int) error {
				meet()
				return nil
			}, allcores.Workers(8))
		}, allcores.Workers(1)))
	})
}

func TestALockMayBeHeldAcrossANestedCall(t *testing.T) {
	forEach(t, taskCalls, func(t *testing.T, run call) {
		var mu sync.Mutex
		var leaves atomic.Int64
		must(t, run(t.Context(), 50, func(ctx context.Context, _ int) error {
			mu.Lock()
			defer mu.Unlock()
			return run(ctx, 20, func(context.Context, int) error {
				runtime.Gosched()
				leaves.Add(1)
				return nil
			})
		}, allcores.Workers(3)))
		equal(t, "inner items", leaves.Load(), 1000)
	})
}

func TestObserveCountsItemsAndTime(t *testing.T) {
	inBubble(t, calls, func(t *testing.T, run call) {
		var stats allcores.Stats
		must(t, run(t.Context(), 30, func(context.Context, int) error {
			time.Sleep(time.Second)
			return nil
		},
			allcores.Workers(3), allcores.Observe(&stats)))
		equal(t, "workers", len(stats.Workers), 3)
		for _, w := range stats.Workers {
			equal(t, "items", w.Items, 10)
			equal(t, "busy", w.Busy, 10*time.Second)
		}
	})
}

func TestAdaptiveGrowsForWorkThatWaits(t *testing.T) {
	inBubble(t, calls, func(t *testing.T, run call) {
		var running gauge
		start := time.Now()
		must(t, run(t.Context(), 1000, running.sleepASecond, allcores.Adaptive(100)))
		equal(t, "most at once", running.most.Load(), 100)
		if took := time.Since(start); took > 15*time.Second {
			t.Errorf("took %v, where 100 workers take 10s", took)
		}
	})
}
