package allcores

// ForChunks, Reduce and Fold are loops whose items are chunks, which are ranges of the caller's items. The chunks
// depend only on n. Sizing them by the workers or by the clock would make a floating-point sum differ from run to run.

import (
	"context"
	"sync"

	"github.com/allcores/allcores/internal/sched"
)

// maxChunks is part of Reduce's promise: changing it would change users' floating-point results.
const maxChunks = 1024

// ForChunks splits the items from 0 to n-1 into min(n, 1024) ranges of near-equal length, called chunks, and calls f
// for each in parallel. A range includes lo and excludes hi. Use ForChunks when an item costs less than a function
// call, or when each call of f has a fixed cost that many items can share.
func ForChunks(ctx context.Context, n int, f func(ctx context.Context, lo, hi int) error, opts ...Option) error {
	return eachChunk(ctx, n, opts, func(ctx context.Context, _, lo, hi int) error {
		return f(ctx, lo, hi)
	})
}

// Reduce calls part for the ranges of [ForChunks], and merges the results from left to right on the caller's
// goroutine. The ranges depend only on n, so the result has the same bits for any number of workers, and merge
// need not be commutative. If n is 0 or there is an error, the result is the zero value.
//
// Reduce keeps a result for each range. If a result is large, such as a histogram or a map, use [Fold].
func Reduce[T any](ctx context.Context, n int, part func(ctx context.Context, lo, hi int) (T, error),
	merge func(a, b T) T, opts ...Option,
) (T, error) {
	parts := make([]T, max(0, min(n, maxChunks)))
	err := eachChunk(ctx, n, opts, func(ctx context.Context, chunk, lo, hi int) error {
		result, err := part(ctx, lo, hi)
		parts[chunk] = result
		return err
	})
	if err != nil || n == 0 {
		var zero T
		return zero, err
	}
	total := parts[0]
	for _, next := range parts[1:] {
		total = merge(total, next)
	}
	return total, nil
}

// Fold is [ForChunks] with a state for each worker, such as a histogram or a map, in which f accumulates results. It
// returns the states for the caller to merge, even after an error, and does not close them.
//
// A worker calls open to make its state before its first range, so there is no state if n is 0. An error from open
// stops the loop, even under [KeepGoing]. Which ranges go into which state differs from run to run; where that matters,
// use [Reduce].
func Fold[S any](ctx context.Context, n int, open func(context.Context) (S, error),
	f func(ctx context.Context, state S, lo, hi int) error, opts ...Option,
) ([]S, error) {
	var mu sync.Mutex
	var states []S
	run := func(w *sched.Worker) {
		chunk, end := w.Next()
		if chunk >= end {
			return
		}
		state, isOpen := openState(w, open)
		if isOpen {
			mu.Lock()
			states = append(states, state)
			mu.Unlock()
		}
		// The loop may have stopped during open.
		chunk, end = w.Continue(chunk, end, nil)
		runChunks(w, n, chunk, end, func(ctx context.Context, _, lo, hi int) error { return f(ctx, state, lo, hi) })
	}
	err := sched.Loop(ctx, min(n, maxChunks), opts, sched.Job{Run: run, Stateful: true})
	return states, err
}

// A chunkFunc gets the number and the range of a chunk.
type chunkFunc = func(ctx context.Context, chunk, lo, hi int) error

// eachChunk calls f in parallel for each chunk of n items.
func eachChunk(ctx context.Context, n int, opts []Option, f chunkFunc) error {
	run := func(w *sched.Worker) {
		chunk, end := w.Next()
		runChunks(w, n, chunk, end, f)
	}
	return sched.Loop(ctx, min(n, maxChunks), opts, sched.Job{Run: run})
}

// runChunks calls f for a worker's first batch, which is from chunk up to end, and for all its later ones.
func runChunks(w *sched.Worker, n, chunk, end int, f chunkFunc) {
	size, longer := chunkSizes(n)
	start := func(chunk int) int { return chunk*size + min(chunk, longer) }
	for chunk < end {
		err := f(w.Context(), chunk, start(chunk), start(chunk+1))
		if err != nil {
			// The error names the chunk's first item. Continue would name the chunk.
			w.Fail(start(chunk), err)
		}
		chunk, end = w.Continue(chunk+1, end, nil)
	}
}

// chunkSizes returns the size of a chunk, and how many chunks at the start have one item more than that.
func chunkSizes(n int) (size, longer int) {
	if n <= maxChunks {
		return 1, 0
	}
	return n / maxChunks, n % maxChunks
}
