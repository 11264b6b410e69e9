package sched

// The exported Limit, which users pass to Within, differs from the limit of limit.go, which holds slots. A Limit is
// shared by calls that know nothing of each other, so it has no owner that could recruit workers for them all. It is a
// plain semaphore on top of the slots: a worker that has cut an item waits for a permit, first come, first served. It
// keeps the permit for its next item unless somebody waits, so a Limit without contention costs no shared write.
//
// A callback that makes a nested call under the same Limit must not wait for a permit while it holds one. So each item
// offers its permit as a loan, which is a semaphore of one in its context. The nested call's workers take whichever
// they get first, the loan or a permit of the Limit.

import (
	"context"
	"sync/atomic"
)

// A Limit is a number of permits.
type Limit struct {
	permits *semaphore
	size    int
}

// NewLimit returns a Limit of any size. The option that uses it refuses a bad one.
func NewLimit(size int) *Limit {
	return &Limit{permits: newSemaphore(max(0, size)), size: size}
}

// Size returns the number of permits.
func (l *Limit) Size() int {
	return l.size
}

// A semaphore counts permits, and serves its waiters in order.
type semaphore struct {
	taken   chan struct{} // taken has an element for each permit that is out.
	waiting atomic.Int32
}

func newSemaphore(size int) *semaphore {
	return &semaphore{taken: make(chan struct{}, size)}
}

func (s *semaphore) tryTake() bool {
	select {
	case s.taken <- struct{}{}:
		return true
	default:
		return false
	}
}

func (s *semaphore) release() {
	<-s.taken
}

// A gate is where one call gets its permits.
type gate struct {
	limit *Limit
	loan  *semaphore // loan is the permit of the item that has made this call, if that runs under the same Limit.
}

func newGate(ctx context.Context, limit *Limit) gate {
	loan, isNested := ctx.Value(limit).(*semaphore)
	if !isNested {
		loan = new(semaphore) // Its nil channel never has room.
	}
	return gate{limit: limit, loan: loan}
}

// isHeldBy reports whether a context is that of an item under the gate's Limit.
func (g gate) isHeldBy(ctx context.Context) bool {
	return g.limit != nil && ctx.Value(g.limit) != nil
}

// take waits for a permit, and returns the semaphore that gave it. It returns nil if ctx ends first.
func (g gate) take(ctx context.Context) *semaphore {
	permits := g.limit.permits
	if g.loan.tryTake() {
		return g.loan
	}
	if permits.tryTake() {
		return permits
	}

	g.loan.waiting.Add(1)
	defer g.loan.waiting.Add(-1)
	permits.waiting.Add(1)
	defer permits.waiting.Add(-1)
	select {
	case g.loan.taken <- struct{}{}:
		return g.loan
	case permits.taken <- struct{}{}:
		return permits
	case <-ctx.Done():
		return nil
	}
}

// A permit is the right to run an item under a Limit. The zero permit is none.
type permit struct {
	limit *Limit
	from  *semaphore // from is the semaphore to release the permit to, or nil if none is held.
	loan  *semaphore // loan is nil between items.
}

// beginItem gets a permit unless there is one already, and reports whether that came before ctx ended.
func (p *permit) beginItem(ctx context.Context, g gate) bool {
	if p.from == nil {
		p.from = g.take(ctx)
	}
	if p.from == nil {
		return false
	}
	p.limit = g.limit
	p.loan = newSemaphore(1)
	return true
}

// lendThrough returns the context for the item: ctx, with the item's loan as a value if there is one.
func (p *permit) lendThrough(ctx context.Context) context.Context {
	if p.loan == nil {
		return ctx
	}
	return context.WithValue(ctx, p.limit, p.loan)
}

// endItem ends the item's loan, by taking it and never giving it back. It releases the permit if another worker is
// waiting for one.
func (p *permit) endItem() {
	if p.loan == nil {
		return
	}
	loan, from := p.loan, p.from
	p.loan = nil
	if !loan.tryTake() {
		// A call that the callback started is still running on the loan. The permit is released when the loan returns.
		p.from = nil
		loan.waiting.Add(1)
		go func() {
			loan.taken <- struct{}{}
			from.release()
		}()
		return
	}
	if from.waiting.Load() > 0 {
		p.from = nil
		from.release()
	}
}

// release gives up the permit, if there is one.
func (p *permit) release() {
	p.endItem()
	if p.from != nil {
		p.from.release()
		p.from = nil
	}
}

// nextWithPermit is Next under a Limit, where each batch is one item.
func (w *Worker) nextWithPermit() (lo, hi int) {
	g := w.group
	w.permit.endItem()
	for {
		lo, hi = w.nextSlow()
		if lo >= hi {
			return lo, hi
		}
		gotPermit := w.permit.beginItem(w.context, g.gate)
		if gotPermit && !g.hasStopped() {
			return lo, hi
		}
		w.mu.Lock()
		w.givenUp += hi - lo
		w.mu.Unlock()
	}
}
