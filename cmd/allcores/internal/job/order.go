package job

import (
	"maps"
	"slices"
	"sync"
)

// A reorderBuffer makes jobs finish in the order of their turns. No worker waits in it: a job that is early is left
// there, and the worker that finishes the one before it finishes that job too.
type reorderBuffer struct {
	mu      sync.Mutex
	next    int64
	early   map[int64]*Attempt // A nil attempt has finished already, and only holds its place.
	waiting map[int64]chan struct{}
}

func newReorderBuffer() *reorderBuffer {
	return &reorderBuffer{early: map[int64]*Attempt{}, waiting: map[int64]chan struct{}{}}
}

// add finishes an attempt now or leaves it for later. It then finishes those that were waiting only for this one.
func (b *reorderBuffer) add(turn int64, attempt *Attempt, finish func(*Attempt) error) error {
	b.mu.Lock()
	isNext := turn == b.next
	if !isNext {
		b.early[turn] = attempt
	}
	b.mu.Unlock()

	for isNext {
		if attempt != nil {
			if err := finish(attempt); err != nil {
				return err
			}
		}
		attempt, isNext = b.advance()
	}
	return nil
}

// advance moves on to the next turn, and returns its attempt if that has ended already.
func (b *reorderBuffer) advance() (*Attempt, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.next++
	if reached, ok := b.waiting[b.next]; ok {
		close(reached)
		delete(b.waiting, b.next)
	}
	attempt, hasEnded := b.early[b.next]
	delete(b.early, b.next)
	return attempt, hasEnded
}

// waitForTurn waits until all jobs before a turn have finished. It returns false if giveUp is closed first.
func (b *reorderBuffer) waitForTurn(turn int64, giveUp <-chan struct{}) bool {
	b.mu.Lock()
	if turn == b.next {
		b.mu.Unlock()
		return true
	}
	reached := make(chan struct{})
	b.waiting[turn] = reached
	b.mu.Unlock()

	select {
	case <-reached:
		return true
	case <-giveUp:
		return false
	}
}

// drain finishes the jobs that are left behind one that never ran. No worker may be running.
func (b *reorderBuffer) drain(finish func(*Attempt) error) error {
	for _, turn := range slices.Sorted(maps.Keys(b.early)) {
		if b.early[turn] == nil {
			continue
		}
		if err := finish(b.early[turn]); err != nil {
			return err
		}
	}
	return nil
}
