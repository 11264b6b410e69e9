package sched

// A long queue makes a stream of tiny items fast, since its goroutines then rarely wake each other, and it keeps the
// workers busy behind a slow item. But each result in it takes memory, and is wasted if the consumer leaves. So unless
// the user has set its length, the queue starts short, and grows only while it is what holds the consumer back.
//
// The feeder decides that once for each round of the queue, from two times: how long the consumer has waited for
// results, and how long a worker was idle while the feeder waited for room. If both are long, the queue doubles. If the
// consumer has hardly waited, it shrinks.

import (
	"math"
	"sync/atomic"
	"time"
)

const (
	longWaitDivisor  = 32  // A wait is long if it exceeds the round's time divided by this.
	shortWaitDivisor = 256 // A wait is short if it is below the round's time divided by this.
)

// readAhead.idleSince holds one of these markers when it does not hold a time.
const (
	feederRuns  = 0             // The feeder is not waiting.
	noneIdleYet = math.MinInt64 // The feeder is waiting, and no worker has gone idle since it began to.
)

// readAhead chooses the length of a stream's queue.
type readAhead struct {
	isFixed bool
	length  atomic.Int64
	// idleSince is when the first worker went idle during the feeder's wait.
	idleSince    atomic.Int64
	consumerWait atomic.Int64

	// Only the feeder uses these fields.
	roundStart time.Duration
	roundFirst int // roundFirst is the first item of the round.
	workerWait time.Duration
}

func (r *readAhead) init(config *Config, workers int, now time.Duration) {
	r.isFixed = config.HasQueue
	r.roundStart = now
	length := min(workers, defaultQueue)
	if r.isFixed {
		length = min(config.Queue, math.MaxInt/2) // A sum with it must not overflow.
	}
	r.length.Store(int64(length))
}

// queue returns how many items the stream may hold beyond one for each worker.
func (r *readAhead) queue() int {
	return int(r.length.Load())
}

func (r *readAhead) consumerWaited(wait time.Duration) {
	r.consumerWait.Add(int64(wait))
}

func (r *readAhead) feederWaits() {
	r.idleSince.Store(noneIdleYet)
}

func (r *readAhead) workerIdle() {
	if r.idleSince.Load() == noneIdleYet {
		r.idleSince.CompareAndSwap(noneIdleYet, int64(clock()))
	}
}

// feederGoesOn ends the feeder's wait. If a round is complete, it also adjusts the length of the queue.
func (r *readAhead) feederGoesOn(written, workers int) {
	idleSince := r.idleSince.Swap(feederRuns)
	if r.isFixed {
		return
	}
	now := clock()
	if idleSince != noneIdleYet {
		r.workerWait += now - time.Duration(idleSince)
	}
	length := r.queue()
	if written-r.roundFirst < length+workers {
		return
	}

	round := now - r.roundStart
	consumerWait := time.Duration(r.consumerWait.Swap(0))
	if min(consumerWait, r.workerWait) > round/longWaitDivisor {
		length *= 2
	} else if consumerWait < round/shortWaitDivisor {
		length -= length / 4
	}
	r.length.Store(int64(min(max(length, workers), defaultQueue)))
	r.roundStart = now
	r.roundFirst = written
	r.workerWait = 0
}
