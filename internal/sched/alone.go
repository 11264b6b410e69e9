package sched

// The caller often runs all of a short loop before any other worker arrives. Going idle, waiting and stopping the
// group would then be a large part of the loop's time, and so would allocating the next loop. Such a loop takes a
// short way out, and its memory is used again if nothing else can still reach it.
//
// Without this, a loop of 100 tiny items takes 1.8 times as long, and nested loops of 10 take 3.1 times.

import "sync"

// spareLoops holds loops that have been cleared for reuse.
var spareLoops = sync.Pool{New: func() any { return new(loop) }}

// finishAlone ends a loop whose caller has run all items without an error, and reports whether it did. It leaves
// nothing to wait for. Only the caller calls it, when its span is used up.
func (g *group) finishAlone() bool {
	if g.stateful || g.config.Observer != nil || g.config.Adaptive != nil || g.gate.limit != nil {
		// These leave something for goIdle or wait to do.
		return false
	}
	if g.source.hasItems() {
		return false
	}

	g.mu.Lock()
	pending := g.pending.Load()
	alone := len(g.workers) == 1 && g.workers[0].failures == nil && !g.stopped.Load()
	if alone && pending {
		// A worker that is on its way will touch the group, unless it can still be called off.
		alone = g.withdrawCall()
	}
	g.alone = alone
	g.done = alone
	g.mu.Unlock()

	if alone && pending && g.sharesLimit() {
		// The slot of the worker that was called off belongs to the outer call.
		g.limit.release(1)
	}
	return alone
}

// recycle takes the place of wait after finishAlone. It keeps the loop for a later call if that is safe.
func (l *loop) recycle() {
	unwatched := l.stopWatching()
	if l.outer != nil {
		l.outer.removeNested(&l.group)
	}
	// Three things can still lead to the loop: the watch on its parent context, a goroutine that got it from
	// nestedCalls, and the context that its callbacks had.
	if unwatched && !l.handedOut {
		detached := l.caller.context.tryDetach()
		if detached {
			lateHelper := l.lateHelper
			*l = loop{}
			l.lateHelper = lateHelper
			spareLoops.Put(l)
			return
		}
	}
	l.stop(nil)
	l.returned.Store(true)
}
