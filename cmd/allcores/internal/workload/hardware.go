package workload

// This file checks that the machine has what a workload needs.

import (
	"errors"
	"fmt"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/machine"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// checkMemory refuses to take more than three quarters of the free memory.
func checkMemory(bytes int64) error {
	free := machine.FreeMemory()
	if free > 0 && bytes > free/4*3 {
		return fmt.Errorf("it needs %s of memory, and %s are free", text.Size(bytes), text.Size(free))
	}
	return nil
}

// A cpuPair is the CPUs for two parties.
type cpuPair [2]int

// sameCPU returns the first allowed CPU for both parties.
func sameCPU() cpuPair {
	first := allcores.CPUs().Allowed[0]
	return cpuPair{first, first}
}

// differentCPUs returns two allowed CPUs, on different cores if it can.
func differentCPUs() (cpuPair, error) {
	budget := allcores.CPUs()
	if len(budget.Allowed) < 2 {
		return cpuPair{}, errors.New("only one CPU is allowed")
	}
	coreOf := map[int]int{}
	for _, place := range budget.Topology {
		coreOf[place.ID] = place.Core
	}
	first := budget.Allowed[0]
	for _, id := range budget.Allowed {
		if coreOf[id] != coreOf[first] {
			return cpuPair{first, id}, nil
		}
	}
	return cpuPair{first, budget.Allowed[1]}, nil
}
