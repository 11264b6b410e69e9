package allcores

// Each loop gives the scheduler a job, which every worker runs: get a batch of items, call the callback for each, and
// get the next. The loop over a batch is here and not in the scheduler, so that an item costs only one indirect call.

import (
	"context"
	"fmt"
	"io"

	"github.com/allcores/allcores/internal/sched"
)

// For calls f for each i from 0 to n-1, in parallel, and waits for all calls to return.
func For(ctx context.Context, n int, f func(ctx context.Context, i int) error, opts ...Option) error {
	run := func(w *sched.Worker) {
		lo, hi := w.Next()
		for lo < hi {
			next, end, err := forBatch(w, lo, hi, f)
			lo, hi = w.Continue(next, end, err)
		}
	}
	return sched.Loop(ctx, n, opts, sched.Job{Run: run})
}

// forBatch calls f for the items from i up to hi, of which there is at least one. It returns early after an error or
// an alert. The items from next up to end have not run.
//
// It leaves all that is rare to its caller, and is kept out of line. That way the compiler has as few values to
// reload after each callback as in a plain loop. end is a result for the same reason.
//
//go:noinline
func forBatch(w *sched.Worker, i, hi int, f func(context.Context, int) error) (next, end int, err error) {
	ctx := w.Context()
	for {
		err = f(ctx, i)
		i++
		w.Reach(i)
		if err != nil || w.Alerted() || i >= hi {
			return i, hi, err
		}
	}
}

// Map calls f for each element of in, in parallel, and returns the results. There is one for each element, even after
// an error: out[i] is what f returned for in[i], or the zero value if f was not called for it.
func Map[I, O any](ctx context.Context, in []I, f func(context.Context, I) (O, error), opts ...Option) ([]O, error) {
	out := make([]O, len(in))
	run := func(w *sched.Worker) {
		lo, hi := w.Next()
		for lo < hi {
			next, end, err := mapBatch(w, lo, in[:hi], out, f)
			lo, hi = w.Continue(next, end, err)
		}
	}
	err := sched.Loop(ctx, len(in), opts, sched.Job{Run: run})
	return out, err
}

// mapBatch is forBatch for the elements of in from i on.
//
//go:noinline
func mapBatch[I, O any](
	w *sched.Worker, i int, in []I, out []O, f func(context.Context, I) (O, error),
) (next, end int, err error) {
	ctx := w.Context()
	// Equal lengths and an unsigned comparison let the compiler drop both bounds checks.
	out = out[:len(in)]
	for ; uint(i) < uint(len(in)); i++ {
		out[i], err = f(ctx, in[i])
		w.Reach(i + 1)
		if err != nil || w.Alerted() {
			return i + 1, len(in), err
		}
	}
	return i, i, nil
}

// MapWith is [Map] with a state for each worker, such as a buffer or a connection.
//
// A worker calls open to make its state before its first item. It runs open and all its items on one goroutine, and
// under [LockThreads] on one thread. If the state is an [io.Closer], that goroutine closes it before MapWith returns,
// even after a panic. An error from open stops the loop, even under [KeepGoing]. An error from Close is joined to the
// loop's error.
func MapWith[S, I, O any](ctx context.Context, in []I, open func(context.Context) (S, error),
	f func(context.Context, S, I) (O, error), opts ...Option,
) ([]O, error) {
	out := make([]O, len(in))
	run := func(w *sched.Worker) {
		lo, hi := w.Next()
		if lo >= hi {
			// A worker that gets no item opens no state.
			return
		}
		state, isOpen := openState(w, open)
		if closer, isCloser := any(state).(io.Closer); isOpen && isCloser {
			w.CloseAtEnd(closer)
		}
		withState := func(ctx context.Context, item I) (O, error) { return f(ctx, state, item) }

		// The loop may have stopped during open.
		lo, hi = w.Continue(lo, hi, nil)
		for lo < hi {
			next, end, err := mapBatch(w, lo, in[:hi], out, withState)
			lo, hi = w.Continue(next, end, err)
		}
	}
	err := sched.Loop(ctx, len(in), opts, sched.Job{Run: run, Stateful: true})
	return out, err
}

// openState calls open, and stops the loop if that fails. The job must go on even then: Continue sees the stop, and
// gives up the worker's items and slot.
func openState[S any](w *sched.Worker, open func(context.Context) (S, error)) (state S, isOpen bool) {
	state, err := open(w.Context())
	if err != nil {
		w.Abort(fmt.Errorf("opening a worker's state: %w", err))
	}
	return state, err == nil
}
