package allcores

import (
	"time"

	"github.com/allcores/allcores/internal/sched"
)

// Stats describes the workers of one call. See [Observe].
type Stats struct {
	// Workers has an entry for each worker that started. Workers start only while there is work for them, so there
	// may be fewer than the limit.
	Workers []WorkerStats
}

// WorkerStats describes one worker.
type WorkerStats struct {
	// Items counts the items that the worker ran. For [ForChunks], [Reduce] and [Fold], it counts chunks.
	Items int
	// Busy is the time that it spent on them.
	Busy time.Duration
	// ThreadID is the system's number for its latest thread. It is 0 except on Linux and Windows.
	ThreadID int
	// CPUs lists, in order, the CPUs that it was seen on between items. It is empty except on Linux and Windows.
	CPUs []int
	// Nice is its thread's nice value, as read back from the kernel. It is 0 except on Linux.
	Nice int
}

// Observe makes a call record what each of its workers did. The call fills stats before it returns, and a [Pool] does
// so before Wait returns.
func Observe(stats *Stats) Option {
	return func(c *sched.Config) {
		if stats == nil {
			c.Observer = nil
			return
		}
		c.Observer = (*statsObserver)(stats)
	}
}

// A statsObserver is a Stats with the method that the scheduler needs, so that the method stays out of the public API.
type statsObserver Stats

func (s *statsObserver) Collect(workers []*sched.Worker) {
	s.Workers = make([]WorkerStats, len(workers))
	for i, w := range workers {
		s.Workers[i] = WorkerStats(w.Stats())
	}
}
