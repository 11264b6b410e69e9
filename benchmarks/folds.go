package main

import (
	"context"

	"github.com/allcores/allcores"
)

func foldRaces() []race {
	const items = 10_000_000
	return []race{{
		name: "loop/Fold, a histogram of 65,536 bins",
		unit: "item", units: items, rounds: 21,
		contenders: func() []contender { return folders(numbers(items), newHistogram, histogram.add, histogram.merge) },
	}, {
		name: "loop/Fold, a group-by of 10,000 keys",
		unit: "item", units: items, rounds: 11,
		contenders: func() []contender { return folders(numbers(items), newGroups, groups.add, groups.merge) },
	}}
}

type histogram []uint32

func newHistogram() histogram { return make(histogram, 1<<16) }

//go:noinline
func (h histogram) add(in []uint64) {
	for _, x := range in {
		h[uint16(mix(x))]++
	}
}

func (h histogram) merge(other histogram) {
	for bin, count := range other {
		h[bin] += count
	}
}

type groups map[uint64]uint64

func newGroups() groups { return groups{} }

//go:noinline
func (g groups) add(in []uint64) {
	for _, x := range in {
		g[mix(x)%10_000] += x
	}
}

func (g groups) merge(other groups) {
	for key, sum := range other {
		g[key] += sum
	}
}

func folders[S any](in []uint64, empty func() S, add func(S, []uint64), merge func(S, S)) []contender {
	open := func(context.Context) (S, error) { return empty(), nil }
	addRange := func(_ context.Context, state S, lo, hi int) error {
		add(state, in[lo:hi])
		return nil
	}
	return []contender{
		{name: "allcores", run: func() {
			states := must(allcores.Fold(ctx, len(in), open, addRange))
			for _, other := range states[1:] {
				merge(states[0], other)
			}
		}},
		ideal(func() { add(empty(), in) }, 0.9),
		{name: "hand split, without a merge", run: func() {
			handSplit(len(in), func(lo, hi int) { add(empty(), in[lo:hi]) })
		}},
	}
}
