package runner

import (
	"time"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/machine"
	"github.com/allcores/allcores/internal/adapt"
	"github.com/allcores/allcores/internal/cpu"
	"github.com/allcores/allcores/internal/sched"
)

// memoryForJobs is the share of the free memory that jobs may take before Auto holds back.
const memoryForJobs = 0.7

// adaptive is allcores.Adaptive, but it watches the jobs' CPU time and memory, and not this process's.
func (c *Crew) adaptive() allcores.Option {
	whole, placed := cpu.ReadBudget(), c.Place.Budget()
	mostFree := machine.FreeMemory()
	load := func() (load adapt.Load) {
		// The controller takes the whole process's budget for the capacity.
		load.CPUTime = time.Duration(float64(c.busyTime(placed, whole.SetBy)) * whole.Capacity() / placed.Capacity())
		if free := machine.FreeMemory(); free > 0 {
			mostFree = max(mostFree, free)
			load.MemoryShare = float64(mostFree-free) / (memoryForJobs * float64(mostFree))
		}
		return load
	}
	return func(config *sched.Config) {
		allcores.Adaptive(c.size)(config)
		config.Adaptive.Load = load
	}
}

// busyTime includes running jobs where it can: a job's own CPU time is known only once it ends.
func (c *Crew) busyTime(budget cpu.Budget, limited cpu.Cgroup) time.Duration {
	finished := time.Duration(c.cpuTime.Load())
	if budget.Quota > 0 { // the CPUs' load would be that of other containers too
		return max(finished, time.Duration(float64(limited.Throttling().Throttled)*budget.Quota*float64(cpu.QuotaPeriod)))
	}
	usage, seconds := machine.ReadUsage(), 0.0
	for _, id := range budget.Allowed {
		seconds += usage[id].Busy
	}
	return max(finished, time.Duration(seconds*float64(time.Second)))
}
