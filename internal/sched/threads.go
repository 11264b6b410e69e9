package sched

// Go ends a program that reaches 10,000 threads. To return an error instead, each call that locks its workers to
// threads first reserves as many as it could need, from a count for the whole process.

import (
	"fmt"
	"sync/atomic"
)

// maxLockedThreads leaves half of Go's limit to the rest of the program.
const maxLockedThreads = 5000

var reservedThreads atomic.Int64

// reserveThreads raises the group's reservation to what a limit of this size needs for so many items.
func (g *group) reserveThreads(size, items int) error {
	more := max(0, min(size, items)-g.threads)
	total := int(reservedThreads.Add(int64(more)))
	// A limit that is too high is refused even for a few items, so that the mistake shows on a small input too.
	if size > maxLockedThreads || total > maxLockedThreads {
		releaseThreads(more)
		return fmt.Errorf("allcores: %d locked workers: at most %d workers can be locked to threads at once",
			max(size, total), maxLockedThreads)
	}
	g.threads += more
	return nil
}

func releaseThreads(n int) {
	if n > 0 { // Most calls have none, and should not write to a counter that all CPUs share.
		reservedThreads.Add(int64(-n))
	}
}
