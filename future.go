package allcores

import (
	"context"

	"github.com/allcores/allcores/internal/sched"
)

// A Future is the result of a task that was given to [Submit]. Any number of goroutines may wait for it.
type Future[T any] struct {
	future sched.Future[T]
}

// Submit gives the pool a task that has a context and a result of its own, such as a part of a server's request.
// It blocks while the queue is full, as [Pool.Go] does.
//
// The task's context has the values, the deadline and the profiler labels of ctx. It ends with ctx, when the pool
// stops, and when the task returns. The task's error or panic goes to its future alone: it does not stop the pool, and
// [Pool.Wait] does not report it. The exception is a panic that no Wait of the future has raised by then: Pool.Wait
// returns that as an error, so that a bug cannot go unnoticed.
//
// A future always resolves. If the pool refuses the task or stops, or if ctx ends, before the task has started, the
// task never runs, and the future has the reason as its error. It keeps its place in the queue until its turn.
func Submit[T any](ctx context.Context, p *Pool, f func(context.Context) (T, error)) *Future[T] {
	future := new(Future[T])
	future.future.Submit(ctx, p.pool, f)
	return future
}

// Wait returns what the task has returned. If the task panicked, Wait panics with a [*PanicError], and if it called
// [runtime.Goexit], so does Wait. If ctx ends first, Wait returns its error, and the task goes on.
//
// A task may wait for a future of its own pool, and must then pass the context that it was given, or one derived from
// it. If the awaited task has not started, Wait runs it on the calling goroutine, ahead of the queue, and returns only
// when it has ended, even if ctx ends. Wait runs no other task. Such waits therefore cannot deadlock unless they form a
// cycle. The same holds for a callback under the pool's [Limit].
//
// Two pools whose tasks wait for each other's futures can deadlock, as two locks do.
func (f *Future[T]) Wait(ctx context.Context) (T, error) {
	return f.future.Wait(ctx)
}
