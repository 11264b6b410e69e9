// Package machine tells the command about the computer: what it is, how busy, and how much of it a process may use.
package machine

import (
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cgroup"
)

// QuotaPeriod is the time over which a quota is enforced.
const QuotaPeriod = 100 * time.Millisecond

// The kernel's least quota is a millisecond in each period. The largest is far above what any kernel supports.
const (
	leastQuota   = 0.01
	largestQuota = 1 << 16
)

// A Budget is how much CPU a process can get. Unlike allcores.Budget it leaves out the topology, which takes several
// files for each CPU to read, and it can describe a process that has yet to start.
type Budget struct {
	Allowed allcores.CPUSet
	Quota   float64      // Quota is in CPUs, and 0 without a limit.
	SetBy   cgroup.Group // SetBy is the group that sets Quota.
}

// ReadBudget reads this process's budget afresh. What cannot be read counts as no limit.
func ReadBudget() Budget {
	budget := Budget{Allowed: allcores.AllowedCPUs()}
	if group, ok := cgroup.Own("cpu"); ok {
		budget.Quota, budget.SetBy = group.TightestQuota()
	}
	return budget
}

// Capacity is the CPU time that is available each second, in CPUs.
func (b Budget) Capacity() float64 {
	allowed := float64(len(b.Allowed))
	if b.Quota == 0 {
		return allowed
	}
	return min(allowed, b.Quota)
}

// Workers is how many threads it takes to use the whole budget.
func (b Budget) Workers() int { return max(1, int(math.Ceil(b.Capacity()))) }

// GoDefault returns the GOMAXPROCS that Go 1.25 and later choose. Those versions see only the process's own cgroup, and
// a quota never takes them below 2.
func (b Budget) GoDefault() int {
	own, ok := cgroup.Own("cpu")
	if !ok || own.Quota() == 0 {
		return len(b.Allowed)
	}
	threads := int(math.Ceil(min(own.Quota(), largestQuota)))
	return min(len(b.Allowed), max(2, threads))
}

// ParseQuota reads a number of CPUs, such as "1.5".
func ParseQuota(text string) (float64, error) {
	quota, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(quota) || quota < leastQuota || quota > largestQuota {
		return 0, fmt.Errorf("%q is not a number of CPUs from %g to %d, such as 1.5", text, leastQuota, largestQuota)
	}
	// The kernel counts in microseconds of each period.
	return math.Round(quota*1e5) / 1e5, nil
}

// OnlineCPUs counts the online CPUs of the whole machine. It returns 0 where that is not known.
func OnlineCPUs() int {
	list, _ := os.ReadFile("/sys/devices/system/cpu/online")
	cpus, _ := allcores.ParseCPUSet(strings.TrimSpace(string(list)))
	return len(cpus)
}
