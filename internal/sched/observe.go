package sched

// Statistics are sampled between spans, so that an observed call pays nothing for each item.

import (
	"slices"
	"time"

	"github.com/allcores/allcores/internal/cpu"
)

// An Observer wants the statistics of a call.
type Observer interface {
	// Collect is given the call's workers once all have ended.
	Collect(workers []*Worker)
}

// WorkerStats describes one worker. It has the fields of allcores.WorkerStats, which documents them.
type WorkerStats struct {
	Items    int
	Busy     time.Duration
	ThreadID int
	CPUs     []int
	Nice     int
}

// Stats describes a worker that was given to an Observer.
func (w *Worker) Stats() WorkerStats {
	stats := *w.observed
	stats.Items = w.finishedBefore
	return stats
}

// observe takes a sample at the end of a span, on the worker's own goroutine. The caller holds w.mu.
func (w *Worker) observe(now time.Duration) {
	stats := w.observed
	if stats == nil {
		return
	}
	if w.taken() > 0 { // Otherwise the worker has been idle since spanStart.
		stats.Busy += now - w.spanStart
	}
	thread := cpu.ThreadID()
	if thread != stats.ThreadID {
		// The nice value takes a system call, so it is read once for each thread.
		stats.ThreadID = thread
		stats.Nice = cpu.ThreadNice()
	}
	current, err := cpu.Current()
	if err != nil {
		// This system does not tell, and the list stays empty.
		return
	}
	index, known := slices.BinarySearch(stats.CPUs, current)
	if !known {
		stats.CPUs = slices.Insert(stats.CPUs, index, current)
	}
}
