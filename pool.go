package allcores

import (
	"context"

	"github.com/allcores/allcores/internal/sched"
)

// A Pool runs tasks as they are submitted. All its methods may be called at once from any goroutines.
//
// The first error stops the pool, as it does a loop; give a pool that serves requests [KeepGoing]. A task that
// blocks holds back no other. Tasks start roughly in the order of submission, and under Workers(1) exactly so,
// except for a [Future] that a task waits for.
type Pool struct {
	pool *sched.Pool
}

// NewPool returns a pool whose tasks get a context derived from ctx. Call [Pool.Wait] to release it.
// If an option cannot be applied, Go and Wait return the reason.
//
// A pool always has a limit of its own, even when it is made inside a callback.
func NewPool(ctx context.Context, opts ...Option) *Pool {
	return &Pool{pool: newPool(ctx, opts)}
}

// newPool is kept out of line. If the generic call were inlined into a user's package, the compiler would no longer
// see that opts does not escape, and would allocate each option.
//
//go:noinline
func newPool(ctx context.Context, opts []Option) *sched.Pool {
	return sched.NewPool(ctx, opts)
}

// Go submits a task. If Go returns nil, the task will run unless the pool is stopped first. If Go returns an error, the
// task never runs.
//
// While the queue is full, Go blocks until there is room or ctx ends. The task itself does not get ctx: it gets the
// values and profiler labels of the pool's context. Use [Submit] for a task that needs those of ctx.
//
// If ctx is the context of one of the pool's tasks, or is derived from one, Go never blocks, and still works after Wait
// was called.
//
// Once the pool has stopped, Go returns the reason: a task's error, a [*PanicError], or the error of the pool's
// context. After Wait was called, it returns [ErrClosed].
func (p *Pool) Go(ctx context.Context, task func(context.Context) error) error {
	return p.pool.Submit(ctx, task, true)
}

// TryGo is Go, except that it returns [ErrFull] when the queue is full, even to the pool's own tasks.
func (p *Pool) TryGo(ctx context.Context, task func(context.Context) error) error {
	return p.pool.Submit(ctx, task, false)
}

// Resize changes the number of workers, or under [Adaptive] the most that it may choose. Running tasks are left to
// finish, and none starts until they are fewer than the new limit.
func (p *Pool) Resize(workers int) error {
	return p.pool.Resize(workers)
}

// Context returns a context that ends when the pool stops: at the first error or panic, with the context that the
// pool was given, or when Wait returns. It is for goroutines that feed the pool.
func (p *Pool) Context() context.Context {
	return p.pool.Context()
}

// Wait closes the pool, waits for its tasks and for those that they submit, and returns the first error. If a task
// panicked, so does Wait. A later Wait does the same again. A task must not call its own pool's Wait.
//
// If no task has failed but one was refused with [ErrClosed], Wait returns an error that matches that, so that the
// loss cannot go unnoticed. Under [KeepGoing] it does not, since a server may well refuse requests as it shuts down.
func (p *Pool) Wait() error {
	return p.pool.Wait()
}

// Counters returns how many tasks are in each state. While tasks run, the numbers are not from a single instant.
func (p *Pool) Counters() Counters {
	return Counters(p.pool.Counters())
}

// Counters describe a [Pool].
type Counters struct {
	// Workers is the limit at this moment.
	Workers int
	// Running counts the tasks that have started and not ended.
	Running int
	// Queued counts the tasks that were accepted and have not started. Once the pool has stopped, they never will.
	Queued int
	// Done counts the tasks that have ended, with or without an error.
	Done int
	// Failed counts the tasks that have ended with an error. Like Done, it includes a future whose context ended while
	// it was queued.
	Failed int
	// Refused counts the tasks that were submitted too late, and were refused with [ErrClosed].
	Refused int
}
