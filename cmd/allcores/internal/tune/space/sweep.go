package space

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/machine"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// Params is a setting: one value for each axis of a sweep, by the axis's name.
type Params map[string]string

// With returns a copy with one value changed.
func (p Params) With(name, value string) Params {
	changed := Params{}
	maps.Copy(changed, p)
	changed[name] = value
	return changed
}

// A Sweep is all combinations of some axes' values.
type Sweep struct {
	Title string `json:"title,omitempty"`
	Axes  []Axis `json:"axes"`
}

// Validate refuses an axis without values, and two axes that set the same thing.
func (s Sweep) Validate() error {
	seen := map[string]bool{}
	for _, axis := range s.Axes {
		name := axis.Name
		if axis.Kind == Env && name == "GOMAXPROCS" {
			name = string(GoMaxProcs)
		}
		if seen[name] {
			return fmt.Errorf("the axis %s is given by two different flags: use only one of them", axis.Name)
		}
		if len(axis.Values) == 0 {
			return fmt.Errorf("the axis %s has no values", axis.Name)
		}
		seen[name] = true
	}
	return nil
}

// Separate returns the sweep of the axes whose values do not compete.
func (s Sweep) Separate() Sweep { return s.filter(func(a Axis) bool { return a.Separate }) }

// Competing returns the sweep of the axes whose values compete.
func (s Sweep) Competing() Sweep { return s.filter(func(a Axis) bool { return !a.Separate }) }

// Varying returns the axes that have several values, or all axes if none has. They are enough to name a setting.
func (s Sweep) Varying() []Axis {
	varying := s.filter(func(a Axis) bool { return len(a.Values) > 1 })
	if len(varying.Axes) == 0 {
		return s.Axes
	}
	return varying.Axes
}

func (s Sweep) filter(keep func(Axis) bool) Sweep {
	kept := Sweep{Title: s.Title}
	for _, axis := range s.Axes {
		if keep(axis) {
			kept.Axes = append(kept.Axes, axis)
		}
	}
	return kept
}

// Size returns the number of settings. It is a float, since a product of ranges easily overflows an int.
func (s Sweep) Size() float64 {
	size := 1.0
	for _, axis := range s.Axes {
		size *= float64(len(axis.Values))
	}
	return size
}

// All yields each combination of values, added to base. The last axis changes fastest.
func (s Sweep) All(base Params) iter.Seq[Params] {
	return func(yield func(Params) bool) {
		if len(s.Axes) == 0 {
			yield(base)
			return
		}
		first := s.Axes[0]
		rest := Sweep{Axes: s.Axes[1:]}
		for _, value := range first.Values {
			for params := range rest.All(base.With(first.Name, value)) {
				if !yield(params) {
					return
				}
			}
		}
	}
}

// Defaults returns base with each competing axis at its default.
func (s Sweep) Defaults(base Params) Params {
	for _, axis := range s.Competing().Axes {
		base = base.With(axis.Name, axis.Default)
	}
	return base
}

// Key returns a map key that is equal for settings that agree on the sweep's axes.
func (s Sweep) Key(params Params) string {
	var key strings.Builder
	for _, axis := range s.Axes {
		key.WriteString(params[axis.Name])
		key.WriteByte(0)
	}
	return key.String()
}

// Placement returns the placement of a setting. The values were checked when their axes were parsed.
func (s Sweep) Placement(params Params) machine.Placement {
	var placement machine.Placement
	for _, axis := range s.Axes {
		value := params[axis.Name]
		if value == None {
			continue
		}
		switch axis.Kind {
		case Pin:
			placement.Pin, _ = allcores.ParseCPUSet(value)
		case Quota:
			placement.Quota, _ = machine.ParseQuota(value)
		case Nice:
			nice, _ := strconv.Atoi(value)
			placement.Nice = &nice
		}
	}
	return placement
}

// Environment returns the variables that a setting sets, each as NAME=value.
func (s Sweep) Environment(params Params) []string {
	var variables []string
	for _, axis := range s.Axes {
		value := params[axis.Name]
		if value == None {
			continue
		}
		switch axis.Kind {
		case Env:
			variables = append(variables, axis.Name+"="+value)
		case GoMaxProcs:
			variables = append(variables, "GOMAXPROCS="+value)
		}
	}
	return variables
}

// Prefix returns what must come before a program in a shell, for it to get a setting's variables and placement.
func (s Sweep) Prefix(params Params) string {
	var prefix string
	for _, word := range slices.Concat(s.assignments(params), s.execWords(params)) {
		prefix += word + " "
	}
	return prefix
}

// assignments returns the words that set a setting's environment variables.
func (s Sweep) assignments(params Params) []string {
	var words []string
	needsEnv := false
	for _, variable := range s.Environment(params) {
		name, value, _ := strings.Cut(variable, "=")
		words = append(words, name+"="+text.ShellLine(value))
		if strings.ContainsAny(name, ".-") { // A shell cannot assign to such a name.
			needsEnv = true
		}
	}
	if needsEnv {
		return slices.Insert(words, 0, "env")
	}
	return words
}

// execWords returns the words that apply a setting's placement, if it has one.
func (s Sweep) execWords(params Params) []string {
	var flags []string
	for _, axis := range s.Axes {
		value := params[axis.Name]
		if axis.Kind.Places() && value != None {
			flags = append(flags, "--"+string(axis.Kind)+"="+value)
		}
	}
	if len(flags) == 0 {
		return nil
	}
	return slices.Concat([]string{"allcores", "exec", "--keep-env"}, flags, []string{"--"})
}
