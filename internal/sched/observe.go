package sched

import (
	"slices"
	"time"

	"github.com/allcores/allcores/internal/cpu"
)

// An Observer is given the workers of a call when that has ended.
type Observer interface{ Collect(workers []*Worker) }

// WorkerStats describes one worker.
type WorkerStats struct {
	Items    int           // items run; for ForChunks and Reduce, chunks
	Busy     time.Duration // time spent on them
	ThreadID int           // the system's number for its latest thread; 0 on macOS
	CPUs     []int         // the CPUs that it was seen on between items, in order; empty on macOS
	Nice     int           // as read back from the kernel; 0 except on Linux
}

// observe is called between spans, so that an observed loop pays nothing for each item. It needs w.mu.
func (w *Worker) observe(now time.Duration) {
	seen := w.observed
	if seen == nil {
		return
	}
	if w.taken() > 0 {
		seen.Busy += now - w.since
	}
	if thread := cpu.ThreadID(); thread != seen.ThreadID {
		seen.ThreadID, seen.Nice = thread, cpu.ThreadNice()
	}
	if current, err := cpu.Current(); err == nil {
		if at, known := slices.BinarySearch(seen.CPUs, current); !known {
			seen.CPUs = slices.Insert(seen.CPUs, at, current)
		}
	}
}

// Stats describes a worker that has ended.
func (w *Worker) Stats() WorkerStats {
	stats := *w.observed
	stats.Items = w.banked
	return stats
}
