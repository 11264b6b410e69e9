package lab

// This file has the types with which an experiment declares its settings.

import (
	"github.com/allcores/allcores/cmd/allcores/internal/executor"
	"github.com/allcores/allcores/cmd/allcores/internal/machine"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/space"
)

// An experiment is a question, and the way to answer it.
type experiment struct {
	name      string // It is also the name of the workload.
	question  string
	published string // what is commonly reported
	measure   string // what the workload's time is, such as "time per task"

	// sweeps returns the settings to measure on this machine.
	sweeps func(*setup) []sweep
	// findings reads the measurements. It may return nil for a finding whose settings did not run.
	findings func(reading) []Finding
}

// A sweep is a set of settings to measure. The workload gets each parameter as --NAME=VALUE, unless flags has other
// arguments for that value.
type sweep struct {
	title string
	axes  []space.Axis
	flags map[string][]string
}

// A setup holds the facts about this machine and this run from which an experiment chooses its sweeps.
type setup struct {
	machine.Budget
	host      executor.Host
	full      bool
	omissions []Omission
}

// countsUpToCPUs returns the powers of two below the number of CPUs, that number, and some more counts.
func (s *setup) countsUpToCPUs(more ...int) []string {
	counts := append([]int{s.Workers()}, more...)
	for count := 1; count < s.Workers(); count *= 2 {
		counts = append(counts, count)
	}
	return space.Counts(counts...)
}

func param(name string, values ...string) space.Axis {
	return space.NewAxis(space.Param, name, values...)
}
