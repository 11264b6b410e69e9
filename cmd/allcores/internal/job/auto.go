package job

import (
	"time"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cgroup"
	"github.com/allcores/allcores/cmd/allcores/internal/machine"
)

// memoryForJobs is the share of the free memory that jobs may take before Auto holds back.
const memoryForJobs = 0.7

// newLoadMeter lets allcores.Adaptive watch the jobs' CPU time and memory, and not those of this process.
func (p *Pool) newLoadMeter() func() allcores.Load {
	whole := machine.ReadBudget()
	mostFree := machine.FreeMemory()
	return func() allcores.Load {
		// Adaptive compares the time with the whole process's budget, of which pinned jobs have only a part.
		scale := whole.Capacity() / p.budget.Capacity()
		load := allcores.Load{CPUTime: time.Duration(scale * float64(p.busyTime(whole.SetBy)))}
		if free := machine.FreeMemory(); free > 0 {
			mostFree = max(mostFree, free)
			load.MemoryShare = float64(mostFree-free) / (memoryForJobs * float64(mostFree))
		}
		return load
	}
}

// busyTime estimates the CPU time that jobs have used. A job's own CPU time is known only once it has ended, so running
// jobs are estimated from the cgroup's throttling, or from the load of the allowed CPUs.
func (p *Pool) busyTime(limitedBy cgroup.Group) time.Duration {
	finished := time.Duration(p.cpuTime.Load())
	if p.budget.Quota > 0 {
		// The CPUs' load would include other containers. But each throttled period has used the whole quota.
		fullPeriods := float64(machine.ReadThrottling(limitedBy).Throttled)
		return max(finished, time.Duration(fullPeriods*p.budget.Quota*float64(machine.QuotaPeriod)))
	}
	usage := machine.ReadUsage()
	seconds := 0.0
	for _, id := range p.budget.Allowed {
		seconds += usage[id].Busy
	}
	return max(finished, time.Duration(seconds*float64(time.Second)))
}
