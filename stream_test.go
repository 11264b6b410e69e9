package allcores_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/allcores/allcores"
)

// collect returns the values of a stream, with -1 in the place of each error, and the errors.
func collect(results iter.Seq2[int, error]) (values []int, errs []error) {
	for value, err := range results {
		if err != nil {
			errs = append(errs, err)
			value = -1
		}
		values = append(values, value)
	}
	return values, errs
}

func sameValues(t *testing.T, got []int, want ...int) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// failAt returns a callback that takes i seconds for item i, and fails for the bad one.
func failAt(bad int) func(context.Context, int) (int, error) {
	return echo(func(_ context.Context, i int) error {
		time.Sleep(time.Duration(i) * time.Second)
		if i == bad {
			return errBoom
		}
		return nil
	})
}

func TestStreamOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := slices.Values([]int{3, 1, 4, 2})
		got, _ := collect(allcores.Stream(t.Context(), in, failAt(-1), allcores.Workers(4)))
		sameValues(t, got, 3, 1, 4, 2)
		got, _ = collect(allcores.Stream(t.Context(), in, failAt(-1), allcores.Workers(4), allcores.Unordered()))
		sameValues(t, got, 1, 2, 3, 4)
	})
	got, _ := collect(allcores.Stream(t.Context(), upTo(200_000), echo(nothing), allcores.Workers(5)))
	equal(t, "many in order", slices.Equal(got, numbers(200_000)), true)
}

func TestStreamReadsABoundedWayAhead(t *testing.T) {
	for _, queue := range []int{0, 10, 4096} {
		synctest.Test(t, func(t *testing.T) {
			var read atomic.Int64
			endless := func(yield func(int) bool) {
				for {
					value := int(read.Add(1))
					if !yield(value) {
						return
					}
				}
			}
			results := allcores.Stream(t.Context(), endless, echo(nothing), allcores.Workers(3), allcores.Queue(queue))
			for value, err := range results {
				must(t, err)
				synctest.Wait()
				if ahead := int(read.Load()) - value; ahead >= queue+3 {
					t.Fatalf("read %d ahead with a queue of %d", ahead, queue)
				}
				if value == 6000 {
					break
				}
			}
		})
	}
}

func TestStreamYieldsWithoutWaitingForMoreInput(t *testing.T) {
	for _, order := range []allcores.Option{nil, allcores.Unordered()} {
		synctest.Test(t, func(t *testing.T) {
			answered := make(chan struct{})
			conversation := func(yield func(int) bool) {
				for i := range 2000 {
					if !yield(i) {
						return
					}
					<-answered
				}
			}
			for _, err := range allcores.Stream(t.Context(), conversation, echo(nothing), order) {
				must(t, err)
				answered <- struct{}{}
			}
		})
	}
}

func TestLeavingAStreamStopsCallbacksAndCleansUpTheSource(t *testing.T) {
	for name, leave := range map[string]func(){"break": func() {}, "panic": explode} {
		synctest.Test(t, func(t *testing.T) {
			cleanedUp := false
			source := func(yield func(int) bool) {
				defer func() { cleanedUp = true }()
				upTo(math.MaxInt)(yield)
			}
			var running gauge
			item := echo(func(ctx context.Context, i int) error {
				defer running.enter()()
				if i > 0 {
					<-ctx.Done()
					time.Sleep(time.Second)
				}
				return nil
			})
			results := allcores.Stream(t.Context(), source, item, allcores.Workers(4))
			end := endOf(func() error {
				for _, err := range results {
					equal(t, name+": the first error", err, nil)
					leave()
					break
				}
				return nil
			})
			equal(t, name+": panicked", end.panicked != nil, name == "panic")
			equal(t, name+": cleaned up", cleanedUp, true)
			equal(t, name+": still running", running.now.Load(), 0)
			equal(t, name+": few started", running.entered.Load() <= 5, true)
		})
	}
}

func TestAPanicInTheSourceReachesTheConsumer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		end := endOf(func() error {
			source := func(yield func(int) bool) {
				yield(1)
				explode()
			}
			collect(allcores.Stream(t.Context(), source, echo(nothing)))
			return nil
		})
		panicked, _ := end.panicked.(error)
		is(t, panicked, errBoom)
	})
}

func TestAPanicDoesNotHangBehindABlockedSource(t *testing.T) {
	crash := func(context.Context, int) (int, error) { panic(errBoom) }
	for _, item := range []func(context.Context, int) (int, error){crash, echo(nothing)} {
		synctest.Test(t, func(t *testing.T) {
			end := endOf(func() error {
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				source := func(yield func(int) bool) {
					wantsMore := yield(1)
					<-ctx.Done()
					if wantsMore {
						yield(2)
					}
				}
				for _, err := range allcores.Batch(allcores.Stream(ctx, source, item), 1, 0) {
					equal(t, "error", err, nil)
					panic(errBoom)
				}
				return nil
			})
			panicked, _ := end.panicked.(error)
			is(t, panicked, errBoom)
		})
	}
}

func TestTheErrorComesBeforeABlockedSourceReturns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		source := func(yield func(int) bool) {
			yield(1)
			<-release
		}
		for _, err := range allcores.Stream(t.Context(), source, failAt(1)) {
			is(t, err, errBoom)
			close(release)
		}
	})
}

func TestPipelinesCarryErrors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pipeline := func(opt allcores.Option) iter.Seq2[int, error] {
			return allcores.Pipe(t.Context(), allcores.Stream(t.Context(), upTo(6), failAt(2), opt), failAt(4), opt)
		}
		got, errs := collect(pipeline(nil))
		sameValues(t, got, 0, 1, -1)
		is(t, errs[0], errBoom)

		got, errs = collect(pipeline(allcores.KeepGoing()))
		sameValues(t, got, 0, 1, -1, 3, -1, 5)
		for i, want := range []int{2, 4} {
			item, _ := errors.AsType[*allcores.ItemError](errs[i])
			equal(t, "index", item.Index, want)
		}
	})
}

func TestAStreamFailsAsAPlainLoopWould(t *testing.T) {
	for range 20 {
		got, errs := collect(allcores.Stream(t.Context(), upTo(20_000), echo(func(ctx context.Context, i int) error {
			if i == 10_000 || i == 10_100 {
				return errBoom
			}
			return ctx.Err()
		}), allcores.Workers(4), allcores.Queue(4096)))
		if !slices.Equal(got, append(numbers(10_000), -1)) || errs[0].Error() != "item 10000: boom" {
			t.Fatalf("got %d results, and then %v", len(got)-1, errs)
		}
	}
}

func TestAFailureInAStreamCancelsOnlyLaterItems(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var running gauge
		start := time.Now()
		// A result is the item's context, and stands for a response that is still to be read.
		item := func(ctx context.Context, i int) (context.Context, error) {
			defer running.enter()()
			select {
			case <-time.After([]time.Duration{5, 1, 2, 9}[i] * time.Second):
			case <-ctx.Done():
				equal(t, "cancelled", i, 3)
				equal(t, "time of the cancellation", time.Since(start), 2*time.Second)
				is(t, context.Cause(ctx), errBoom)
				return nil, ctx.Err()
			}
			if i == 2 {
				return nil, errBoom
			}
			return ctx, nil
		}
		var errs []error
		for ctx, err := range allcores.Stream(t.Context(), upTo(100), item, allcores.Workers(3)) {
			errs = append(errs, err)
			if err == nil {
				must(t, ctx.Err())
			}
		}
		equal(t, "pairs", fmt.Sprint(errs), "[<nil> <nil> item 2: boom]")
		equal(t, "started", running.entered.Load(), 4)
	})
}

func TestEarlierResultsComeBeforeAnErrorOfTheInput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := func(yield func(int, error) bool) { _ = yield(2, nil) && yield(1, nil) && yield(0, errBoom) }
		got, errs := collect(allcores.Pipe(t.Context(), in, failAt(-1), allcores.Unordered(), allcores.Workers(3)))
		sameValues(t, got, 1, 2, -1)
		equal(t, "error", errs[0], errBoom)
	})
}

func TestAStreamDoesNotRunAheadOfASlowConsumer(t *testing.T) {
	for _, itemTime := range []time.Duration{0, time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			var started atomic.Int64
			item := echo(func(context.Context, int) error {
				started.Add(1)
				time.Sleep(itemTime)
				return nil
			})
			for i, err := range allcores.Stream(t.Context(), upTo(2000), item, allcores.Workers(4)) {
				must(t, err)
				time.Sleep(time.Millisecond)
				if ahead := int(started.Load()) - i; ahead > 12 {
					t.Fatalf("%d items ahead at item %d", ahead, i)
				}
			}
		})
	}
}

func TestAStreamRunsAheadOfSlowItems(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		item := echo(func(_ context.Context, i int) error {
			time.Sleep(time.Millisecond)
			if i%100 == 0 {
				time.Sleep(100 * time.Millisecond)
			}
			return nil
		})
		start := time.Now()
		collect(allcores.Stream(t.Context(), upTo(40_000), item, allcores.Workers(8)))
		if took := time.Since(start); took > 12*time.Second {
			t.Errorf("took %v, where 8 busy workers take 10s", took)
		}
	})
}

// Each stage must be able to run, so all but one of them add a worker to the limit.
func TestNestedStagesAddOneWorkerEach(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var running gauge
		must(t, allcores.For(t.Context(), 1, func(ctx context.Context, _ int) error {
			stage := echo(running.sleepASecond)
			got, _ := collect(allcores.Pipe(ctx, allcores.Pipe(ctx, allcores.Stream(ctx, upTo(50), stage), stage), stage))
			equal(t, "results", len(got), 50)
			return nil
		}, allcores.Workers(4)))
		equal(t, "at most 6 at once", running.most.Load() <= 6, true)
	})
}
