package runner

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

// A line lets finished jobs print in the order in which they were submitted. No worker waits in it: a job that is
// early is left there, and printed by the worker that finishes the one before.
type line struct {
	next atomic.Int64
	mu   sync.Mutex
	left map[int64]*attempt
}

func (l *line) isFirst(turn int64) bool { return l.next.Load() == turn }

func (l *line) arrive(a *attempt, report func(*attempt) error) error {
	l.mu.Lock()
	if !l.isFirst(a.turn) {
		l.left[a.turn] = a
		a = nil
	}
	l.mu.Unlock()
	for a != nil {
		if err := report(a); err != nil {
			return err
		}
		l.mu.Lock()
		next := l.next.Add(1)
		a = l.left[next]
		delete(l.left, next)
		l.mu.Unlock()
	}
	return nil
}

// drain reports the jobs that are left behind one that never ran.
func (l *line) drain(report func(*attempt) error) error {
	for _, turn := range slices.Sorted(maps.Keys(l.left)) {
		if err := report(l.left[turn]); err != nil {
			return err
		}
	}
	return nil
}
