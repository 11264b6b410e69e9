package sched

// A shard is a first-in, first-out queue, kept as a linked list of arrays called segments. A channel would make the
// writer and the readers take one lock for each item. Here they share no lock, a writer publishes an item with the
// same store that unlocks the shard, and a reader claims a whole span at a time.
//
// An item has two numbers. Its position counts the items written to this shard before it. Its item number is unique
// among all shards of a queue, and is what spans and errors use.

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Segments double in size between these bounds, so that a short queue does not pay for a long one.
const (
	minSegment = 16
	maxSegment = 512
)

// A segment holds queued items. It is never reused, so a span can point into it without a copy or a lock.
type segment[T any] struct {
	firstNumber int // firstNumber is the item number of items[0].
	items       []T
}

// anySegment is a *segment of any type. It lets workers hold and steal items without knowing their type.
type anySegment interface{ isSegment() }

func (*segment[T]) isSegment() {}

// itemAt returns the item with this number from the worker's span.
func itemAt[T any](w *Worker, number int) *T {
	s := w.span.segment.(*segment[T])
	return &s.items[number-s.firstNumber]
}

// A node links a segment into a shard. It is apart from the segment so that a worker that is stuck in an old segment
// does not keep all later ones from being collected.
type node[T any] struct {
	segment *segment[T]
	start   int // start is the position of the segment's first item.
	next    *node[T]
}

// end returns the position after the segment's last item.
func (n *node[T]) end() int {
	return n.start + len(n.segment.items)
}

type shard[T any] struct {
	// These are the writers' fields. The lowest bit of state is their lock, and the other bits count the items written.
	state  atomic.Int64
	tail   *node[T]
	items  []T // items is tail.segment.items.
	filled int // filled counts the used elements of items.
	credit int // credit is how many more tasks a pool lets the shard take: see admission.go.
	_      [cacheLine]byte

	// These are the readers' fields, and mu is their lock.
	mu      sync.Mutex
	head    *node[T]
	claimed atomic.Int64 // claimed is the position of the first item that no reader has.
	// lastNumber is the item number at which the last claim ended. Numbers are given out in the order of time.
	lastNumber atomic.Int64
	_          [cacheLine]byte
}

// init starts the list with an empty segment, so that head and tail are never nil.
func (s *shard[T]) init() {
	s.tail = &node[T]{segment: &segment[T]{}}
	s.head = s.tail
}

// tryLock takes the writers' lock if it is free. It returns the number of items written so far.
func (s *shard[T]) tryLock() (written int, ok bool) {
	state := s.state.Load()
	if state&1 != 0 {
		return 0, false
	}
	return int(state >> 1), s.state.CompareAndSwap(state, state+1)
}

// lock takes the writers' lock. It can spin, since no writer blocks or runs a callback while it holds that.
func (s *shard[T]) lock() (written int) {
	for {
		written, ok := s.tryLock()
		if ok {
			return written
		}
		runtime.Gosched()
	}
}

// unlock releases the writers' lock, and shows readers the first written items. A shard's only writer calls it
// without taking the lock.
func (s *shard[T]) unlock(written int) {
	s.state.Store(int64(written) << 1)
}

// add returns the element for the next item, which the writer fills before it calls unlock. numbers counts the item
// numbers that the queue has given out.
func (s *shard[T]) add(numbers *atomic.Int64) *T {
	if s.filled == len(s.items) {
		s.grow(numbers)
	}
	s.filled++
	return &s.items[s.filled-1]
}

// grow appends a segment, and takes the item numbers for all of it at once. It is kept out of line, since it is rare.
//
//go:noinline
func (s *shard[T]) grow(numbers *atomic.Int64) {
	size := min(max(2*len(s.items), minSegment), maxSegment)
	s.items = make([]T, size)
	s.filled = 0
	endNumber := int(numbers.Add(int64(size)))
	s.tail.next = &node[T]{
		segment: &segment[T]{firstNumber: endNumber - size, items: s.items},
		start:   s.tail.end(),
	}
	s.tail = s.tail.next
}

// written counts the items that were ever published.
func (s *shard[T]) written() int {
	return int(s.state.Load() >> 1)
}

func (s *shard[T]) hasItems() bool {
	return int(s.claimed.Load()) < s.written()
}

// claim takes up to most items, all from one segment.
func (s *shard[T]) claim(most int) span {
	s.mu.Lock()
	defer s.mu.Unlock()
	from := int(s.claimed.Load())
	written := s.written()
	if from == written {
		return span{}
	}
	if from == s.head.end() {
		// An item has been published beyond this segment, so the next one exists.
		s.head = s.head.next
	}
	to := min(written, from+most, s.head.end())
	s.claimed.Store(int64(to))
	positionToNumber := s.head.segment.firstNumber - s.head.start
	s.lastNumber.Store(int64(to + positionToNumber))
	return span{lo: from + positionToNumber, hi: to + positionToNumber, segment: s.head.segment}
}
