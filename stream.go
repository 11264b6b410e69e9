package allcores

import (
	"context"
	"iter"

	"github.com/allcores/allcores/internal/sched"
)

// Stream calls f for each value of in, in parallel, and yields the results in the order of in, unless [Unordered] is
// given. Nothing runs until the returned sequence is ranged over, and each range over it starts from the beginning.
//
// Stream reads in on another goroutine, ahead of the consumer by at most [Queue] plus the number of workers, so in
// may be endless. By default it reads only as far ahead as makes the consumer faster. A finished result is yielded
// without waiting for more input.
//
// An error ends the stream as it would a plain loop. Stream yields all results before the earliest item that fails,
// and then that item's error as its last pair. So a failure cancels only the items after it, and earlier ones run to
// their end. Under Unordered, or when ctx ends, all running items are cancelled. Stream then yields the finished
// results that are next in order, and last the error. Either way, no callback is running when the error is yielded.
//
// A sequence cannot be interrupted, so a range over Stream ends only once in returns, even after a break. A
// sequence that can block should watch a context that the consumer cancels, as the example shows. The same goes for an
// earlier stage of a pipeline: its running callbacks are cancelled only at its next result, or through its context.
// The exception is a panic, in f or in the body of the loop. It waits for in for at most a second, so that a deferred
// cancel can still run.
func Stream[I, O any](ctx context.Context, in iter.Seq[I], f func(context.Context, I) (O, error),
	opts ...Option,
) iter.Seq2[O, error] {
	withoutErrors := func(yield func(I, error) bool) {
		in(func(value I) bool { return yield(value, nil) })
	}
	return Pipe(ctx, withoutErrors, f, opts...)
}

// Pipe is [Stream] for an input that can fail, such as another Stream. An error from in is yielded unchanged in its
// place, without a call of f, and is the last pair unless [KeepGoing] is given. The results of all earlier values
// then come before it, even under [Unordered].
func Pipe[I, O any](ctx context.Context, in iter.Seq2[I, error], f func(context.Context, I) (O, error),
	opts ...Option,
) iter.Seq2[O, error] {
	return func(yield func(O, error) bool) {
		sched.Stream(ctx, in, f, opts, yield)
	}
}
