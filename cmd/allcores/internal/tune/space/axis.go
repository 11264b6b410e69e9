// Package space describes what a tuning may vary.
//
// An [Axis] is one thing that varies, such as a parameter of the command or its CPU quota. A setting is one value
// from each axis, held as [Params]. A [Sweep] is every such combination of some axes.
package space

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/machine"
)

// A Kind says how an axis reaches the command. Its value is stored in results files, and is the name of its flag.
type Kind string

// The kinds of axis. The user names an axis of kind Param or Env. Any other axis is named after its kind.
const (
	Param      Kind = "param"
	Env        Kind = "env"
	GoMaxProcs Kind = "gomaxprocs"
	Pin        Kind = "pin"
	Nice       Kind = "nice"
	Quota      Kind = "cpus"
)

// None is the value that leaves a thing as inherited. For a Param it is a value like any other.
const None = "none"

// Places reports whether the kind is part of a [Placement].
func (k Kind) Places() bool { return k == Pin || k == Nice || k == Quota }

// inherited returns the value that a command gets without an axis of this kind, or "" if that is not known.
func (k Kind) inherited() string {
	switch k {
	case GoMaxProcs:
		return strconv.Itoa(machine.ReadBudget().GoDefault())
	case Pin:
		return machine.ReadBudget().Allowed.String()
	case Nice:
		return strconv.Itoa(machine.Nice())
	default:
		return ""
	}
}

// An Axis is one thing that varies.
type Axis struct {
	Name    string   `json:"name"`
	Kind    Kind     `json:"kind"`
	Values  []string `json:"values"`
	Default string   `json:"default"`
	// Separate says that the values do not compete: each gets a best setting of its own.
	Separate bool `json:"separate,omitempty"`
	// Inherits is true if the command would get the value Default even without this axis.
	Inherits bool `json:"inherits,omitempty"`
	// Splits says that a value of a Param is any number of arguments, written as for a shell.
	Splits bool `json:"splits,omitempty"`
}

// NewAxis returns an axis of one or more values. Its default is what the command would get anyway, if that is among
// the values, and otherwise the first value.
func NewAxis(kind Kind, name string, values ...string) Axis {
	return Axis{
		Name:     name,
		Kind:     kind,
		Values:   values,
		Default:  defaultValue(kind, values),
		Inherits: kind.inherited() != "" && slices.Contains(values, kind.inherited()),
		Separate: kind == Quota, // A larger quota is nearly always faster, so comparing quotas would tell nothing.
	}
}

// NewSeparateParam returns a parameter whose values are different work, and so do not compete.
func NewSeparateParam(name string, values ...string) Axis {
	axis := NewAxis(Param, name, values...)
	axis.Separate = true
	return axis
}

func defaultValue(kind Kind, values []string) string {
	if kind != Param && slices.Contains(values, None) {
		return None
	}
	inherited := kind.inherited()
	if inherited != "" && slices.Contains(values, inherited) {
		return inherited
	}
	return values[0]
}

// DefaultIsInherited reports whether the axis's default is the same as not setting it.
func (a Axis) DefaultIsInherited() bool { return a.Kind != Param && (a.Inherits || a.Default == None) }

// Numbers returns the values as numbers, or nil if any of them is not a number.
func (a Axis) Numbers() []float64 {
	if a.Kind == Pin { // "3" names a CPU, and is no amount.
		return nil
	}
	var numbers []float64
	for _, value := range a.Values {
		number, err := strconv.ParseFloat(value, 64)
		if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
			return nil
		}
		numbers = append(numbers, number)
	}
	return numbers
}

var workerWords = []string{
	"work", "thread", "proc", "job", "core", "cpu", "parallel", "concurren", "goroutine", "conn", "client",
}

// CountsWorkers reports whether the axis seems to be a number of workers. It goes by the name, since nothing else
// says what a parameter means.
func (a Axis) CountsWorkers() bool {
	if a.Kind == Quota {
		return false
	}
	name := strings.ToLower(a.Name)
	inName := func(word string) bool { return strings.Contains(name, word) }
	return name == "j" || slices.ContainsFunc(workerWords, inName)
}

// Counts returns numbers as the values of an axis: in order, and each once.
func Counts(numbers ...int) []string {
	var values []string
	for _, number := range slices.Compact(slices.Sorted(slices.Values(numbers))) {
		values = append(values, strconv.Itoa(number))
	}
	return values
}
