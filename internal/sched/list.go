package sched

// An idle worker must find one that has items to spare. Searching all workers would take long under Workers(100_000),
// so those that may have something put themselves on a list.
//
// The list is kept lazily. A worker never removes itself, and stays listed until a visitor finds nothing there. So a
// busy worker reads one flag of its own and does not touch the list, and each fruitless visit makes the list shorter.

import (
	"sync"
	"sync/atomic"
)

// A workerList is a first-in, first-out list of workers. It serves as a group's steal list and a limit's wait list.
type workerList struct {
	mu    sync.Mutex
	first *listEntry
	last  *listEntry
	count atomic.Int32 // count includes an entry that is being visited.
}

// A listEntry is one worker's place on one list. It is part of the worker, so that listing allocates nothing.
type listEntry struct {
	worker *Worker
	next   *listEntry
	listed atomic.Bool
}

func (l *workerList) empty() bool {
	return l.count.Load() == 0
}

// add lists a worker unless it is listed already. The caller must first make the change that visitors should see.
func (l *workerList) add(entry *listEntry) {
	if entry.listed.Load() {
		return
	}
	l.mu.Lock()
	// A visitor may have had the entry in hand a moment ago, and put it back.
	if !entry.listed.Load() {
		l.count.Add(1)
		l.push(entry)
	}
	l.mu.Unlock()
}

// push appends an entry. The caller holds l.mu.
func (l *workerList) push(entry *listEntry) {
	entry.listed.Store(true)
	if l.first == nil {
		l.first = entry
	} else {
		l.last.next = entry
	}
	l.last = entry
	entry.next = nil
}

// visit takes the first worker off the list and shows it to f. If f returns true, the worker goes back at the end.
// visit reports whether there was a worker to show.
func (l *workerList) visit(f func(*Worker) (keep bool)) bool {
	if l.empty() {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	entry := l.first
	if entry == nil {
		// Another visitor removed the last entry since the check above.
		return false
	}
	l.first = entry.next
	// The flag is cleared before f looks. A worker whose change comes too late for f then lists itself again.
	entry.listed.Store(false)
	keep := f(entry.worker)
	if keep {
		l.push(entry)
	} else {
		l.count.Add(-1)
	}
	return true
}
