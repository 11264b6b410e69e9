package sched

// A queue takes items from many writers. They all use the first shard, and so keep their order, until two of them
// collide. From then on they spread over all shards, and a writer that finds a shard locked tries the next one.

import (
	"runtime"
	"sync/atomic"
)

// maxShards bounds what a reader must look through to know that a queue is empty.
const maxShards = 32

type queue[T any] struct {
	shards  []shard[T]
	spread  atomic.Bool   // spread is true once writers have collided.
	seed    atomic.Uint32 // seed decides which writers share a shard: see preferredShard.
	_       [cacheLine]byte
	numbers atomic.Int64 // numbers counts the item numbers that the shards have taken.
}

func (q *queue[T]) init(shards int) {
	q.shards = make([]shard[T], min(shards, maxShards))
	for i := range q.shards {
		q.shards[i].init()
	}
}

// lock returns a shard that is locked for writing, and the number of items written to it.
func (q *queue[T]) lock() (*shard[T], int) {
	if !q.spread.Load() {
		written, ok := q.shards[0].tryLock()
		if ok {
			return &q.shards[0], written
		}
	}
	return q.lockAny()
}

// lockAny is lock once writers have collided.
func (q *queue[T]) lockAny() (*shard[T], int) {
	index := preferredShard(q.seed.Load(), len(q.shards))
	for tries := 1; ; tries++ {
		written, ok := q.shards[index].tryLock()
		if ok {
			// Readers must know of the other shards before an item is published in one.
			if !q.spread.Load() {
				q.spread.Store(true)
			}
			if tries > 1 && written%reseedEvery == 0 {
				// Two writers prefer the same shard, and another seed may part them.
				q.seed.Add(1)
			}
			return &q.shards[index], written
		}
		index++
		if index == len(q.shards) {
			index = 0
		}
		if tries >= len(q.shards) {
			// All shards were locked, and their writers may need this thread in order to finish.
			runtime.Gosched()
		}
	}
}

// inUse returns the shards that may have been written to.
func (q *queue[T]) inUse() []shard[T] {
	if q.spread.Load() {
		return q.shards
	}
	return q.shards[:1]
}

// claim takes up to most items from one shard. It searches from the index start on, and wraps around. Of the first few
// shards that have items, it takes the one with the oldest. Taking turns would let those in a long shard wait longest.
func (q *queue[T]) claim(start, most int) span {
	const compared = 4
	shards := q.inUse()
	for {
		var oldest *shard[T]
		found := 0
		for i := 0; i < len(shards) && found < compared; i++ {
			s := &shards[(start+i)%len(shards)]
			if !s.hasItems() {
				continue
			}
			found++
			if oldest == nil || s.lastNumber.Load() < oldest.lastNumber.Load() {
				oldest = s
			}
		}
		if oldest == nil {
			return span{}
		}
		claimed := oldest.claim(most)
		if !claimed.empty() { // Another reader may have been faster.
			return claimed
		}
	}
}

func (q *queue[T]) hasItems() bool {
	shards := q.inUse()
	for i := range shards {
		if shards[i].hasItems() {
			return true
		}
	}
	return false
}
