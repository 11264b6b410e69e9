package allcores_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/allcores/allcores"
)

type task = func(context.Context) error

func TestTheTasksOfDoMayWaitForEachOther(t *testing.T) {
	inBubble(t, taskCalls, func(t *testing.T, outer call) {
		must(t, outer(t.Context(), 2, func(ctx context.Context, _ int) error {
			meet := meeting(50)
			inLoop := func(ctx context.Context) error {
				return allcores.For(ctx, 1, func(context.Context, int) error {
					meet()
					return nil
				})
			}
			return allcores.Do(ctx, slices.Repeat([]task{inLoop}, 50)...)
		}, allcores.Workers(1)))
	})
}

func TestDoStartsEveryTaskWhateverHappens(t *testing.T) {
	for name, first := range map[string]func(cancel func()) error{
		"error":  func(func()) error { return errBoom },
		"panic":  func(func()) error { panic(errBoom) },
		"exit":   func(func()) error { runtime.Goexit(); return nil },
		"cancel": func(cancel func()) error { cancel(); return nil },
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			var ended atomic.Int64
			tasks := slices.Repeat([]task{func(ctx context.Context) error {
				defer ended.Add(1)
				<-ctx.Done()
				return ctx.Err()
			}}, 100)
			tasks[0] = func(context.Context) error { return first(cancel) }
			end := endOf(func() error { return allcores.Do(ctx, tasks...) })
			equal(t, name+": tasks that ended", ended.Load(), 99)
			equal(t, name+": has the error", errors.Is(end.err, errBoom), name == "error")
			equal(t, name+": is cancelled", errors.Is(end.err, context.Canceled), name == "cancel")
			equal(t, name+": panicked", end.panicked != nil, name == "panic")
			equal(t, name+": exited", end.exited, name == "exit")
		})
	}
}

func TestDoSucceedsIfItsTasksDo(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	must(t, allcores.Do(ctx, idle, idle))
	must(t, allcores.Do(ctx))
}

func TestLoopsInDoShareTheCallersLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		mostInDo := func(ctx context.Context) int {
			var running gauge
			loop := func(ctx context.Context) error { return allcores.For(ctx, 500, running.sleepASecond) }
			must(t, allcores.Do(ctx, append(slices.Repeat([]task{idle}, 100), loop)...))
			return int(running.most.Load())
		}
		equal(t, "without a limit", mostInDo(t.Context()), defaultWorkers())
		must(t, withOptions(t.Context(), []allcores.Option{allcores.Workers(7)}, func(ctx context.Context) error {
			equal(t, "under Workers(7)", mostInDo(ctx), 7)
			return nil
		}))
	})
}

func TestJoinUsesAllWorkersAndNoMore(t *testing.T) {
	for _, workers := range []int{1, 2, 5} {
		synctest.Test(t, func(t *testing.T) {
			var running gauge
			start := time.Now()
			must(t, runJoin(t.Context(), 1000, running.sleepASecond, allcores.Workers(workers)))
			equal(t, "most at once", running.most.Load(), int64(workers))
			if took, ideal := time.Since(start), 1000*time.Second/time.Duration(workers); took > ideal+ideal/10 {
				t.Errorf("%d workers took %v", workers, took)
			}
		})
	}
}

func TestAFailureInAJoinCancelsOnlyThatJoin(t *testing.T) {
	for _, workers := range []int{1, 2, 8} {
		synctest.Test(t, func(t *testing.T) {
			failing := func(context.Context) error { return errBoom }
			var leaves atomic.Int64
			must(t, runJoin(t.Context(), 16, func(ctx context.Context, _ int) error {
				err := allcores.Join(ctx, idle, func(ctx context.Context) error { return allcores.Join(ctx, failing, idle) })
				equal(t, "error", err.Error(), "item [1][0]: boom")
				leaves.Add(1)
				return ctx.Err()
			}, allcores.Workers(workers)))
			equal(t, "leaves", leaves.Load(), 16)
		})
	}
}

// The first half polls its context deep in a recursion that has no worker to spare.
func TestAFailureReachesTheOtherHalfOfAJoin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var started atomic.Int64
		err := runJoin(t.Context(), 64, func(ctx context.Context, i int) error {
			started.Add(1)
			time.Sleep(time.Second)
			if i == 32 {
				return errBoom
			}
			for ctx.Err() == nil {
				time.Sleep(time.Second)
			}
			is(t, context.Cause(ctx), errBoom)
			return nil
		}, allcores.Workers(2))
		is(t, err, errBoom)
		equal(t, "started", started.Load(), 2)
	})
}

func TestFoldHasAStateForEachWorker(t *testing.T) {
	open := func(context.Context) (*int, error) { return new(int), nil }
	add := func(_ context.Context, sum *int, lo, hi int) error {
		for i := lo; i < hi; i++ {
			*sum += i
		}
		return nil
	}
	for _, n := range []int{0, 1, 100_000} {
		sums, err := allcores.Fold(t.Context(), n, open, add, allcores.Workers(3))
		must(t, err)
		total := 0
		for _, sum := range sums {
			total += *sum
		}
		equal(t, "total", total, n*(n-1)/2)
		equal(t, "few states", len(sums) <= min(n, 3), true)
	}
	sums, err := allcores.Fold(t.Context(), 10, func(context.Context) (*int, error) { return nil, errBoom }, add)
	is(t, err, errBoom)
	equal(t, "states that failed to open", len(sums), 0)
}
