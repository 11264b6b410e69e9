package allcores_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/allcores/allcores"
)

// A mixture is several random trees of calls that run at once, and that share a Limit.
type mixture struct {
	names   []string
	within  allcores.Option
	fault   string
	culprit int64 // culprit is the count of leaves at which the fault comes.
	cancel  func()

	leaves          atomic.Int64
	limited, anyway gauge
}

// run runs a tree, and returns how many of its leaves have run and how many it has.
func (m *mixture) run(ctx context.Context, seed uint64, depth int, isLimited bool) (ran, planned int64, err error) {
	r := rand.New(rand.NewPCG(seed, 0))
	if depth == 0 || r.IntN(4) == 0 {
		return 1, 1, m.leaf(ctx, r, isLimited)
	}
	name := pick(r, m.names...)
	var opts []allcores.Option
	switch r.IntN(4) {
	case 0:
		opts = []allcores.Option{m.within, pick(r, nil, allcores.Queue(r.IntN(3)), allcores.Adaptive(3))}
		isLimited = true
	case 1:
		opts = []allcores.Option{allcores.Workers(1 + r.IntN(4)), pick(r, nil, nil, nil, allcores.LockThreads())}
		isLimited = false
	}
	if name == "Do" || opts == nil && (name == "Pool" || name == "Submit") {
		isLimited = false // A task of Do takes no place, and a pool has a limit of its own.
	}

	n := r.IntN(7)
	// These are not atomic, so that the race detector sees a callback that outlives its call.
	ranBelow, plannedBelow := make([]int64, n), make([]int64, n)
	err = taskCalls[name](ctx, n, func(ctx context.Context, i int) error {
		var err error
		if plannedBelow[i] != 0 {
			panic("an item ran twice")
		}
		ranBelow[i], plannedBelow[i], err = m.run(ctx, seed*7+uint64(i)+1, depth-1, isLimited)
		return err
	}, opts...)
	ran, planned = 1, 1
	for i := range n {
		ran += ranBelow[i]
		planned += max(1, plannedBelow[i])
	}
	return ran, planned, err
}

func (m *mixture) leaf(ctx context.Context, r *rand.Rand, isLimited bool) error {
	defer m.anyway.enter()()
	if isLimited {
		defer m.limited.enter()()
	}
	switch r.IntN(4) {
	case 0:
		runtime.Gosched()
	case 1:
		select {
		case <-ctx.Done():
			return ctx.Err()
		default:
		}
	}
	if m.leaves.Add(1) != m.culprit {
		return nil
	}
	return causeFault(m.fault, m.cancel)
}

// TestRandomMixtures nests all calls in each other, with one fault and a shared limit.
func TestRandomMixtures(t *testing.T) {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(taskCalls)), func(name string) bool { return name == "Within" })
	eachSeed(t, 400, func(t *testing.T, r *rand.Rand) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		size := 1 + r.IntN(4)
		m := &mixture{
			names:   names,
			within:  allcores.Within(allcores.NewLimit(size)),
			fault:   pick(r, "", "", "error", "panic", "exit", "cancel"),
			culprit: 1 + r.Int64N(60),
			cancel:  cancel,
		}
		ends := make([]ending, 1+r.IntN(3))
		var trees sync.WaitGroup
		for i := range ends {
			seed := r.Uint64()
			trees.Go(func() {
				ends[i] = endOf(func() error {
					ran, planned, err := m.run(ctx, seed, 4, false)
					if err == nil && ran != planned {
						t.Errorf("a tree has succeeded after %d of %d calls and leaves", ran, planned)
					}
					return err
				})
			})
		}
		trees.Wait()

		failed := slices.DeleteFunc(ends, func(end ending) bool { return end == ending{} })
		if err := m.judge(failed); err != nil {
			t.Errorf("with the fault %q, %v: %+v", m.fault, err, failed)
		}
		equal(t, "still running", m.anyway.now.Load(), 0)
		if most := m.limited.most.Load(); most > int64(size) {
			t.Errorf("%d ran at once within a limit of %d", most, size)
		}
		meet := meeting(size)
		must(t, allcores.For(t.Context(), size, func(context.Context, int) error { // This hangs if a place was lost.
			meet()
			return nil
		}, m.within))
	})
}

// judge says what is wrong with the endings of the trees that did not succeed.
func (m *mixture) judge(failed []ending) error {
	want := 1
	switch {
	case m.fault == "" || m.leaves.Load() < m.culprit:
		want = 0
	case m.fault == "cancel":
		isOther := func(end ending) bool { return !errors.Is(end.err, context.Canceled) }
		if slices.ContainsFunc(failed, isOther) {
			return errors.New("a tree has failed for another reason")
		}
		return nil
	}
	if len(failed) != want {
		return fmt.Errorf("%d trees have failed", len(failed))
	}
	for _, end := range failed {
		panicked, _ := end.panicked.(error)
		isRight := map[string]bool{"error": errors.Is(end.err, errBoom), "panic": errors.Is(panicked, errBoom), "exit": end.exited}
		if !isRight[m.fault] {
			return errors.New("the fault was not reported")
		}
	}
	return nil
}
