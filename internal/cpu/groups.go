package cpu

import (
	"errors"
	"slices"
)

// Groups has the size of each processor group. Windows divides its CPUs into such groups, of at most 64 each. This
// package numbers the CPUs consecutively through all groups.
type Groups []int

// Count returns the number of CPUs.
func (g Groups) Count() int { return g.Number(len(g), 0) }

// Number returns the number of the CPU that has this index in this group.
func (g Groups) Number(group, index int) int {
	for _, size := range g[:group] {
		index += size
	}
	return index
}

// Mask returns the group that holds the CPUs, and their affinity mask within it. It fails if they span several groups.
func (g Groups) Mask(cpus Set) (group int, mask uint64, err error) {
	for group, size := range g {
		first := g.Number(group, 0)
		isOutside := func(id int) bool { return id < first || id >= first+size }
		if slices.ContainsFunc(cpus, isOutside) {
			continue
		}
		for _, id := range cpus {
			mask |= 1 << (id - first)
		}
		return group, mask, nil
	}
	return 0, 0, errors.New("they are not all in one processor group")
}
