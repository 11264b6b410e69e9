package sched

// A Join is a loop of two items. But a recursion makes millions, of which only a few ever run in parallel, and a loop
// costs too much for that. So a nested Join starts as a fork, which is no more than a note of its second task, and runs
// both tasks on the caller. A fork is promoted to the loop that it stands for only when one is needed:
//
//   - A slot is free. Each Join checks for one, and then promotes the oldest fork around it that has a task to
//     spare. That task is the largest, so the new worker stays busy for long.
//   - Somebody needs a real context from it: for a Done channel, or for a nested call other than Join.
//
// A fork is also its tasks' context, and so finds the forks around it without any state for each goroutine.

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// A joinTree is the forks that are nested directly in each other, below one context of another kind.
type joinTree struct {
	base  context.Context
	outer *Worker
	limit *limit
	// hasStops is true once the loop of some fork has stopped. Until then, only base can have ended.
	hasStops atomic.Bool
	// promoting is held from when a fork is marked as promoted until it has its loop.
	promoting sync.Mutex
}

// A fork is a Join that has no loop, or that began without one.
type fork struct {
	tree   *joinTree
	parent *fork // parent is nil for the outermost fork of a tree.
	second Task
	loop   *loop
	state  atomic.Int32
}

// The first two states are also the index of the task that is running.
const (
	forkInFirst = iota
	forkInSecond
	forkEnded
	forkPromoted
)

// Join runs two tasks, in parallel if a slot is free.
func Join(ctx context.Context, first, second Task) error {
	parent, isInFork := ctx.(*fork)
	var tree *joinTree
	if isInFork {
		tree = parent.tree
	} else {
		tree = newJoinTree(ctx)
	}
	if tree == nil || ctx.Err() != nil {
		return joinAsLoop(ctx, first, second)
	}

	f := &fork{tree: tree, parent: parent, second: second}
	if tree.limit.free.Load() > 0 {
		f.oldestWithSpareTask().promote()
	}
	return f.run(first)
}

// newJoinTree starts a tree below ctx. It returns nil if the Join needs a loop from the start: for a limit of its own,
// for permits or for threads.
func newJoinTree(ctx context.Context) *joinTree {
	outer, isNested := ctx.Value(workerKey{}).(*Worker)
	if !isNested || outer.group.inner.within != nil || outer.group.config.Placement != nil {
		return nil
	}
	return &joinTree{base: ctx, outer: outer, limit: outer.group.inner.limit}
}

func joinAsLoop(ctx context.Context, first, second Task) error {
	run := func(w *Worker) { runTasks(w, []Task{first, second}) }
	return Loop[func(*Config)](ctx, 2, nil, Job{Run: run})
}

// oldestWithSpareTask returns the outermost fork around f that has not been promoted and has not started its second
// task. That may be f itself, which must be in its first task.
func (f *fork) oldestWithSpareTask() *fork {
	oldest := f
	for ; f != nil; f = f.parent {
		switch f.state.Load() {
		case forkInFirst:
			oldest = f
		case forkPromoted:
			return oldest // All forks around this one are promoted too.
		}
	}
	return oldest
}

// run runs the tasks on the caller, until the fork has ended or is found promoted.
func (f *fork) run(first Task) error {
	index := forkInFirst
	returned := false
	defer func() {
		if !returned {
			f.crash(recover())
		}
	}()
	err := first(f)
	if err == nil && f.Err() == nil && f.state.CompareAndSwap(forkInFirst, forkInSecond) {
		index = forkInSecond
		err = f.second(f)
	}
	returned = true

	if err == nil && index == forkInSecond && f.state.CompareAndSwap(forkInSecond, forkEnded) {
		return nil
	}
	// The loop knows what to make of an error, and of a context that has ended.
	if err != nil {
		f.dropSecond()
	}
	l := f.promote()
	if err != nil {
		l.caller.Fail(index, err)
	}
	return l.finish()
}

// dropSecond keeps the loop of a fork that has failed from starting the second task before it hears of that.
func (f *fork) dropSecond() {
	f.state.CompareAndSwap(forkInFirst, forkInSecond)
}

// crash handles a task's panic, or its Goexit if nothing was recovered. It promotes the fork, whose loop waits for the
// other task and then repeats the crash.
func (f *fork) crash(recovered any) {
	f.dropSecond()
	l := f.promote()
	l.recordCrash(recovered)
	_ = l.finish() // This does not return.
}

// promote returns the fork's loop, and makes that if need be. It returns nil for a fork that has ended without one.
// Any goroutine may call it.
func (f *fork) promote() *loop {
	if f.state.Load() == forkEnded {
		return nil
	}
	var ctx context.Context
	if f.state.Load() != forkPromoted {
		ctx = f.outerContext()
	}

	f.tree.promoting.Lock()
	defer f.tree.promoting.Unlock()
	for {
		state := f.state.Load()
		if state == forkEnded || state == forkPromoted {
			return f.loop
		}
		if f.state.CompareAndSwap(state, forkPromoted) {
			f.loop = f.startLoop(ctx, int(state))
			return f.loop
		}
	}
}

// outerContext returns a context that is not a fork, and that stands for the one which the Join was given.
func (f *fork) outerContext() context.Context {
	if f.parent == nil {
		return f.tree.base
	}
	return f.parent.realContext()
}

// startLoop starts a loop whose caller is in the middle of one item.
func (f *fork) startLoop(ctx context.Context, running int) *loop {
	run := func(w *Worker) { runTasks(w, []Task{nil, f.second}) }
	l := newLoop(2, Job{Run: run})
	l.tree = f.tree
	l.startedAt = clock()
	l.attach(ctx)
	// The outer call is the tree's even if it has returned by now, which a callback's goroutine can outlast.
	l.limit = f.tree.limit
	l.inner = share{limit: l.limit}
	if l.outer == nil || l.outer.group.inner.limit != l.limit {
		l.outer = f.tree.outer
	}
	l.maxBatch = 1
	l.joinAsCaller(running)
	l.caller.cursor.Store(int64(running + 1))
	l.caller.ownItems = 1
	l.caller.context.use() // The fork keeps a pointer to the loop, so the loop must not be recycled.
	l.launch()
	l.maybeRecruit()
	return l
}

// realContext returns the context that the fork's tasks would have in a loop.
func (f *fork) realContext() context.Context {
	l := f.promote()
	if l == nil {
		return endedContext(f.tree.base)
	}
	return l.caller.context
}

func (f *fork) Deadline() (time.Time, bool) {
	return f.tree.base.Deadline()
}

func (f *fork) Done() <-chan struct{} {
	return f.realContext().Done()
}

func (f *fork) Err() error {
	switch f.state.Load() {
	case forkEnded:
		return context.Canceled
	case forkPromoted:
		return f.realContext().Err()
	}
	if !f.tree.hasStops.Load() && f.tree.base.Err() == nil {
		return nil
	}
	for outer := f.parent; outer != nil; outer = outer.parent {
		if outer.state.Load() == forkPromoted {
			return f.errIfEnded(outer.realContext())
		}
	}
	return f.errIfEnded(f.tree.base)
}

// errIfEnded returns the fork's error if outer has ended, and otherwise nil. It promotes the fork in that case, so that
// context.Cause finds the reason.
func (f *fork) errIfEnded(outer context.Context) error {
	if outer.Err() == nil {
		return nil
	}
	return f.realContext().Err()
}

func (f *fork) Value(key any) any {
	if key == (workerKey{}) || f.state.Load() == forkPromoted {
		return f.realContext().Value(key)
	}
	return f.tree.base.Value(key)
}
