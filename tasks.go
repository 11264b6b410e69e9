package allcores

import (
	"context"
	"slices"

	"github.com/allcores/allcores/internal/sched"
)

// Do runs all tasks at once, and waits for them to return. It is errgroup's WithContext, Go and Wait in one call.
//
// Every task starts, whatever the number of CPUs. That holds in a nested call, after another task's error, and with a
// context that has ended. So tasks may wait for each other, and their deferred calls always run. The first error
// cancels the tasks' context, and is returned as an [*ItemError] with the task's position. If all tasks return nil, so
// does Do.
//
// The tasks count towards no limit. Loops inside them share the caller's limit on workers, or the default limit if Do
// is not nested in another call.
func Do(ctx context.Context, tasks ...func(context.Context) error) error {
	if slices.ContainsFunc(tasks, func(task func(context.Context) error) bool { return task == nil }) {
		return sched.ErrNilTask
	}
	return sched.Do(ctx, tasks)
}

// Join runs a and b, in parallel if a worker is free, and otherwise in turn on the caller. It is for divide and
// conquer: pass on the context that a and b get, and the recursion uses all workers. It needs no threshold below which
// it runs serially.
//
// Join is a loop of two items, and keeps the same promises. So b does not start once a has failed, and neither may
// wait for the other; for that, use [Do]. To give a recursion options, start it in a [For] of one item.
func Join(ctx context.Context, a, b func(context.Context) error) error {
	if a == nil || b == nil {
		return sched.ErrNilTask
	}
	return sched.Join(ctx, a, b)
}
