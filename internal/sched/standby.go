package sched

// Programs often run one short loop after another. Starting a goroutine costs more than such a loop, and waking a
// thread for it takes longer than the loop lasts. So a helper, which is a loop's worker other than the caller, stands
// by for a moment after its loop: it polls a mailbox, where the next loop can call for it with one atomic write.
//
// The moment is about what a wake-up would cost, so at worst standing by doubles that cost.
//
// Without it, loops that follow each other take 3.2 times as long for 100 tiny items, and 1.5 times for 50 items of
// 1 µs. A loop after serial work gains nothing.
//
// When all CPUs are busy, a new helper arrives long after a short loop has ended. So it too has a mailbox, from the
// start. The loop withdraws its call, and leaves the mailbox to the next loop that gets its memory. Without that, short
// loops in busy handlers take 1.7 times as long.

import (
	"runtime"
	"sync/atomic"
	"time"
)

const (
	standbyTime = 16 * time.Microsecond // A helper leaves when no loop has called for this long.
	firstPoll   = time.Microsecond      // This is the time between two looks at the mailbox, at first.
	slowestPoll = 8 * time.Microsecond  // It grows up to this, since each look costs the next loop a cache miss.
)

// A mailbox is where one helper stands by.
type mailbox struct {
	// call is nil while no helper is here, &listening while one is, and otherwise the group that calls for it.
	call  atomic.Pointer[group]
	calls atomic.Uint32 // calls counts the calls so far, also those that were withdrawn.
	since atomic.Int64  // since is a recent reading of the helper's clock.
	_     [cacheLine]byte
}

var (
	listening     group // This stands for no group, and is never run.
	mailboxes     [127]mailbox
	usedMailboxes atomic.Int32 // No mailbox from this index on has ever had a helper.
)

// callHelper calls for a helper through a mailbox, and reports whether that is a new one which has no goroutine yet.
// The caller holds g.mu.
func (g *group) callHelper() (isNew bool) {
	if g.lateHelper != nil && g.call(g.lateHelper) {
		return false
	}
	for i := range usedMailboxes.Load() {
		if g.call(&mailboxes[i]) {
			return false
		}
	}
	g.called = new(mailbox)
	g.called.call.Store(g)
	if onRealClock() {
		g.called.since.Store(int64(g.startedAt))
		g.lateHelper = g.called
	}
	return true
}

// call reports whether a helper is at the mailbox, and has been asked to join the group.
func (g *group) call(box *mailbox) bool {
	if box.call.Load() != &listening {
		return false
	}
	// A loop inside testing/synctest has another clock, and must not get a goroutine from outside.
	if (time.Duration(box.since.Load()) - g.startedAt).Abs() >= time.Second {
		return false
	}
	box.calls.Add(1)
	isCalled := box.call.CompareAndSwap(&listening, g)
	if isCalled {
		g.called = box
	}
	return isCalled
}

// withdrawCall takes back a call that its helper has not yet accepted, and reports whether it did. The caller holds
// g.mu.
func (g *group) withdrawCall() bool {
	return g.called != nil && g.called.call.CompareAndSwap(g, &listening)
}

// arrive is the life of a helper. It works for the loop in its own mailbox, if one is still there, and then for each
// loop that calls while it stands by.
func arrive(box *mailbox) {
	for g := box.call.Swap(nil); g != nil; g = standBy() {
		if g != &listening {
			g.work()
		}
		if g.callerSlept.Load() {
			// The caller has just been woken, and is queued behind this goroutine. Standing by would delay it.
			return
		}
		if !onRealClock() {
			// On a fake clock, the time to stand by would never pass.
			return
		}
	}
}

// onRealClock is false inside testing/synctest, whose times have no monotonic reading.
func onRealClock() bool {
	now := time.Now()
	return now != now.Round(0) //nolint:staticcheck // Equal would ignore the very difference.
}

// standBy returns a group to help, or nil if none called in time.
func standBy() *group {
	box := claimMailbox()
	if box == nil {
		return nil
	}
	now := clock()
	seenCalls := box.calls.Load()
	box.since.Store(int64(now))
	poll := firstPoll
	lastCall := now
	lastYield := now
	for {
		nextLook := now + poll
		for now < nextLook {
			now = clock()
		}

		calls := box.calls.Load()
		caller := box.call.Load()
		switch {
		case calls != seenCalls:
			// The call is new. It is accepted only at the next look, since a shorter loop is faster alone.
			if calls-seenCalls > 1 {
				// Whole loops fit between two looks, so looking only slows them down.
				poll = min(2*poll, slowestPoll)
			}
			seenCalls = calls
			lastCall = now
		case caller != &listening:
			// The call has lasted from one look to the next. The swap fails if it was withdrawn just now.
			if box.call.CompareAndSwap(caller, nil) {
				return caller
			}
		case now-lastCall > standbyTime:
			// Nobody needs a helper. The swap fails if a loop has called just now.
			if box.call.CompareAndSwap(&listening, nil) {
				return nil
			}
		}

		if now-lastYield > 2*standbyTime {
			// Short loops can keep a helper here for ever, and other goroutines may need its thread.
			box.since.Store(int64(now))
			runtime.Gosched()
			lastYield = now
		}
	}
}

// claimMailbox returns a mailbox in which the calling helper now listens, or nil if all are taken. It uses only
// GOMAXPROCS-1 of them, since a loop's caller needs the last CPU.
func claimMailbox() *mailbox {
	for i := range int32(min(runtime.GOMAXPROCS(0)-1, len(mailboxes))) {
		box := &mailboxes[i]
		if box.call.Load() != nil {
			continue
		}
		if box.call.CompareAndSwap(nil, &listening) {
			markUsed(i)
			return box
		}
	}
	return nil
}

// markUsed makes callHelper search as far as the mailbox with this index.
func markUsed(index int32) {
	for {
		used := usedMailboxes.Load()
		if used > index {
			return
		}
		usedMailboxes.CompareAndSwap(used, index+1)
	}
}
