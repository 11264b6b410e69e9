package allcores_test

import (
	"context"
	"errors"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/allcores/allcores"
)

func idle(context.Context) error { return nil }

func blockOn(gate chan struct{}) func(context.Context) error {
	return func(context.Context) error {
		<-gate
		return nil
	}
}

func TestTasksSubmitToTheirOwnFullPoolAfterWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := allcores.NewPool(t.Context(), allcores.Workers(1), allcores.Queue(0))
		var running gauge
		var branch func(depth int) func(context.Context) error
		branch = func(depth int) func(context.Context) error {
			return func(ctx context.Context) error {
				defer running.enter()()
				time.Sleep(time.Second)
				if depth == 0 {
					return nil
				}
				derived, cancel := context.WithTimeout(ctx, time.Minute)
				defer cancel()
				return errors.Join(pool.Go(ctx, branch(depth-1)), pool.Go(derived, branch(depth-1)))
			}
		}
		must(t, pool.Go(t.Context(), branch(9)))
		must(t, pool.Wait())
		equal(t, "tasks", running.entered.Load(), 1023)
		equal(t, "most at once", running.most.Load(), 1)
	})
}

func TestAPoolCountsTheTasksThatComeTooLate(t *testing.T) {
	pool := allcores.NewPool(t.Context(), allcores.KeepGoing())
	must(t, pool.Wait())
	is(t, errorOf(t.Context(), allcores.Submit(t.Context(), pool, one)), allcores.ErrClosed)
	equal(t, "refused", pool.Counters().Refused, 1)
}

func TestALoopInATaskSubmitsToThePool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := allcores.NewPool(t.Context(), allcores.Workers(2), allcores.Queue(0))
		must(t, pool.Go(t.Context(), func(ctx context.Context) error {
			return allcores.For(ctx, 100, func(ctx context.Context, _ int) error { return pool.Go(ctx, idle) })
		}))
		must(t, pool.Wait())
		equal(t, "done", pool.Counters().Done, 101)
	})
}

func TestAFullQueueBlocksGoAndRefusesTryGo(t *testing.T) {
	for _, queue := range []int{0, 3, 4096} {
		synctest.Test(t, func(t *testing.T) {
			gate := make(chan struct{})
			pool := allcores.NewPool(t.Context(), allcores.Workers(2), allcores.Queue(queue))
			for range 2 + queue {
				must(t, pool.TryGo(t.Context(), blockOn(gate)))
			}
			synctest.Wait()
			equal(t, "counters", pool.Counters(), allcores.Counters{Workers: 2, Running: 2, Queued: queue})
			is(t, pool.TryGo(t.Context(), idle), allcores.ErrFull)
			impatient, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			is(t, pool.Go(impatient, idle), context.DeadlineExceeded)

			time.AfterFunc(time.Second, func() { gate <- struct{}{} })
			must(t, pool.Go(t.Context(), blockOn(gate))) // One finished task makes room for one more.
			close(gate)
			must(t, pool.Wait())
			equal(t, "counters", pool.Counters(), allcores.Counters{Workers: 2, Done: 3 + queue})
		})
	}
}

func TestCancelReleasesSubmittersAndDropsQueuedTasks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		pool := allcores.NewPool(ctx, allcores.Workers(1), allcores.Queue(2))
		must(t, pool.Go(ctx, func(ctx context.Context) error {
			<-ctx.Done()
			return nil
		}))
		var refused atomic.Int64
		var submitters sync.WaitGroup
		for range 5 {
			submitters.Go(func() {
				err := pool.Go(t.Context(), func(context.Context) error {
					t.Error("a queued task started")
					return nil
				})
				if errors.Is(err, context.Canceled) {
					refused.Add(1)
				}
			})
		}
		synctest.Wait()
		cancel()
		submitters.Wait()
		is(t, pool.Wait(), context.Canceled)
		equal(t, "refused", refused.Load(), 3)
	})
}

func TestGoRacingWaitRunsOrIsRefused(t *testing.T) {
	for range 2000 {
		pool := allcores.NewPool(t.Context(), allcores.Queue(2))
		var accepted, ran atomic.Int64
		var submitters sync.WaitGroup
		for range 3 {
			submitters.Go(func() {
				for range 5 {
					err := pool.Go(t.Context(), func(context.Context) error {
						ran.Add(1)
						return nil
					})
					if err == nil {
						accepted.Add(1)
					} else {
						is(t, err, allcores.ErrClosed)
					}
				}
			})
		}
		runtime.Gosched()
		_ = pool.Wait() // It fails if a task has been refused by now.
		atWait := ran.Load()
		submitters.Wait()
		equal(t, "a later Wait tells of a refusal", errors.Is(pool.Wait(), allcores.ErrClosed), atWait < 15)
		equal(t, "tasks run when Wait returned", atWait, accepted.Load())
	}
}

func TestABlockedTaskHoldsBackNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate := make(chan struct{})
		pool := allcores.NewPool(t.Context(), allcores.Workers(2))
		for i := range 20_000 {
			task := idle
			if i == 10_000 {
				task = blockOn(gate)
			}
			must(t, pool.Go(t.Context(), task))
		}
		synctest.Wait()
		equal(t, "counters", pool.Counters(), allcores.Counters{Workers: 2, Running: 1, Done: 19_999})
		close(gate)
		must(t, pool.Wait())
	})
}

func TestOneWorkerKeepsTheOrderOfSubmission(t *testing.T) {
	var order []int
	must(t, runPool(t.Context(), 20_000, func(_ context.Context, i int) error {
		order = append(order, i)
		return nil
	}, allcores.Workers(1)))
	equal(t, "in order", slices.Equal(order, numbers(20_000)), true)
}

func TestResize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := allcores.NewPool(t.Context(), allcores.Workers(2))
		for range 1000 {
			must(t, pool.Go(t.Context(), func(context.Context) error {
				time.Sleep(time.Second)
				return nil
			}))
		}
		for _, size := range []int{8, 1, 30, 3} {
			must(t, pool.Resize(size))
			synctest.Sleep(1500 * time.Millisecond)
			equal(t, "running", pool.Counters().Running, size)
		}
		equal(t, "Resize(0) fails", pool.Resize(0) != nil, true)
		must(t, pool.Wait())
		is(t, pool.Resize(4), allcores.ErrClosed)
		equal(t, "done", pool.Counters().Done, 1000)
	})
}

func TestGoReturnsAPanicAsAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := allcores.NewPool(t.Context())
		must(t, pool.Go(t.Context(), func(context.Context) error { panic("oh no") }))
		synctest.Wait()
		panicked, ok := errors.AsType[*allcores.PanicError](pool.Go(t.Context(), idle))
		if !ok || panicked.Value != "oh no" {
			t.Fatalf("got %v", panicked)
		}
		for range 2 {
			equal[any](t, "Wait's panic", endOf(pool.Wait).panicked, panicked)
		}
	})
}

func TestAnIdlePoolHasNothingRunning(t *testing.T) {
	for _, opt := range []allcores.Option{nil, allcores.Adaptive(100)} {
		// The bubble fails if a goroutine stays behind, and this pool is never waited for.
		synctest.Test(t, func(t *testing.T) {
			pool := allcores.NewPool(context.Background(), opt)
			for range 100 {
				must(t, pool.Go(t.Context(), idle))
			}
			time.Sleep(10_000 * time.Hour) // This would take very long if a timer kept firing.
			equal(t, "done", pool.Counters().Done, 100)
		})
	}
}

func TestFinishedTasksAreNotRetained(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := allcores.NewPool(t.Context())
		payload := new([1 << 20]byte)
		watch := weak.Make(payload)
		must(t, pool.Go(t.Context(), func(context.Context) error {
			payload[0]++
			return nil
		}))
		synctest.Wait()
		runtime.GC()
		equal(t, "collected", watch.Value() == nil, true)
		must(t, pool.Wait())
	})
}

func TestAPoolKeepsABoundedNumberOfErrors(t *testing.T) {
	pool := allcores.NewPool(t.Context(), allcores.KeepGoing())
	for range 5000 {
		must(t, pool.Go(t.Context(), func(context.Context) error { return errBoom }))
	}
	message := pool.Wait().Error()
	equal(t, "errors kept", strings.Count(message, "boom"), 1000)
	equal(t, "counts the rest", strings.HasSuffix(message, "and 4000 more tasks failed"), true)
	equal(t, "failed", pool.Counters().Failed, 5000)
}

func TestWaitTellsOfTasksThatWereRefused(t *testing.T) {
	for _, opt := range []allcores.Option{nil, allcores.KeepGoing()} {
		synctest.Test(t, func(t *testing.T) {
			pool := allcores.NewPool(t.Context(), opt)
			must(t, pool.Go(t.Context(), func(context.Context) error {
				time.Sleep(time.Second)
				_ = pool.Go(t.Context(), idle) // This is the mistake.
				return nil
			}))
			equal(t, "Wait fails", errors.Is(pool.Wait(), allcores.ErrClosed), opt == nil)
		})
	}
}

func TestThePoolsContextEndsWhenItStops(t *testing.T) {
	for _, result := range []error{nil, errBoom} {
		synctest.Test(t, func(t *testing.T) {
			pool := allcores.NewPool(t.Context())
			ctx := pool.Context()
			must(t, pool.Go(ctx, func(context.Context) error { return result }))
			synctest.Wait()
			equal(t, "ended before Wait", errors.Is(context.Cause(ctx), errBoom), result != nil)
			is(t, pool.Wait(), result)
			<-ctx.Done()
		})
	}
}

// ownLabels returns the profiler labels of the calling goroutine, which only a profile shows.
func ownLabels(t *testing.T) string {
	var profile strings.Builder
	must(t, pprof.Lookup("goroutine").WriteTo(&profile, 1))
	for goroutine := range strings.SplitSeq(profile.String(), "\n\n") {
		if strings.Contains(goroutine, "ownLabels") {
			_, labels, _ := strings.Cut(goroutine, "# labels: ")
			labels, _, _ = strings.Cut(labels, "\n")
			return labels
		}
	}
	t.Error("the profile lacks this goroutine")
	return ""
}

func TestTasksHaveTheirOwnLabelsOrNone(t *testing.T) {
	pool := allcores.NewPool(t.Context(), allcores.Workers(1))
	for _, user := range []string{"first", "second"} {
		pprof.Do(t.Context(), pprof.Labels("user", user), func(ctx context.Context) {
			plain := func(context.Context) error {
				equal(t, "labels after Go", ownLabels(t), "")
				return nil
			}
			must(t, pool.Go(ctx, plain))
			allcores.Submit(context.WithoutCancel(ctx), pool, func(context.Context) (int, error) {
				equal(t, "labels after Submit", ownLabels(t), `{"user":"`+user+`"}`)
				return 0, nil
			})
			must(t, pool.Go(ctx, plain))
		})
	}
	must(t, pool.Wait())
}
