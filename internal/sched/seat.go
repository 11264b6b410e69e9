package sched

// A task can wait for several futures at once, as in the tasks of Do. It has only one slot, so those waiters must take
// turns at running their futures.

import (
	"context"
	"sync"
)

// A seat is the right to run a future on the slot of one callback.
type seat struct {
	once sync.Once
	turn *semaphore
}

// seatKey is the context key for the seat of the innermost callback that has a slot of this limit.
type seatKey struct{ limit *limit }

// take waits for the seat, and reports whether it got it before ctx ended, and before the future was resolved
// elsewhere.
func (s *seat) take(ctx context.Context, future *futureContext) bool {
	s.once.Do(func() { s.turn = newSemaphore(1) })
	if s.turn.tryTake() {
		return true
	}
	select {
	case s.turn.taken <- struct{}{}:
		return true
	case <-future.endedChannel():
		return false
	case <-ctx.Done():
		return false
	}
}

func (s *seat) leave() {
	s.turn.release()
}
