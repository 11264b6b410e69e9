package lab

// This file is what an experiment reads its measurements with. Any setting may be missing, since it could not run or
// the lab was interrupted. A missing setting is nil, and a finding that needs it is nil too.

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/allcores/allcores/cmd/allcores/internal/tune"
)

const (
	// minDifference is the smallest difference that is worth a word, however sure it is.
	minDifference = 0.03
	// minRatioWithoutInterval is the smallest ratio that counts when there are only single samples.
	minRatioWithoutInterval = 1.25
	// maxKneeRatio is how much slower than the fastest a knee may look, even if that is not proven.
	maxKneeRatio = 1.15
)

type reading struct {
	*tune.Results
	model *tune.Model // It spans all sweeps, which ran in the same rounds.
}

func newReading(results *tune.Results) reading {
	return reading{Results: results, model: tune.Fit(results.Settings, results.Objective)}
}

// line returns a sweep's usable settings whose first axes have these values, in order.
func (r reading) line(sweep int, values ...string) []*tune.Setting {
	var line []*tune.Setting
	for _, s := range r.Settings {
		if s.Sweep == sweep && s.Usable() && r.startsWith(s, values) {
			line = append(line, s)
		}
	}
	return line
}

func (r reading) startsWith(s *tune.Setting, values []string) bool {
	axes := r.Sweeps[s.Sweep].Axes
	for i, value := range values {
		if s.Params[axes[i].Name] != value {
			return false
		}
	}
	return true
}

// at returns the first setting of a line, or nil.
func (r reading) at(sweep int, values ...string) *tune.Setting {
	line := r.line(sweep, values...)
	if len(line) == 0 {
		return nil
	}
	return line[0]
}

// cpus returns the number of CPUs as a value of an axis.
func (r reading) cpus() string { return strconv.Itoa(r.Machine.Workers) }

// workersOf returns a setting's parameter "workers", which must be a number.
func workersOf(s *tune.Setting) int {
	workers, _ := strconv.Atoi(s.Params["workers"])
	return workers
}

func fastest(line []*tune.Setting) *tune.Setting {
	if len(line) == 0 {
		return nil
	}
	return slices.MinFunc(line, func(a, b *tune.Setting) int { return cmp.Compare(a.Median, b.Median) })
}

// knee returns the first setting of a line that is not slower than the fastest.
func (r reading) knee(line []*tune.Setting) *tune.Setting {
	best := fastest(line)
	for _, s := range line {
		if r.order(s, best) != Slower && s.Median < maxKneeRatio*best.Median {
			return s
		}
	}
	return nil
}

// order returns how the time of a compares with that of b.
func (r reading) order(a, b *tune.Setting) Order {
	ratio := r.model.Difference(a, b).Ratio()
	switch {
	case !ratio.HasInterval() && math.Abs(math.Log(ratio.Value)) < math.Log(minRatioWithoutInterval):
		return Unknown
	case ratio.HasInterval() && !ratio.Significant():
		return Level
	case math.Abs(ratio.Value-1) < minDifference:
		return Level
	case ratio.Value > 1:
		return Slower
	default:
		return Faster
	}
}

// compare returns the [Comparison] of a with b. reported is how a is commonly said to compare.
func (r reading) compare(subject string, a *tune.Setting, object string, b *tune.Setting, reported Order) Finding {
	if a == nil || b == nil || a == b {
		return nil
	}
	c := Comparison{
		Subject:     subject,
		Object:      object,
		SubjectTime: a.Median,
		ObjectTime:  b.Median,
		Found:       r.order(a, b),
		Reported:    reported,
	}
	switch c.Found {
	case Faster:
		c.Ratio = r.model.Difference(b, a).Ratio()
	case Slower:
		c.Ratio = r.model.Difference(a, b).Ratio()
	}
	return c
}
