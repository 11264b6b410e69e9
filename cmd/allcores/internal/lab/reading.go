package lab

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
)

// A reading turns results into sentences. A sentence that lacks a setting is empty, and is dropped.
type reading struct{ *tune.Results }

// at returns a sweep's setting by its values, in the order of the axes; nil if it did not run.
func (r reading) at(sweep int, values ...string) *tune.Setting {
	if line := r.line(sweep, values...); len(line) > 0 {
		return line[0]
	}
	return nil
}

// line returns the settings that ran and whose first axes have these values, in order.
func (r reading) line(sweep int, values ...string) (line []*tune.Setting) {
	for _, s := range r.Settings {
		matches := s.Sweep == sweep && s.Usable()
		for i, value := range values {
			matches = matches && s.Params[r.Sweeps[sweep].Axes[i].Name] == value
		}
		if matches {
			line = append(line, s)
		}
	}
	return line
}

func (r reading) cpus() string { return strconv.Itoa(r.Machine.Workers) }

func fastest(line []*tune.Setting) *tune.Setting {
	if len(line) == 0 {
		return nil
	}
	return slices.MinFunc(line, func(a, b *tune.Setting) int { return cmp.Compare(a.Median, b.Median) })
}

// knee returns the first setting that is not slower than the fastest.
func (r reading) knee(line []*tune.Setting) *tune.Setting {
	for _, s := range line {
		if r.order(s, fastest(line)) != slower && s.Median < 1.15*fastest(line).Median {
			return s
		}
	}
	return nil
}

// An order is how one setting's time compares with another's.
type order int

const (
	unsaid order = iota // nothing is commonly reported, or the samples cannot tell
	faster
	level
	slower
)

// smallest is the difference that is worth a word, however sure it is.
const smallest = 0.03

func (r reading) order(a, b *tune.Setting) order {
	switch ratio := r.Compare(a, b); {
	case math.IsInf(ratio.High, 0) && math.Abs(math.Log(ratio.Value)) < math.Log(1.25):
		return unsaid // single samples
	case !ratio.Clear() && !math.IsInf(ratio.High, 0), math.Abs(ratio.Value-1) < smallest:
		return level
	case ratio.Value > 1:
		return slower
	}
	return faster
}

// versus says how a compares with b, and whether that is what is commonly reported.
func (r reading) versus(subject string, a *tune.Setting, object string, b *tune.Setting, reported order) string {
	if a == nil || b == nil || a == b {
		return ""
	}
	found, relation := r.order(a, b), "cannot be told from"
	switch found {
	case faster:
		relation = "is " + r.Compare(b, a).Show() + " as fast as"
	case slower:
		relation = "takes " + r.Compare(a, b).Show() + " the time of"
	default:
	}
	return fmt.Sprintf("%s %s %s: %s against %s.%s", subject, relation, object, text.Seconds(a.Median), text.Seconds(b.Median), agreement(found, reported))
}

func agreement(found, reported order) string {
	switch {
	case found == unsaid || reported == unsaid:
		return ""
	case found == reported:
		return " As reported."
	}
	return " Not as reported."
}
