package sched

// A group must stop when its parent context ends, and must cancel its callbacks' context when it stops.
// context.WithCancel would do both, but would cost a short loop a fifth of its time, and nested loops would all take
// the lock of their common parent. So both directions are set up only when they are needed:
//
//   - Workers poll the parent between batches. The group registers with the parent, which is called watching it, only
//     if polling is not enough.
//   - Stopping sets a flag. A real context is made only when somebody asks for a channel or an error.
//
// A nested call that got a callback's context unchanged is said to follow the outer call: when the outer call stops, it
// stops the nested one too. In a chain of such calls, each polls only the parent of the outermost, which is the root.
// So a poll takes the same time at any depth.

import (
	"context"
	"sync/atomic"
)

// A scope is a group's place in the tree of contexts and of nested calls.
type scope struct {
	parent      context.Context // parent is the context that the call was given.
	root        context.Context // root is the parent of the outermost call that this one follows, or else its own.
	outer       *Worker         // outer runs the callback that made this call. It is nil unless the call is nested.
	nestedIndex int             // nestedIndex is the index in outer.nested. outer.mu guards it.
	handedOut   bool            // handedOut is true once outer.nestedCalls has returned the group. outer.mu guards it.
	rootCanEnd  bool            // rootCanEnd is false for a root such as context.Background.
	interrupted bool            // interrupted is true if the parent ended before the work did. group.mu guards it.
	stopped     atomic.Bool     // stopped is true once no more callbacks may start.
	returned    atomic.Bool     // returned is true once the call has returned. No later call is nested in it.
	watching    atomic.Bool     // watching is true once watch has been called.
	realContext atomic.Pointer[cancelContext]
	cause       error       // cause is why the group stopped. It is written once, before stopped is set.
	unwatch     func() bool // unwatch ends the watch. group.mu guards it.
}

type cancelContext struct {
	context.Context
	cancel context.CancelCauseFunc
}

// attach makes ctx the group's parent, and finds out whether the call is nested.
func (g *group) attach(ctx context.Context) {
	g.parent = ctx
	g.outer, _ = ctx.Value(workerKey{}).(*Worker)
	if g.followsOuter() {
		g.root = g.outer.group.root
		g.rootCanEnd = g.outer.group.rootCanEnd
		return
	}
	g.root = ctx
	g.rootCanEnd = ctx.Done() != nil
}

// followsOuter reports whether the call got a callback's context unchanged, and so stops when the outer call does.
func (g *group) followsOuter() bool {
	return g.outer != nil && g.parent == context.Context(g.outer.context)
}

// hasStopped reports whether the group has stopped. Unlike a read of g.stopped, it polls the parent first.
func (g *group) hasStopped() bool {
	g.pollParent()
	return g.stopped.Load()
}

// pollParent stops the group if its parent has ended.
func (g *group) pollParent() {
	if !g.stopped.Load() && g.parentHasEnded() {
		g.interrupt()
	}
}

func (g *group) parentHasEnded() bool {
	if made := g.realContext.Load(); made != nil && g.outer != nil {
		// The real context is cancelled along with the parent. Asking the root could lead through every outer call.
		return made.Err() != nil
	}
	return g.rootCanEnd && g.root.Err() != nil
}

// watch makes the end of the parent interrupt the group, for times when no worker is about to poll.
func (g *group) watch() {
	if !g.rootCanEnd || g.watching.Load() {
		return
	}
	alreadyWatching := g.watching.Swap(true)
	if alreadyWatching {
		return
	}
	if g.followsOuter() {
		// The outer group passes its stop on to this one, so it is enough if that one watches.
		g.outer.group.watch()
		return
	}

	unwatch := context.AfterFunc(g.parent, g.interrupt)
	g.mu.Lock()
	g.unwatch = unwatch
	done := g.done
	g.mu.Unlock()
	if done {
		// A nested call can get here after the group has ended, and so after stopWatching.
		unwatch()
	}
}

// stopWatching ends the watch, and reports whether that is sure never to touch the group again.
func (g *group) stopWatching() bool {
	if !g.watching.Load() || g.followsOuter() {
		// Nothing was registered with the parent.
		return true
	}
	g.mu.Lock()
	unwatch := g.unwatch
	g.mu.Unlock()
	if unwatch == nil {
		// Another goroutine is in the middle of watch, and will end the watch itself.
		return false
	}
	return unwatch()
}

// interrupt stops the group because its parent has ended.
func (g *group) interrupt() {
	if g.stopped.Load() {
		// What has ended may be only the group's own context.
		return
	}
	if g.followsOuter() && !g.outer.group.stopped.Load() {
		// The root has ended, and the calls in between have yet to notice.
		g.outer.group.interrupt()
	}
	g.mu.Lock()
	// If the work was complete or had failed already, the end of the parent is not the call's result.
	if !g.done && !g.stopped.Load() {
		g.interrupted = true
	}
	g.mu.Unlock()
	g.stop(context.Cause(g.parent))
}

// stop keeps new callbacks from starting, and cancels the callbacks' context. Only the first call has an effect.
func (g *group) stop(cause error) {
	g.mu.Lock()
	if g.stopped.Load() {
		g.mu.Unlock()
		return
	}
	g.cause = cause
	if g.tree != nil && !g.done {
		g.tree.hasStops.Store(true)
	}
	g.stopped.Store(true)
	g.finishIfOver() // There may be no active worker to notice.
	workers := g.workers
	g.mu.Unlock()

	for _, w := range workers {
		w.alert.Store(true)
	}
	made := g.realContext.Load()
	if made != nil {
		made.cancel(cause)
	}
	// Nested calls with a derived context hear of the stop through the real context. The others must be told.
	for _, w := range workers {
		for _, nested := range w.nestedCalls() {
			if nested.followsOuter() {
				nested.interrupt()
			}
		}
	}
}

// dropsItems reports whether items that have not started never will.
func (g *group) dropsItems() bool {
	return g.stopped.Load() && !g.runsAll
}

// context returns a real context that ends when the group stops. It makes that on the first call.
func (g *group) context() context.Context {
	made := g.realContext.Load()
	if made == nil {
		made = new(cancelContext)
		made.Context, made.cancel = context.WithCancelCause(g.parent)
		first := g.realContext.CompareAndSwap(nil, made)
		if !first {
			// Another goroutine was faster, and all must use the same context.
			made.cancel(nil)
			made = g.realContext.Load()
		}
	}
	if g.stopped.Load() && made.Err() == nil {
		// Either stop ran before the context existed, or it has not yet got as far as cancelling it.
		made.cancel(g.cause)
	}
	return made.Context
}
