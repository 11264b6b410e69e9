package sched

// A pool holds at most Queue plus Workers unfinished tasks. An exact count of them would be one word that every
// submitter and every worker writes for every task. So the count is changed in bulk: a shard reserves room for many
// tasks at once, which is its credit, and a worker reports its finished tasks once for each span.
//
// The count is therefore too high. A submitter that finds no room first takes back the unused credit and asks the
// workers for their reports, so the pool never counts as full unless it really is.

import (
	"context"
	"errors"
	"sync/atomic"
)

// maxGrant is the most credit that a shard gets at once.
const maxGrant = 128

// admission is a pool's count of the room in use.
type admission struct {
	grant   int      // grant is the credit that a shard gets at once.
	room    notifier // room wakes a submitter that waits for room.
	_       [cacheLine]byte
	used    atomic.Int64 // used is the tasks not yet reported as finished, plus the credit of all shards.
	waiters atomic.Int32 // waiters counts the submitters in putWhenRoom.
}

// reserve lets a locked shard without credit take one more task, and reports whether there was room for it.
func (p *Pool) reserve(s *shard[Task], evenIfFull bool) bool {
	if evenIfFull {
		// The shard goes into debt, which is a negative credit. That too is added to the count in bulk.
		if s.credit <= -p.grant {
			p.used.Add(int64(-s.credit))
			s.credit = 0
		}
		return true
	}
	for {
		used := p.used.Load()
		room := p.config.Queue - int(used-p.limit.size.Load()) // In this order, a huge Queue cannot overflow.
		granted := min(p.grant-s.credit, room)
		if s.credit+granted < 1 {
			return false
		}
		if p.used.CompareAndSwap(used, used+int64(granted)) {
			s.credit += granted
			if s.credit > 1 {
				// This is more than the task needs, and a waiter may have collected from this shard already.
				p.room.notify()
			}
			return true
		}
	}
}

// putWhenRoom is put for a pool that seemed full. If the pool really is, it waits for room if mayBlock is true, and
// returns ErrFull if not.
func (p *Pool) putWhenRoom(ctx context.Context, task Task, fromTask, mayBlock bool) error {
	p.waiters.Add(1)
	defer p.stopWaiting()
	for {
		// The notifier is armed before the look, so that room which appears after the look wakes this goroutine.
		p.room.armed.Store(true)
		p.collectRoom()
		err := p.put(task, fromTask, false)
		if !mayBlock || !errors.Is(err, ErrFull) {
			return err
		}
		select {
		case <-p.room.wakeUp:
		case <-p.closing: // The next put returns ErrClosed.
		case <-ctx.Done():
		case <-p.context().Done():
		}
		if ctx.Err() != nil || p.hasStopped() {
			return p.refusal(ctx)
		}
	}
}

// stopWaiting passes the turn to the next waiter. The one that leaves may have used up a notification, and the next
// must arm the notifier again.
func (p *Pool) stopWaiting() {
	others := p.waiters.Add(-1)
	if others > 0 {
		p.room.wakeOne()
	}
}

// collectRoom makes the count exact, by settling each shard's credit and getting each worker's report.
func (p *Pool) collectRoom() {
	shards := p.tasks.inUse()
	for i := range shards {
		s := &shards[i]
		written := s.lock()
		p.used.Add(int64(-s.credit))
		s.credit = 0
		s.unlock(written)
	}
	// A worker that is not on the steal list has reported all but the task that it is running.
	for range p.stealList.count.Load() {
		p.stealList.visit((*Worker).reportAndCheckUncut)
	}
}

func (p *Pool) itemsFinished(tasks int) {
	p.used.Add(int64(-tasks))
	p.room.notify()
}

func (p *Pool) limitResized() {
	p.room.notify()
}
