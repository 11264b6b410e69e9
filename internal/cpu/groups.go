package cpu

import (
	"errors"
	"slices"
)

// Groups has the size of each processor group of Windows, which has at most 64 CPUs in one. A CPU's number counts
// through all of them in order.
type Groups []int

// Count returns the number of CPUs.
func (g Groups) Count() int { return g.Number(len(g), 0) }

// Number returns that of a CPU, given its place in a group.
func (g Groups) Number(group, index int) int {
	for _, size := range g[:group] {
		index += size
	}
	return index
}

// Mask returns the group of some CPUs, and a bit for each in it. It fails unless they are all in one.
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
