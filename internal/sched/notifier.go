package sched

// A waiter first arms the notifier and then checks its condition. The other side first changes the condition and then
// looks whether the notifier is armed. At least one of them sees what the other did, so no wake-up is lost.
//
// sync.Cond would need a lock around each change, and its Wait cannot also wait for a context.

import "sync/atomic"

// A notifier wakes a goroutine that waits for a condition. While nobody waits, notifying costs one read.
type notifier struct {
	armed  atomic.Bool
	wakeUp chan struct{} // wakeUp may hold a stale value, so a waiter checks its condition again.
}

func (n *notifier) init() {
	n.wakeUp = make(chan struct{}, 1)
}

// notify wakes a waiter, if there is one. The caller must first make the change that the waiter should see.
func (n *notifier) notify() {
	if !n.armed.Load() {
		return
	}
	// Of several that notify at once, only one has to use the channel.
	wasArmed := n.armed.Swap(false)
	if wasArmed {
		n.wakeOne()
	}
}

// wakeOne wakes a waiter even if the notifier is not armed.
func (n *notifier) wakeOne() {
	select {
	case n.wakeUp <- struct{}{}:
	default: // A wake-up is already waiting to be received.
	}
}

// await waits until ready returns true, and reports whether that came before done was closed.
func (n *notifier) await(done <-chan struct{}, ready func() bool) bool {
	for {
		n.armed.Store(true)
		if ready() {
			return true
		}
		select {
		case <-n.wakeUp:
		case <-done:
			return false
		}
	}
}
