package space

import (
	"slices"
	"strconv"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/machine"
)

// MachineAxes returns the default axes, for a tuning that names none: GOMAXPROCS and pinning. The sets to pin to are
// one thread of each core, one NUMA node and one socket, where these are smaller than the allowed CPUs. If none of them
// is, one CPU is compared with all.
func MachineAxes(budget machine.Budget, topology []allcores.CPU) []Axis {
	var allowed []allcores.CPU
	for _, place := range topology {
		if slices.Contains(budget.Allowed, place.ID) {
			allowed = append(allowed, place)
		}
	}

	pins := []string{None}
	counts := []int{budget.Workers(), budget.GoDefault(), len(budget.Allowed)}
	for _, set := range hardwareSubsets(allowed) {
		isSmaller := len(set) > 0 && len(set) < len(budget.Allowed)
		if isSmaller && !slices.Contains(pins, set.String()) {
			pins = append(pins, set.String())
			counts = append(counts, len(set))
		}
	}
	if len(pins) == 1 && len(allowed) > 1 {
		pins = append(pins, strconv.Itoa(allowed[0].ID))
	}
	for count := 1; count < len(budget.Allowed); count *= 2 {
		counts = append(counts, count)
	}
	axes := []Axis{NewAxis(GoMaxProcs, string(GoMaxProcs), Counts(counts...)...)}
	if machine.CanPin {
		axes = append(axes, NewAxis(Pin, string(Pin), pins...))
	}
	return axes
}

// hardwareSubsets returns the first thread of each core, the first NUMA node and the first socket.
func hardwareSubsets(places []allcores.CPU) []allcores.CPUSet {
	var perCore, firstNode, firstSocket allcores.CPUSet
	seenCore := map[int]bool{}
	for _, place := range places {
		if !seenCore[place.Core] {
			seenCore[place.Core] = true
			perCore = append(perCore, place.ID)
		}
		if place.Node == places[0].Node {
			firstNode = append(firstNode, place.ID)
		}
		if place.Socket == places[0].Socket {
			firstSocket = append(firstSocket, place.ID)
		}
	}
	return []allcores.CPUSet{perCore, firstNode, firstSocket}
}
