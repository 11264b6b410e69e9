package sched

// The default number of workers follows the CPU budget, which can change while the program runs. Reading the budget
// takes several files, and so far longer than a short loop. All calls therefore share one reading for a second.

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/allcores/allcores/internal/cpu"
)

const budgetLifetime = time.Second

type cachedBudget struct {
	workers  int
	capacity float64
	readAt   time.Duration
}

var lastBudget atomic.Pointer[cachedBudget]

// budget returns a recent reading of the CPU budget.
func budget(now time.Duration) *cachedBudget {
	b := lastBudget.Load()
	// The age is negative if a call inside testing/synctest finds a reading from outside.
	if b == nil || (now-b.readAt).Abs() > budgetLifetime {
		fresh := cpu.ReadBudget()
		b = &cachedBudget{workers: fresh.Workers(), capacity: fresh.Capacity(), readAt: now}
		lastBudget.Store(b)
	}
	return b
}

// defaultWorkers returns the limit of a call that names none.
func defaultWorkers(now time.Duration) int {
	return min(runtime.GOMAXPROCS(0), budget(now).workers)
}
