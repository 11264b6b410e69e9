package executor

// A job must not time out because allcores was stopped: by Ctrl-Z, SIGSTOP, docker pause or a Slurm suspension. Only
// Ctrl-Z can be caught. So the clock reads the time at every heartbeat, and counts a long gap between two readings as
// a pause. The first reading after the pause finds the gap, and timers take one too, so none can fire too early.

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	heartbeat = 50 * time.Millisecond
	// shortestGap is well above the 100 ms for which a CPU quota holds a process up.
	shortestGap = 400 * time.Millisecond
)

// A clock counts the time for which this process has been stopped. The zero clock starts when it is first read.
type clock struct {
	mu       sync.Mutex
	lastLook time.Time
	total    time.Duration
}

// paused returns the length of all pauses so far.
func (c *clock) paused() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if c.lastLook.IsZero() {
		go c.beat()
	} else if gap := now.Sub(c.lastLook); gap > shortestGap {
		c.total += gap - heartbeat
	}
	c.lastLook = now
	return c.total
}

// beat runs until the process ends.
func (c *clock) beat() {
	for range time.Tick(heartbeat) {
		c.paused()
	}
}

// pause counts the time that wait takes as a pause, however short.
func (c *clock) pause(wait func()) {
	c.paused()
	c.mu.Lock()
	defer c.mu.Unlock()
	wait()
	now := time.Now()
	c.total += now.Sub(c.lastLook)
	c.lastLook = now
}

// A timer is a time.Timer that does not count pauses.
type timer struct {
	current   atomic.Pointer[time.Timer]
	isStopped atomic.Bool
}

// afterFunc calls f once so much time has passed outside of pauses.
func (c *clock) afterFunc(wait time.Duration, f func()) *timer {
	t := new(timer)
	pausedBefore := c.paused()
	deadline := time.Now().Add(wait)
	var fire func()
	fire = func() {
		if t.isStopped.Load() {
			return
		}
		// The time is read first, so that a pause between the two readings can only postpone f.
		left := time.Until(deadline)
		left += c.paused() - pausedBefore
		if left > 0 {
			t.current.Store(time.AfterFunc(left, fire))
			return
		}
		f()
	}
	t.current.Store(time.AfterFunc(wait, fire))
	return t
}

// stop cancels the timer. If the timer is firing at that moment, its function may still be called.
func (t *timer) stop() {
	t.isStopped.Store(true)
	t.current.Load().Stop()
}
