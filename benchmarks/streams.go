package main

import (
	"slices"
	"time"

	"github.com/destel/rill"
	"github.com/sourcegraph/conc/stream"

	"github.com/allcores/allcores"
)

func streamRaces() []race {
	return []race{{
		name: "stream/ordered, tiny items",
		unit: "item", units: 1_000_000, rounds: 9,
		contenders: func() []contender { return streamers(1_000_000, tiny, 10) },
	}, {
		name: "stream/ordered, items of 1µs",
		unit: "item", units: 200_000, rounds: 9,
		contenders: func() []contender { return streamers(200_000, spinFor(time.Microsecond), 0) },
	}, {
		name: "stream/ordered, items of 1ms",
		unit: "item", units: 200, rounds: 9,
		contenders: func() []contender { return streamers(200, spinFor(time.Millisecond), 0) },
	}}
}

// streamers are the ways to stream n items through f, and to add up the results.
func streamers(n int, f mapFunc, concTarget float64) []contender {
	in := numbers(n)
	var sum uint64
	ours := func(opts ...allcores.Option) func() {
		return func() {
			for out, err := range allcores.Stream(ctx, slices.Values(in), f, opts...) {
				sum += must(out, err)
			}
		}
	}
	return []contender{
		{name: "allcores", run: ours()},
		{name: "allcores, unordered", run: ours(allcores.Unordered())},
		{name: "conc stream", target: concTarget, run: func() {
			s := stream.New().WithMaxGoroutines(cpus)
			for _, x := range in {
				s.Go(func() stream.Callback {
					out := must(f(ctx, x))
					return func() { sum += out }
				})
			}
			s.Wait()
		}},
		{name: "rill", run: func() {
			item := func(x uint64) (uint64, error) { return f(ctx, x) }
			for out := range rill.OrderedMap(rill.FromSlice(in, nil), cpus, item) {
				sum += must(out.Value, out.Error)
			}
		}},
	}
}
