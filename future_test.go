package allcores_test

import (
	"context"
	"errors"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/allcores/allcores"
)

func one(context.Context) (int, error) { return 1, nil }

func errorOf[T any](ctx context.Context, future *allcores.Future[T]) error {
	_, err := future.Wait(ctx)
	return err
}

func TestAFuturesFailureIsItsOwn(t *testing.T) {
	for _, placement := range []allcores.Option{nil, allcores.LockThreads()} {
		pool := allcores.NewPool(t.Context(), allcores.Workers(1), placement)
		for range 100 {
			failed := allcores.Submit(t.Context(), pool, func(context.Context) (int, error) { return 7, errBoom })
			panicked := allcores.Submit(t.Context(), pool, func(context.Context) (int, error) { panic(errBoom) })
			exited := allcores.Submit(t.Context(), pool, func(context.Context) (int, error) {
				runtime.Goexit()
				return 0, nil
			})
			must(t, errorOf(t.Context(), allcores.Submit(t.Context(), pool, one)))

			value, err := failed.Wait(t.Context())
			equal(t, "value", value, 7)
			equal(t, "error", err, errBoom)
			crash, _ := endOf(func() error { return errorOf(t.Context(), panicked) }).panicked.(*allcores.PanicError)
			is(t, crash, errBoom)
			equal(t, "ending", endOf(func() error { return errorOf(t.Context(), exited) }), ending{exited: true})
		}
		must(t, pool.Wait())
		equal(t, "counters", pool.Counters(), allcores.Counters{Workers: 1, Done: 400, Failed: 300})
	}
}

func TestAPanicThatNobodyWaitsForIsThePoolsError(t *testing.T) {
	pool := allcores.NewPool(t.Context(), allcores.KeepGoing())
	allcores.Submit(t.Context(), pool, func(context.Context) (int, error) { panic(errBoom) })
	crash, _ := errors.AsType[*allcores.PanicError](pool.Wait())
	is(t, crash, errBoom)
}

func TestAFutureAlwaysResolves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		never := func(context.Context) (int, error) { return 0, mustNotRun(t)(t.Context(), 0) }
		pool := allcores.NewPool(t.Context(), allcores.Workers(2))
		running := allcores.Submit(t.Context(), pool, func(ctx context.Context) (int, error) {
			<-ctx.Done()
			return 5, context.Cause(ctx)
		})
		must(t, pool.Go(t.Context(), func(context.Context) error {
			time.Sleep(time.Hour)
			return errBoom
		}))
		request, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		start := time.Now()
		expired := allcores.Submit(request, pool, never)
		queued := allcores.Submit(t.Context(), pool, never)

		is(t, errorOf(t.Context(), expired), context.DeadlineExceeded)
		is(t, errorOf(request, running), context.DeadlineExceeded)
		equal(t, "time", time.Since(start), time.Second)
		is(t, errorOf(t.Context(), queued), errBoom)
		value, err := running.Wait(t.Context())
		equal(t, "the running one's own result", value == 5 && errors.Is(err, errBoom), true)
		is(t, errorOf(t.Context(), allcores.Submit(t.Context(), pool, never)), errBoom)
		is(t, pool.Wait(), errBoom)
	})
}

func TestTasksWaitForFuturesOfTheirOwnPool(t *testing.T) {
	for _, limit := range []func() allcores.Option{
		func() allcores.Option { return allcores.Workers(1) },
		func() allcores.Option { return allcores.Workers(3) },
		func() allcores.Option { return allcores.Within(allcores.NewLimit(1)) },
	} {
		synctest.Test(t, func(t *testing.T) {
			pool := allcores.NewPool(t.Context(), limit(), allcores.Queue(0))
			var running gauge
			var count func(ctx context.Context, depth int) *allcores.Future[int]
			count = func(ctx context.Context, depth int) *allcores.Future[int] {
				return allcores.Submit(ctx, pool, func(ctx context.Context) (int, error) {
					if depth == 0 {
						return 1, running.sleepASecond(ctx, 0)
					}
					left, right := count(ctx, depth-1), count(ctx, depth-1)
					r, rightErr := right.Wait(ctx)
					l, leftErr := left.Wait(ctx)
					return l + r, errors.Join(leftErr, rightErr)
				})
			}
			leaves, err := count(t.Context(), 8).Wait(t.Context())
			must(t, err)
			equal(t, "leaves", leaves, 256)
			equal(t, "within the limit", int(running.most.Load()) <= pool.Counters().Workers, true)
			must(t, pool.Wait())
		})
	}
}

func TestWaitRunsNoOtherTask(t *testing.T) {
	pool := allcores.NewPool(t.Context(), allcores.Workers(1))
	isWaiting := false
	must(t, pool.Go(t.Context(), func(ctx context.Context) error {
		isWaiting = true
		defer func() { isWaiting = false }()
		must(t, pool.Go(ctx, func(context.Context) error {
			equal(t, "ran inside Wait", isWaiting, false)
			return nil
		}))
		return errorOf(ctx, allcores.Submit(ctx, pool, one))
	}))
	must(t, pool.Wait())
}

func TestWaitersInOneTaskKeepToThePoolsLimit(t *testing.T) {
	for _, workers := range []int{1, 3} {
		synctest.Test(t, func(t *testing.T) {
			pool := allcores.NewPool(t.Context(), allcores.Workers(workers))
			var running gauge
			wait := func(ctx context.Context, _ int) error {
				return errorOf(ctx, allcores.Submit(ctx, pool, func(ctx context.Context) (int, error) {
					return 0, running.sleepASecond(ctx, 0)
				}))
			}
			must(t, pool.Go(t.Context(), func(ctx context.Context) error {
				return errors.Join(allcores.For(ctx, 12, wait, allcores.Workers(12)), allcores.For(ctx, 12, wait))
			}))
			must(t, pool.Wait())
			equal(t, "most at once", running.most.Load(), int64(workers))
		})
	}
}
