package allcores_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/internal/cpu"
)

func TestNegativeCountIsAnError(t *testing.T) {
	for _, name := range []string{"For", "ForChunks", "Reduce"} {
		err := calls[name](t.Context(), -3, nothing)
		if err == nil || !strings.Contains(err.Error(), "-3") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestMapKeepsPositionsAfterErrors(t *testing.T) {
	for _, keepGoing := range []allcores.Option{nil, allcores.KeepGoing()} {
		out, err := allcores.Map(t.Context(), numbers(10_000), func(_ context.Context, i int) (string, error) {
			if i == 5000 {
				return "", errBoom
			}
			return strconv.Itoa(i), nil
		}, keepGoing)
		is(t, err, errBoom)
		equal(t, "length", len(out), 10_000)
		for i, got := range out {
			mayBeEmpty := keepGoing == nil || i == 5000
			if got == "" && mayBeEmpty {
				continue
			}
			if got != strconv.Itoa(i) {
				t.Fatalf("out[%d] is %q", i, got)
			}
		}
	}
}

func TestReduceGivesTheSameBitsForAnyWorkers(t *testing.T) {
	const n = 100_003
	part := func(_ context.Context, lo, hi int) (sum float64, _ error) {
		for i := lo; i < hi; i++ {
			sum += math.Sin(float64(i)) * math.Pow(10, float64(i%17))
		}
		return sum, nil
	}
	add := func(a, b float64) float64 { return a + b }
	want := 0.0
	lo := 0
	for chunk := range 1024 {
		hi := lo + n/1024
		if chunk < n%1024 {
			hi++
		}
		sum, _ := part(t.Context(), lo, hi)
		want += sum
		lo = hi
	}
	for _, workers := range []int{1, 2, 3, 64} {
		got, err := allcores.Reduce(t.Context(), n, part, add, allcores.Workers(workers))
		must(t, err)
		equal(t, "bits", math.Float64bits(got), math.Float64bits(want))
	}
}

func TestChunksCoverTheLargestRange(t *testing.T) {
	var total atomic.Int64
	must(t, allcores.ForChunks(t.Context(), math.MaxInt, func(_ context.Context, lo, hi int) error {
		total.Add(int64(hi - lo))
		return nil
	}))
	equal(t, "items", total.Load(), math.MaxInt)
}

func TestASlowItemDelaysOnlyItsOwnBatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const n = 100_000
		var done atomic.Int64
		must(t, allcores.For(t.Context(), n, func(_ context.Context, i int) error {
			if i == n/2 {
				time.Sleep(time.Second)
				if left := n - done.Load(); left > 256 {
					t.Errorf("%d items waited for a slow one", left)
				}
			}
			done.Add(1)
			return nil
		}, allcores.Workers(2)))
	})
}

func TestTheRestOfASlowBatchIsSharedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		must(t, allcores.For(t.Context(), 100_000, func(_ context.Context, i int) error {
			if i >= 50_000 && i < 50_064 {
				time.Sleep(time.Second)
			}
			return nil
		}, allcores.Workers(8)))
		if took := time.Since(start); took > 11*time.Second {
			t.Errorf("64 items of a second took %v on 8 workers", took)
		}
	})
}

func TestCheapItemsStopSoonAfterAnError(t *testing.T) {
	err := allcores.For(t.Context(), math.MaxInt, func(_ context.Context, i int) error {
		if i == 100_000 {
			return errBoom
		}
		return nil
	})
	is(t, err, errBoom)
}

func TestCheapItemsStopSoonAfterCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := allcores.For(ctx, math.MaxInt, func(_ context.Context, i int) error {
		if i == 100_000 {
			cancel()
		}
		return nil
	})
	is(t, err, context.Canceled)
}

type state struct {
	items  int
	closed *atomic.Int64
	err    error
}

func (s *state) Close() error {
	s.closed.Add(1)
	return s.err
}

func TestMapWithClosesEachStateOnce(t *testing.T) {
	for name, test := range map[string]struct {
		item              func()
		openErr, closeErr error
	}{
		"success":     {item: func() {}},
		"panic":       {item: explode},
		"open fails":  {item: func() { t.Error("an item ran without a state") }, openErr: errBoom},
		"close fails": {item: func() {}, closeErr: errBoom},
	} {
		t.Run(name, func(t *testing.T) {
			var opened, closed atomic.Int64
			end := endOf(func() error {
				_, err := allcores.MapWith(t.Context(), numbers(10_000), func(context.Context) (*state, error) {
					if test.openErr != nil {
						return nil, test.openErr
					}
					opened.Add(1)
					return &state{closed: &closed, err: test.closeErr}, nil
				}, func(_ context.Context, s *state, i int) (int, error) {
					s.items++ // This is a data race if workers share a state.
					test.item()
					return i, nil
				}, allcores.Workers(4), allcores.KeepGoing())
				return err
			})
			equal(t, "closed", closed.Load(), opened.Load())
			equal(t, "at most one for each worker", opened.Load() <= 4, true)
			equal(t, "panicked", end.panicked != nil, name == "panic")
			equal(t, "failed", errors.Is(end.err, errBoom), strings.HasSuffix(name, "fails"))
		})
	}
}

// merged joins two sorted slices. Its result is sorted only if both are.
func merged(a, b []int) []int {
	merged := make([]int, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		if a[0] <= b[0] {
			merged = append(merged, a[0])
			a = a[1:]
		} else {
			merged = append(merged, b[0])
			b = b[1:]
		}
	}
	merged = append(merged, a...)
	return append(merged, b...)
}

// sortByMap gives a wrong result if a nested loop skips a half, or returns before both are sorted.
func sortByMap(ctx context.Context, s []int, opts ...allcores.Option) error {
	if len(s) < 2 {
		return nil
	}
	halves := [][]int{s[:len(s)/2], s[len(s)/2:]}
	err := allcores.For(ctx, 2, func(ctx context.Context, i int) error {
		return sortByMap(ctx, halves[i])
	}, opts...)
	if err != nil {
		return err
	}
	copy(s, merged(halves[0], halves[1]))
	return nil
}

func TestDeepRecursionOnOneLimit(t *testing.T) {
	const n = 20_000
	for _, limit := range []allcores.Option{nil, allcores.Workers(1), allcores.Workers(8)} {
		values := rand.New(rand.NewPCG(1, 0)).Perm(n)
		must(t, sortByMap(t.Context(), values, limit))
		equal(t, "sorted", slices.Equal(values, numbers(n)), true)
	}
}

func TestADeadlineEndsALoopThatNeverBlocks(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	// One worker keeps the only thread of WebAssembly busy, where the timer then needs that thread too.
	is(t, allcores.For(ctx, math.MaxInt, nothing, allcores.Workers(1)), context.DeadlineExceeded)
}

func TestWaitsAmongInstantItemsAllOverlap(t *testing.T) {
	if cpu.HasBarrier && !cpu.EnableBarrier() {
		t.Skip("this kernel or sandbox has no membarrier")
	}
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		must(t, allcores.For(t.Context(), 100_000, func(_ context.Context, i int) error {
			if 51_000 <= i && i < 51_060 {
				time.Sleep(time.Second)
			}
			return nil
		}, allcores.Workers(64)))
		equal(t, "time", time.Since(start), time.Second)
	})
}
