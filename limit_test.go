package allcores_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/allcores/allcores"
)

// limitedCalls has those that run no item outside the limit of their options.
func limitedCalls() map[string]call {
	limited := callsWith(map[string]call{"Join": runJoin, "Submit": runSubmit})
	delete(limited, "Within")
	return limited
}

func TestAllCallsShareOneLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		within := allcores.Within(allcores.NewLimit(5))
		var running gauge
		var callers sync.WaitGroup
		start := time.Now()
		for _, run := range limitedCalls() {
			callers.Go(func() { equal(t, "error", run(t.Context(), 50, running.sleepASecond, within), nil) })
		}
		callers.Wait()
		equal(t, "most at once", running.most.Load(), 5)
		if ideal := time.Duration(len(limitedCalls())) * 10 * time.Second; time.Since(start) > ideal+ideal/5 {
			t.Errorf("took %v, where 5 busy workers take %v", time.Since(start), ideal)
		}
	})
}

func TestNestingUnderOneLimitNeitherDeadlocksNorExceedsIt(t *testing.T) {
	forEach(t, limitedCalls(), func(t *testing.T, outer call) {
		inBubble(t, limitedCalls(), func(t *testing.T, inner call) {
			for _, size := range []int{1, 3} {
				within := allcores.Within(allcores.NewLimit(size))
				var running gauge
				nested := func(ctx context.Context) error { return inner(ctx, 4, running.sleepASecond, within) }
				inherited := func(ctx context.Context) error { return allcores.For(ctx, 4, running.sleepASecond) }
				must(t, outer(t.Context(), 4, func(ctx context.Context, _ int) error {
					return allcores.Do(ctx, nested, nested, inherited)
				}, within))
				equal(t, "most at once", running.most.Load(), int64(size))
			}
		})
	})
}

func TestALongCallDoesNotKeepAShortOneWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		within := allcores.Within(allcores.NewLimit(2))
		var running gauge
		var long sync.WaitGroup
		long.Go(func() { equal(t, "error", allcores.For(t.Context(), 1000, running.sleepASecond, within), nil) })
		time.Sleep(10*time.Second + time.Millisecond)
		start := time.Now()
		must(t, allcores.For(t.Context(), 1, running.sleepASecond, within))
		equal(t, "done in two seconds", time.Since(start) <= 2*time.Second, true)

		impatient, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		time.Sleep(time.Millisecond)
		is(t, allcores.For(impatient, 1, mustNotRun(t), within), context.DeadlineExceeded)
		long.Wait()
	})
}

func TestACallbackWaitsForAFutureUnderItsOwnLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		within := allcores.Within(allcores.NewLimit(2))
		pool := allcores.NewPool(t.Context(), within, allcores.Queue(0))
		var running gauge
		must(t, allcores.For(t.Context(), 20, func(ctx context.Context, _ int) error {
			item := func(ctx context.Context) (int, error) { return 0, running.sleepASecond(ctx, 0) }
			first, second := allcores.Submit(ctx, pool, item), allcores.Submit(ctx, pool, item)
			return errors.Join(errorOf(ctx, first), errorOf(ctx, second))
		}, within))
		must(t, pool.Wait())
		equal(t, "most at once", running.most.Load(), 2)
	})
}

func TestACallThatOutlivesItsCallbackStaysWithinTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		within := allcores.Within(allcores.NewLimit(1))
		var running gauge
		var background sync.WaitGroup
		must(t, allcores.For(t.Context(), 5, func(ctx context.Context, _ int) error {
			background.Go(func() {
				equal(t, "error", allcores.For(context.WithoutCancel(ctx), 3, running.sleepASecond, within), nil)
			})
			time.Sleep(time.Millisecond)
			return nil
		}, within))
		background.Wait()
		equal(t, "most at once", running.most.Load(), 1)
	})
}

func TestABadLimitIsRefused(t *testing.T) {
	limits := []*allcores.Limit{nil, new(allcores.Limit), allcores.NewLimit(0), allcores.NewLimit(-1)}
	isTaken := func(l *allcores.Limit) bool { return allcores.For(t.Context(), 1, nothing, allcores.Within(l)) == nil }
	equal(t, "one is taken", slices.ContainsFunc(limits, isTaken), false)
}

func TestACallbackLendsItsPlaceThroughAnotherPool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		within := allcores.Within(allcores.NewLimit(2))
		pool := allcores.NewPool(t.Context(), allcores.Workers(8))
		var running gauge
		must(t, allcores.For(t.Context(), 6, func(ctx context.Context, _ int) error {
			time.Sleep(time.Second)
			return errorOf(ctx, allcores.Submit(ctx, pool, func(ctx context.Context) (int, error) {
				return 0, allcores.For(ctx, 3, running.sleepASecond, within)
			}))
		}, within))
		must(t, pool.Wait())
		equal(t, "most at once", running.most.Load(), 2)
	})
}
