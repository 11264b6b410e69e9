package cpu

import (
	"math"

	"github.com/allcores/allcores/cgroup"
)

// A Budget is how much CPU a process can get. Two things limit that: the CPUs that it may run on, and the quota of
// CPU time that its cgroups allow.
type Budget struct {
	Allowed Set
	Quota   float64      // Quota is in CPUs, and 0 if there is none.
	SetBy   cgroup.Group // SetBy is the group that sets Quota.
}

// ReadBudget reads this process's budget afresh. What cannot be read counts as no limit.
func ReadBudget() Budget {
	group, _ := cgroup.Own("cpu") // Without a group this is the zero Group, which has no quota.
	quota, setBy := group.TightestQuota()
	return Budget{Allowed: Allowed(), Quota: quota, SetBy: setBy}
}

// Capacity returns the CPU time that is available in each second, in CPUs.
func (b Budget) Capacity() float64 {
	allowed := float64(len(b.Allowed))
	if b.Quota == 0 {
		return allowed
	}
	return min(allowed, b.Quota)
}

// Workers returns how many threads it takes to use the whole budget.
func (b Budget) Workers() int {
	return max(1, int(math.Ceil(b.Capacity())))
}
