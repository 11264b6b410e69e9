package main

import (
	"context"
	"slices"
	"sync"

	pond "github.com/alitto/pond/v2"
	"golang.org/x/sync/errgroup"

	"github.com/allcores/allcores"
)

func taskRaces() []race {
	const depth, calls = 18, 100_000
	return []race{{
		name: "tasks/Join, a recursion with no cutoff",
		unit: "fork", units: 1<<depth - 1, rounds: 9,
		contenders: func() []contender {
			return []contender{
				{name: "allcores", run: func() { summed.Store(must(leavesByJoin(ctx, depth))) }},
				{name: "a goroutine for each fork", target: 10, run: func() { summed.Store(leavesByGo(depth)) }},
			}
		},
	}, {
		name: "tasks/Join, a merge sort of 2M numbers",
		unit: "sort", units: 1, rounds: 9,
		contenders: sorters,
	}, {
		name: "tasks/Do, three empty tasks",
		unit: "call", units: calls, rounds: 11,
		contenders: func() []contender { return doers(calls) },
	}, {
		name: "tasks/Submit and Wait, one at a time",
		unit: "task", units: calls, rounds: 9,
		contenders: func() []contender { return submitters(calls, 1) },
	}, {
		name: "tasks/Submit and Wait, 100 at a time",
		unit: "task", units: calls, rounds: 9,
		contenders: func() []contender { return submitters(calls/100, 100) },
	}}
}

func leavesByJoin(ctx context.Context, depth int) (uint64, error) {
	if depth == 0 {
		return 1, nil
	}
	var left, right uint64
	err := allcores.Join(ctx, func(ctx context.Context) (err error) {
		left, err = leavesByJoin(ctx, depth-1)
		return err
	}, func(ctx context.Context) (err error) {
		right, err = leavesByJoin(ctx, depth-1)
		return err
	})
	return left + right, err
}

func leavesByGo(depth int) uint64 {
	if depth == 0 {
		return 1
	}
	var right uint64
	var wg sync.WaitGroup
	wg.Go(func() { right = leavesByGo(depth - 1) })
	left := leavesByGo(depth - 1)
	wg.Wait()
	return left + right
}

type joinFunc = func(ctx context.Context, a, b func(context.Context) error) error

func sorters() []contender {
	unsorted := numbers(2_000_000)
	mixAll(unsorted, unsorted)
	values, spare := slices.Clone(unsorted), slices.Clone(unsorted)
	sorting := func(join joinFunc) func() {
		return func() {
			check(mergeSort(ctx, join, unsorted, values, spare))
		}
	}
	inTurn := func(ctx context.Context, a, b func(context.Context) error) error {
		check(a(ctx))
		return b(ctx)
	}
	return []contender{{name: "allcores", run: sorting(allcores.Join)}, ideal(sorting(inTurn), 0.9)}
}

// mergeSort puts the sorted input into out.
func mergeSort(ctx context.Context, join joinFunc, in, out, spare []uint64) error {
	if len(in) <= 32 {
		copy(out, in)
		slices.Sort(out)
		return nil
	}
	middle := len(in) / 2
	err := join(ctx,
		func(ctx context.Context) error {
			return mergeSort(ctx, join, in[:middle], spare[:middle], out[:middle])
		},
		func(ctx context.Context) error {
			return mergeSort(ctx, join, in[middle:], spare[middle:], out[middle:])
		})
	left, right := spare[:middle], spare[middle:]
	for i := range out {
		if len(right) == 0 || len(left) > 0 && left[0] <= right[0] {
			out[i], left = left[0], left[1:]
		} else {
			out[i], right = right[0], right[1:]
		}
	}
	return err
}

func doers(calls int) []contender {
	empty := func(context.Context) error { return nil }
	return []contender{
		{name: "allcores", run: repeat(calls, func() { check(allcores.Do(ctx, empty, empty, empty)) })},
		{name: "errgroup", target: 1.5, run: repeat(calls, func() {
			group, ctx := errgroup.WithContext(ctx)
			for range 3 {
				group.Go(func() error { return empty(ctx) })
			}
			check(group.Wait())
		})},
	}
}

// submitters submit together tasks and then wait for each. One run repeats that the given number of times.
func submitters(times, together int) []contender {
	return []contender{
		{name: "allcores", run: func() {
			pool := allcores.NewPool(ctx)
			futures := make([]*allcores.Future[int], together)
			for range times {
				for i := range futures {
					futures[i] = allcores.Submit(ctx, pool, func(context.Context) (int, error) { return 1, nil })
				}
				for _, future := range futures {
					must(future.Wait(ctx))
				}
			}
			check(pool.Wait())
		}},
		{name: "pond", target: 2, run: func() {
			pool := pond.NewResultPool[int](cpus)
			results := make([]pond.ResultTask[int], together)
			for range times {
				for i := range results {
					results[i] = pool.SubmitErr(func() (int, error) { return 1, nil })
				}
				for _, result := range results {
					must(result.Wait())
				}
			}
			pool.StopAndWait()
		}},
	}
}
