package tune

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/allcores/allcores/internal/cpu"
)

// A Sweep is all combinations of some axes' values.
type Sweep struct {
	Title string `json:"title,omitempty"`
	Axes  []Axis `json:"axes"`
}

// Params holds one value for each axis of a sweep, by the axis's name.
type Params map[string]string

// With returns a copy with one value changed.
func (p Params) With(name, value string) Params {
	changed := Params{}
	maps.Copy(changed, p)
	changed[name] = value
	return changed
}

// Label names a setting by the axes that vary, such as "workers=4 pin=0-1".
func (s Sweep) Label(p Params) string {
	var parts []string
	for _, axis := range s.Varying() {
		parts = append(parts, axis.Name+"="+p[axis.Name])
	}
	return strings.Join(parts, " ")
}

// Varying returns the axes with several values, or all if there are none such.
func (s Sweep) Varying() []Axis {
	if varying := s.only(func(a Axis) bool { return len(a.Values) > 1 }).Axes; len(varying) > 0 {
		return varying
	}
	return s.Axes
}

func (s Sweep) only(keep func(Axis) bool) Sweep {
	s.Axes = slices.DeleteFunc(slices.Clone(s.Axes), func(a Axis) bool { return !keep(a) })
	return s
}

func (s Sweep) separate() Sweep  { return s.only(func(a Axis) bool { return a.Separate }) }
func (s Sweep) competing() Sweep { return s.only(func(a Axis) bool { return !a.Separate }) }

// size is a float, since a product of ranges easily overflows.
func (s Sweep) size() float64 {
	size := 1.0
	for _, axis := range s.Axes {
		size *= float64(len(axis.Values))
	}
	return size
}

// all yields each combination, added to base.
func (s Sweep) all(base Params) iter.Seq[Params] {
	return func(yield func(Params) bool) {
		if len(s.Axes) == 0 {
			yield(base)
			return
		}
		for _, value := range s.Axes[0].Values {
			for params := range (Sweep{Axes: s.Axes[1:]}).all(base.With(s.Axes[0].Name, value)) {
				if !yield(params) {
					return
				}
			}
		}
	}
}

// defaults returns base with each competing axis at its default.
func (s Sweep) defaults(base Params) Params {
	for _, axis := range s.competing().Axes {
		base = base.With(axis.Name, axis.Default)
	}
	return base
}

func (s Sweep) key(p Params) string {
	var key []byte
	for _, axis := range s.Axes {
		key = append(append(key, p[axis.Name]...), 0)
	}
	return string(key)
}

func (s Sweep) check() error {
	seen := map[string]bool{}
	for _, axis := range s.Axes {
		name := axis.Name
		if axis.Kind == Env && name == "GOMAXPROCS" {
			name = string(GoMaxProcs)
		}
		if seen[name] || len(axis.Values) == 0 {
			return fmt.Errorf("the axis %s is given in two ways, or has no values", axis.Name)
		}
		seen[name] = true
	}
	return nil
}

// MachineAxes sweeps GOMAXPROCS, and the ways to pin that differ on this machine: a thread for each core, and one
// NUMA node or socket. On a machine without those, it compares one CPU with all.
func MachineAxes(budget cpu.Budget, topology []cpu.Place) []Axis {
	var perCore, oneNode, oneSocket cpu.Set
	places := slices.DeleteFunc(slices.Clone(topology), func(p cpu.Place) bool { return !slices.Contains(budget.Allowed, p.ID) })
	cores := map[int]bool{}
	for _, place := range places {
		if !cores[place.Core] {
			cores[place.Core], perCore = true, append(perCore, place.ID)
		}
		if place.Node == places[0].Node {
			oneNode = append(oneNode, place.ID)
		}
		if place.Socket == places[0].Socket {
			oneSocket = append(oneSocket, place.ID)
		}
	}
	pins, counts := []string{None}, []int{budget.Workers(), budget.GoDefault(), len(budget.Allowed)}
	for _, set := range []cpu.Set{perCore, oneNode, oneSocket} {
		if len(set) > 0 && len(set) < len(budget.Allowed) && !slices.Contains(pins, set.String()) {
			pins, counts = append(pins, set.String()), append(counts, len(set))
		}
	}
	if len(pins) == 1 && len(places) > 1 {
		pins = append(pins, strconv.Itoa(places[0].ID))
	}
	for n := 1; n < len(budget.Allowed); n *= 2 {
		counts = append(counts, n)
	}
	return []Axis{NewAxis(GoMaxProcs, string(GoMaxProcs), Counts(counts...)...), NewAxis(Pin, string(Pin), pins...)}
}

// Counts returns numbers as the values of an axis: in order, and each once.
func Counts(numbers ...int) (values []string) {
	for _, n := range slices.Compact(slices.Sorted(slices.Values(numbers))) {
		values = append(values, strconv.Itoa(n))
	}
	return values
}
