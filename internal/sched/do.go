package sched

// Do is a loop with a slot for each item, and with two differences. Its items start even after a stop, since their
// deferred calls may be what lets the others end. And its limit says nothing about the CPUs, so the calls inside share
// what the caller had.

import "context"

// Do runs all tasks at once.
func Do(ctx context.Context, tasks []Task) error {
	run := func(w *Worker) { runTasks(w, tasks) }
	l := newLoop(len(tasks), Job{Run: run})
	l.runsAll = true
	l.config.Workers = max(1, len(tasks))
	now := clock()
	err := l.prepare(ctx, now, len(tasks), false)
	if err != nil {
		return err
	}

	if l.outer != nil {
		l.inner = l.outer.group.inner
	} else {
		// As in any nested call, one slot is the caller's.
		size := int64(defaultWorkers(now))
		l.innerLimit.size.Store(size)
		l.innerLimit.free.Store(size - 1)
		l.inner = share{limit: &l.innerLimit}
	}
	l.start()
	return l.finish()
}

// runTasks is the job of a loop whose items are tasks.
func runTasks(w *Worker, tasks []Task) {
	i, end := w.Next()
	for i < end {
		err := tasks[i](w.Context())
		i, end = w.Continue(i+1, end, err)
	}
}
