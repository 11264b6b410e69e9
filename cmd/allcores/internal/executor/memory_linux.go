//go:build !portable

package executor

// The kernel reports the peak memory of a job's largest process, so make -j8 would seem to take no more than make -j1.
// The sum is only known by looking while the job runs.

import (
	"time"

	"github.com/prometheus/procfs"
)

// A memoryWatch finds the most memory that the processes of a job hold together.
type memoryWatch struct {
	pid  int
	peak int64
	// resident is the sum of RSS at the time exactAt, when the exact total (PSS) was last read.
	resident int64
	exactAt  time.Time
}

// watchMemory samples the total memory of a process and its descendants. stop ends that, and returns the highest total.
// Sampling takes at most 2% of one CPU however many processes there are, or a third of one if isClose is true.
func watchMemory(p *process, isClose bool) (stop func() int64) {
	shortestPause, longestPause, restPerLook := 10*time.Millisecond, 100*time.Millisecond, 50
	if isClose {
		shortestPause, longestPause, restPerLook = time.Millisecond, 5*time.Millisecond, 2
	}
	w := &memoryWatch{pid: p.pid}
	stopped := make(chan struct{})
	peak := make(chan int64)
	go func() {
		start := time.Now()
		for pause := shortestPause; ; {
			select {
			case <-stopped:
				peak <- w.peak
				return
			case <-time.After(pause):
			}
			before := time.Now()
			w.look()
			rest := time.Duration(restPerLook) * time.Since(before)
			pause = max(shortestPause, min(longestPause, time.Since(start)/20), rest)
		}
	}()
	return func() int64 {
		close(stopped)
		return <-peak
	}
}

func (w *memoryWatch) look() {
	others := descendants(w.pid)
	if len(others) == 0 {
		return // The kernel knows the peak of one process exactly.
	}
	var processes []procfs.Proc
	var resident int64
	for _, pid := range append(others, w.pid) {
		process, err := procfs.NewProc(pid)
		if err != nil {
			continue // It has ended.
		}
		stat, _ := process.Stat()
		processes = append(processes, process)
		resident += int64(stat.ResidentMemory())
	}

	// The sum so far counts a shared page once for each process. The exact figure takes a walk through the page
	// tables, so it is read only when it may well have grown.
	hasGrown := resident > w.resident+w.resident/20
	if resident <= w.peak || !hasGrown && time.Since(w.exactAt) < time.Second {
		return
	}
	var exact int64
	for _, process := range processes {
		usage, _ := process.ProcSMapsRollup() // It may have ended, or be another user's.
		exact += int64(usage.Pss)
	}
	w.peak = max(w.peak, exact)
	w.resident = resident
	w.exactAt = time.Now()
}
