package lab

// This file has the helpers with which an experiment reads its measurements. Any setting may be missing, because it
// could not run or the lab was interrupted. A missing setting is nil, and a finding that needs it is nil too.

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/allcores/allcores/cmd/allcores/internal/tune"
)

const (
	// minDifference is the smallest difference that is reported. A smaller one is ignored even if it is proven.
	minDifference = 0.03
	// maxEqualRatio bounds the interval of two times' ratio. They are called equal only if all of it is within this
	// factor of 1.
	maxEqualRatio = 1.15
)

type reading struct {
	*tune.Results
	evidence tune.Evidence // It spans all sweeps, which ran in the same rounds.
}

func newReading(results *tune.Results) reading {
	return reading{Results: results, evidence: results.NewEvidence(results.Settings, 1)}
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

// knee returns the first setting of a line that is about as fast as the fastest. It returns nil unless the samples
// show that the gain ends there. For that, the setting before the knee must be proven slower. If the knee is the first
// setting, the second must be proven to gain little.
func (r reading) knee(line []*tune.Setting) *tune.Setting {
	best := fastest(line)
	at := slices.IndexFunc(line, func(s *tune.Setting) bool {
		return r.order(s, best) != Slower && s.Median < maxEqualRatio*best.Median
	})
	if at < 0 || len(line) < 2 {
		return nil
	}
	knee := line[at]
	if at > 0 && r.order(line[at-1], knee) != Slower {
		return nil
	}
	// The next count of workers must be shown to gain nothing much, or the knee could as well lie there.
	if at == 0 && r.evidence.Ratio(knee, line[1]).High > maxEqualRatio {
		return nil
	}
	return knee
}

// order returns how the time of a compares with that of b.
func (r reading) order(a, b *tune.Setting) Order {
	ratio := r.evidence.Ratio(a, b)
	switch {
	case ratio.Low > 1 && ratio.Value > 1+minDifference:
		return Slower
	case ratio.High < 1 && ratio.Value < 1-minDifference:
		return Faster
	case ratio.Low > 1/maxEqualRatio && ratio.High < maxEqualRatio:
		return Equal
	default:
		return Unknown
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
		c.Ratio = r.evidence.Ratio(b, a)
	case Slower:
		c.Ratio = r.evidence.Ratio(a, b)
	}
	return c
}
