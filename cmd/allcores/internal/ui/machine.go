package ui

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/machine"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

func hardware(d machine.Description) string {
	line := text.Count(d.Logical, "logical CPU")
	if d.Cores > 0 {
		line += fmt.Sprintf(", %s, %s, %s",
			text.Count(d.Cores, "core"), text.Count(d.Sockets, "socket"), text.Count(d.Nodes, "NUMA node"))
	}
	if d.Model != "" {
		line += " (" + d.Model + ")"
	}
	return line
}

// Machine describes a machine, and the part of it that was allowed, in a line.
func Machine(d machine.Description) string {
	line := fmt.Sprintf("%s, %s; allowed CPUs %s", d.System, hardware(d), allcores.CPUSet(d.Allowed))
	if d.Quota > 0 {
		line += fmt.Sprintf(", quota %g", d.Quota)
	}
	return line
}

// CPUs is what allcores cpus shows, as text or as JSON.
type CPUs struct {
	machine.Description
	Quota            *float64 `json:"quota"`
	QuotaCgroup      string   `json:"quota_cgroup,omitempty"`
	Periods          int64    `json:"periods"`
	ThrottledPeriods int64    `json:"throttled_periods"`
	Throttled        float64  `json:"throttled_s"`
	GoDefault        int      `json:"go_default"`
	Advice           string   `json:"advice,omitempty"`
}

// NewCPUs describes this process's budget.
func NewCPUs(budget machine.Budget) CPUs {
	throttling := machine.ReadThrottling(budget.SetBy)
	c := CPUs{
		Description:      machine.Describe(),
		QuotaCgroup:      budget.SetBy.Dir(),
		Periods:          throttling.Periods,
		ThrottledPeriods: throttling.Throttled,
		Throttled:        throttling.Time.Seconds(),
		GoDefault:        budget.GoDefault(),
	}
	if budget.Quota > 0 {
		c.Quota = &budget.Quota
	}
	chosen, _ := strconv.Atoi(os.Getenv("GOMAXPROCS"))
	if chosen > c.Workers {
		c.Advice = fmt.Sprintf("GOMAXPROCS is set to %d, above the budget: set it to %d", chosen, c.Workers)
	} else if chosen < 1 && c.GoDefault != c.Workers {
		c.Advice = fmt.Sprintf("set GOMAXPROCS=%d, or start programs with allcores exec", c.Workers)
	}
	return c
}

func (c CPUs) String() string {
	var lines strings.Builder
	add := func(label, value string) { fmt.Fprintf(&lines, "%-12s%s\n", label, text.Safe(value)) }
	add("workers", strconv.Itoa(c.Workers))
	add("machine", hardware(c.Description))
	add("allowed", allcores.CPUSet(c.Allowed).String())
	if c.Quota == nil {
		add("quota", "none")
	} else {
		add("quota", fmt.Sprintf("%g, set by %s", *c.Quota, c.QuotaCgroup))
		add(
			"throttled",
			fmt.Sprintf("in %d of %d periods, for %s", c.ThrottledPeriods, c.Periods, text.Seconds(c.Throttled)),
		)
	}
	add("Go chooses", fmt.Sprint("GOMAXPROCS=", c.GoDefault))
	if c.Advice != "" {
		add("advice", c.Advice)
	}
	return lines.String()
}
