package main

import (
	"context"
	"math/rand/v2"
	"sync/atomic"
	"time"

	lop "github.com/samber/lo/parallel"
	"github.com/sourcegraph/conc/iter"
	"golang.org/x/sync/errgroup"

	"github.com/allcores/allcores"
)

type mapFunc = func(context.Context, uint64) (uint64, error)

// Results go here, so that no contender's are optimised away.
var (
	mapped []uint64
	summed atomic.Uint64
)

func loopRaces() []race {
	const million = 1_000_000
	races := []race{{
		name: "loop/Map, 1M tiny items",
		unit: "item", units: 20 * million, rounds: 21,
		contenders: func() []contender {
			return mappers(numbers(million), tiny, 20, mapTargets{hand: 1 / 1.1, conc: 10})
		},
	}, {
		name: "loop/Map, 1M tiny items, a goroutine each",
		unit: "item", units: million, rounds: 5,
		contenders: func() []contender { return spawners(numbers(million), 1) },
	}, {
		name: "loop/Map, 100 tiny items",
		unit: "call", units: 20_000, rounds: 21,
		contenders: func() []contender { return mappers(numbers(100), tiny, 20_000, mapTargets{hand: 1.5, conc: 2}) },
	}, {
		name: "loop/Map, 100 tiny items, a goroutine each",
		unit: "call", units: 1000, rounds: 11,
		contenders: func() []contender { return spawners(numbers(100), 1000) },
	}, {
		name: "loop/Map, 10,000 tiny items",
		unit: "call", units: 1000, rounds: 21,
		contenders: func() []contender { return mappers(numbers(10_000), tiny, 1000, mapTargets{}) },
	}, {
		name: "loop/ForChunks, 1M tiny items",
		unit: "item", units: 100 * million, rounds: 21,
		contenders: func() []contender { return chunkers(numbers(million), 100) },
	}, {
		name: "loop/Reduce, 1M tiny items",
		unit: "item", units: 100 * million, rounds: 21,
		contenders: func() []contender { return reducers(numbers(million), 100) },
	}}
	for _, shape := range unevenShapes {
		races = append(races, race{
			name: "loop/uneven, " + shape.name,
			unit: "call", units: 1, rounds: 15,
			contenders: func() []contender { return unevenMappers(shape.cost) },
		})
	}
	return append(races, race{
		name: "loop/uneven, 60 waits among instant items",
		unit: "call", units: 1, rounds: 15,
		contenders: waitingMappers,
	})
}

// waitingMappers have 64 workers each.
func waitingMappers() []contender {
	in := numbers(10_000)
	item := func(_ context.Context, x uint64) (uint64, error) {
		if 5100 <= x && x < 5160 {
			time.Sleep(20 * time.Millisecond)
		}
		return x, nil
	}
	mapper := iter.Mapper[uint64, uint64]{MaxGoroutines: 64}
	return []contender{
		{name: "allcores", run: func() { mapped = must(allcores.Map(ctx, in, item, allcores.Workers(64))) }},
		{name: "conc iter", target: 0.97, run: func() {
			mapped = must(mapper.MapErr(in, func(x *uint64) (uint64, error) { return item(ctx, *x) }))
		}},
	}
}

// unevenMappers map 10,000 items, whose values are the steps that they take.
func unevenMappers(cost func(i int) time.Duration) []contender {
	in := make([]uint64, 10_000)
	for i := range in {
		in[i] = uint64(stepsFor(cost(i)))
	}
	item := func(_ context.Context, steps uint64) (uint64, error) { return spin(int(steps)), nil }
	all := mappers(in, item, 1, mapTargets{conc: 0.97})
	const plainLoop = 1
	all[plainLoop] = ideal(all[plainLoop].run, 0.95)
	return all
}

var unevenShapes = []struct {
	name string
	cost func(i int) time.Duration
}{
	{"rising cost", func(i int) time.Duration { return time.Duration(2 * i) }},
	{"64 heavy items first", cluster(0, 64)},
	{"64 heavy items in the middle", cluster(5100, 64)},
	{"64 heavy items last", cluster(10_000-64, 64)},
	{"64 heavy items anywhere", cluster(rand.IntN(10_000-64), 64)},
	{"8 heavy items in the middle", cluster(5100, 8)},
}

// cluster puts 100 ms of work into a few neighbouring items, among tiny ones.
func cluster(first, count int) func(int) time.Duration {
	return func(i int) time.Duration {
		if i >= first && i < first+count {
			return 100 * time.Millisecond / time.Duration(count)
		}
		return 0
	}
}

// ideal turns a serial run into the time that a perfect split over all CPUs would take.
func ideal(serial func(), target float64) contender {
	return contender{name: "ideal (plain loop / CPUs)", run: serial, share: 1 / float64(cpus), target: target}
}

// mapTargets are the targets against the hand split and against conc. 0 is none.
type mapTargets struct{ hand, conc float64 }

// mappers are the ways to map f over in. In one run, each maps it calls times.
func mappers(in []uint64, f mapFunc, calls int, targets mapTargets) []contender {
	fill := func(out []uint64, lo, hi int) {
		for i := lo; i < hi; i++ {
			var err error
			out[i], err = f(ctx, in[i])
			if err != nil {
				return
			}
		}
	}
	return []contender{
		{name: "allcores", run: repeat(calls, func() { mapped = must(allcores.Map(ctx, in, f)) })},
		{name: "plain loop", run: repeat(calls, func() {
			mapped = make([]uint64, len(in))
			fill(mapped, 0, len(in))
		})},
		{name: "hand split", target: targets.hand, run: repeat(calls, func() {
			out := make([]uint64, len(in))
			handSplit(len(in), func(lo, hi int) { fill(out, lo, hi) })
			mapped = out
		})},
		{name: "conc iter", target: targets.conc, run: repeat(calls, func() {
			mapped = must(iter.MapErr(in, func(x *uint64) (uint64, error) { return f(ctx, *x) }))
		})},
	}
}

// spawners are in a race of their own, since the stacks that they leave behind slow everyone's garbage collection.
func spawners(in []uint64, calls int) []contender {
	return []contender{
		mappers(in, tiny, calls, mapTargets{})[0],
		{name: "lo", run: repeat(calls, func() {
			mapped = lop.Map(in, func(x uint64, _ int) uint64 { return must(tiny(ctx, x)) })
		})},
		{name: "errgroup", run: repeat(calls, func() {
			out := make([]uint64, len(in))
			var group errgroup.Group
			for i, x := range in {
				group.Go(func() (err error) {
					out[i], err = tiny(ctx, x)
					return err
				})
			}
			check(group.Wait())
			mapped = out
		})},
	}
}

// mix is the work of a tiny item, in a form that can be inlined.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

//go:noinline
func mixAll(out, in []uint64) {
	for i, x := range in {
		out[i] = mix(x)
	}
}

//go:noinline
func mixSum(in []uint64) (sum uint64) {
	for _, x := range in {
		sum += mix(x)
	}
	return sum
}

func chunkers(in []uint64, calls int) []contender {
	out := make([]uint64, len(in))
	return []contender{
		{name: "allcores", run: repeat(calls, func() {
			check(allcores.ForChunks(ctx, len(in), func(_ context.Context, lo, hi int) error {
				mixAll(out[lo:hi], in[lo:hi])
				return nil
			}))
		})},
		ideal(repeat(calls, func() { mixAll(out, in) }), 0.9),
		{name: "hand split", run: repeat(calls, func() {
			handSplit(len(in), func(lo, hi int) { mixAll(out[lo:hi], in[lo:hi]) })
		})},
	}
}

func reducers(in []uint64, calls int) []contender {
	return []contender{
		{name: "allcores", run: repeat(calls, func() {
			summed.Store(must(allcores.Reduce(ctx, len(in),
				func(_ context.Context, lo, hi int) (uint64, error) { return mixSum(in[lo:hi]), nil },
				func(a, b uint64) uint64 { return a + b })))
		})},
		ideal(repeat(calls, func() { summed.Store(mixSum(in)) }), 0.9),
		{name: "hand split", run: repeat(calls, func() {
			handSplit(len(in), func(lo, hi int) { summed.Add(mixSum(in[lo:hi])) })
		})},
	}
}
