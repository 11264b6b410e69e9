package allcores

// ForChunks and Reduce are loops whose items are chunks, which are ranges of the caller's items. The chunks depend
// only on n. Sizing them by the workers or by the clock would make a floating-point sum differ from run to run.

import (
	"context"

	"github.com/allcores/allcores/internal/sched"
)

// maxChunks is part of Reduce's promise: changing it would change users' floating-point results.
const maxChunks = 1024

// ForChunks calls f in parallel for ranges that together cover 0 to n-1 once: lo is included and hi is not.
// There are min(n, 1024) ranges of near-equal length. Use it where an item costs less than a function call, or
// where each call has a cost of its own.
func ForChunks(ctx context.Context, n int, f func(ctx context.Context, lo, hi int) error, opts ...Option) error {
	return eachChunk(ctx, n, opts, func(ctx context.Context, _, lo, hi int) error {
		return f(ctx, lo, hi)
	})
}

// Reduce calls part for the ranges of [ForChunks], and merges the results from left to right on the caller's
// goroutine. The ranges depend only on n, so the result has the same bits for any number of workers, and merge
// need not be commutative. If n is 0 or there is an error, the result is the zero value.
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

// eachChunk calls f in parallel with the number and the range of each chunk of n items.
func eachChunk(ctx context.Context, n int, opts []Option, f func(ctx context.Context, chunk, lo, hi int) error) error {
	size, longer := chunkSizes(n)
	start := func(chunk int) int { return chunk*size + min(chunk, longer) }
	run := func(w *sched.Worker) {
		chunk, end := w.Next()
		for chunk < end {
			err := f(w.Context(), chunk, start(chunk), start(chunk+1))
			if err != nil {
				// The error names the chunk's first item. Continue would name the chunk.
				w.Fail(start(chunk), err)
			}
			chunk, end = w.Continue(chunk+1, end, nil)
		}
	}
	return sched.Loop(ctx, min(n, maxChunks), opts, sched.Job{Run: run})
}

// chunkSizes returns the size of a chunk, and how many chunks at the start have one item more than that.
func chunkSizes(n int) (size, longer int) {
	if n <= maxChunks {
		return 1, 0
	}
	return n / maxChunks, n % maxChunks
}
