package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/allcores/allcores"
)

// A call sends each element through f, by one of the library's calls.
type call struct {
	name string
	run  func(ctx context.Context, in []uint64, f mapFunc, opts ...allcores.Option) error
}

var calls = []call{
	{"For", func(ctx context.Context, in []uint64, f mapFunc, opts ...allcores.Option) error {
		return allcores.For(ctx, len(in), func(ctx context.Context, i int) error {
			_, err := f(ctx, in[i])
			return err
		}, opts...)
	}},
	{"Map", func(ctx context.Context, in []uint64, f mapFunc, opts ...allcores.Option) error {
		_, err := allcores.Map(ctx, in, f, opts...)
		return err
	}},
	{"MapWith", func(ctx context.Context, in []uint64, f mapFunc, opts ...allcores.Option) error {
		_, err := allcores.MapWith(ctx, in, func(context.Context) (int, error) { return 0, nil },
			func(ctx context.Context, _ int, x uint64) (uint64, error) { return f(ctx, x) }, opts...)
		return err
	}},
	{"Reduce", func(ctx context.Context, in []uint64, f mapFunc, opts ...allcores.Option) error {
		_, err := allcores.Reduce(ctx, len(in), func(ctx context.Context, lo, hi int) (sum uint64, failure error) {
			for _, x := range in[lo:hi] {
				y, err := f(ctx, x)
				sum += y
				if err != nil {
					failure = err
				}
			}
			return sum, failure
		}, func(a, b uint64) uint64 { return a + b }, opts...)
		return err
	}},
	{"Pool", func(ctx context.Context, in []uint64, f mapFunc, opts ...allcores.Option) error {
		pool := allcores.NewPool(ctx, opts...)
		for _, x := range in {
			check(pool.Go(ctx, func(ctx context.Context) error {
				_, err := f(ctx, x)
				return err
			}))
		}
		return pool.Wait()
	}},
	{"Stream", func(ctx context.Context, in []uint64, f mapFunc, opts ...allcores.Option) (failure error) {
		for _, err := range allcores.Stream(ctx, slices.Values(in), f, opts...) {
			if err != nil {
				failure = err
			}
		}
		return failure
	}},
}

// optionRaces have no peers: they show what each option adds to each call, and that it does not grow with the size.
func optionRaces() (races []race) {
	for _, c := range calls {
		for _, size := range []int{1000, 1_000_000, 10_000_000} {
			times := max(1, 200_000/size)
			races = append(races, race{
				name: fmt.Sprintf("options/%s, %d tiny items", c.name, size),
				unit: "item", units: times * size, rounds: 5,
				contenders: func() []contender { return withEachOption(c, numbers(size), times) },
			})
		}
	}
	return races
}

func withEachOption(c call, in []uint64, times int) []contender {
	with := func(name string, opts ...allcores.Option) contender {
		return contender{name: name, run: repeat(times, func() { check(c.run(ctx, in, tiny, opts...)) })}
	}
	planted := errors.New("planted")
	oneIn100Fails := func(ctx context.Context, x uint64) (uint64, error) {
		if x%100 == 0 {
			return 0, planted
		}
		return tiny(ctx, x)
	}
	return []contender{
		with("no option"),
		with("Observe", allcores.Observe(new(allcores.Stats))),
		with("LockThreads", allcores.LockThreads()),
		with("PinTo", allcores.PinTo(allcores.CPUs().Allowed...)),
		with("PinInPlace", allcores.PinInPlace()),
		with("Nice", allcores.Nice(19)),
		with("Workers(100,000)", allcores.Workers(100_000)),
		with("Adaptive(1,000)", allcores.Adaptive(1000)),
		{name: "a context that can end", run: repeat(times, func() {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			check(c.run(ctx, in, tiny))
		})},
		{name: "KeepGoing, 1 in 100 fails", run: repeat(times, func() {
			err := c.run(ctx, in, oneIn100Fails, allcores.KeepGoing())
			if !errors.Is(err, planted) {
				panic(err)
			}
		})},
		{name: "nested, 1,000 in each", run: repeat(times, func() {
			check(allcores.For(ctx, len(in)/1000, func(ctx context.Context, i int) error {
				return c.run(ctx, in[i*1000:][:1000], tiny)
			}))
		})},
	}
}
