package tune

// This file says what a contest's ranking means: whether there is a winner, what it gains, and which axes matter.
// All of it is data, which package report turns into sentences.

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/allcores/allcores/cmd/allcores/internal/machine"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/space"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/stats"
)

// evidentGap is too large to be called no difference, even where it is not proven.
const evidentGap = 0.25

// An Outcome is how a contest ended.
type Outcome int

// The outcomes. All but the first two have a winner.
const (
	NoSamples     Outcome = iota // The run ended before a sample did.
	AllFailed                    // No setting worked.
	OnlySetting                  // There was nothing to compare with.
	TooFewSamples                // One setting leads, but the samples cannot show whether that is luck.
	NoDifference                 // No setting is measurably worse than the winner.
	Decided                      // Some setting is proven to be worse than the winner, or failed.
)

// A Verdict is the result of a contest.
type Verdict struct {
	Outcome Outcome
	Winner  *Setting
	Usable  int // the number of usable settings
	Tied    []*Setting
	Unclear []*Setting

	// The other fields are set only if the outcome is Decided.

	// TiedUsesLess is true if a tied setting uses less than the winner, which then won by its slight lead.
	TiedUsesLess bool
	Gain         *Gain // nil if the baseline did not run, or if it is unclear how it compares
	Effects      []Effect
	Scalings     []Scaling
}

// Verdict returns the result of a contest.
func (r *Results) Verdict(c *Contest) Verdict {
	v := Verdict{
		Outcome: c.outcome(),
		Winner:  c.Winner(),
		Usable:  c.evidence.All.Len(),
		Tied:    c.withStanding(Tied),
		Unclear: c.withStanding(Unclear),
	}
	if v.Outcome != Decided {
		return v
	}
	v.TiedUsesLess = slices.ContainsFunc(v.Tied, func(s *Setting) bool { return r.usesLess(s, v.Winner) })
	v.Gain = r.gain(c)
	v.Effects = r.Effects(c)
	v.Scalings = r.scalings(v.Winner)
	return v
}

func (c *Contest) withStanding(standing Standing) []*Setting {
	return filter(c.Ranked, func(s *Setting) bool { return s.Standing == standing })
}

func (c *Contest) outcome() Outcome {
	switch {
	case c.Winner() == nil && c.Ranked[0].Standing == Untried:
		return NoSamples
	case c.Winner() == nil:
		return AllFailed
	case len(c.Ranked) == 1:
		return OnlySetting
	case c.evidence.All.Len() == 1:
		return Decided
	case !c.evidence.All.KnowsNoise():
		return TooFewSamples
	case len(c.withStanding(Behind)) > 0:
		return Decided
	case c.Ranked[1].Gap > evidentGap:
		return TooFewSamples
	default:
		return NoDifference
	}
}

// A Gain compares a contest's winner with its baseline, which has each axis at its default.
type Gain struct {
	// Baseline has the standing Best, Tied or Behind.
	Baseline *Setting
	// IsDefault is true if the baseline is what the command gets without tuning. That is not known of a parameter.
	IsDefault bool
	// Difference is the distance between the two medians.
	Difference float64
	// Ratio is how many times better the winner is. It is nil if some values are not positive.
	Ratio *stats.Ratio
}

func (r *Results) gain(c *Contest) *Gain {
	sweep := r.Sweeps[c.Sweep]
	baseline := r.Find(c.Sweep, sweep.Defaults(c.Shared))
	if !baseline.Usable() || baseline.Standing == Unclear {
		return nil
	}
	winner := c.Winner()
	hasParam := slices.ContainsFunc(sweep.Competing().Axes, func(a space.Axis) bool { return a.Kind == space.Param })
	gain := &Gain{Baseline: baseline, IsDefault: !hasParam, Difference: math.Abs(baseline.Median - winner.Median)}
	if c.evidence.All.Logarithmic() {
		ratio := c.evidence.modelFor(baseline, winner).Difference(baseline, winner).Ratio()
		gain.Ratio = &ratio
	}
	return gain
}

// An Effect is the most that is lost by changing one axis of a contest's winner.
type Effect struct {
	Axis  space.Axis
	Worst *Setting
}

// Effects returns the effect of each axis on which the winner has a usable neighbour, the largest first. The contest
// must have a winner.
func (r *Results) Effects(c *Contest) []Effect {
	winner := c.Winner()
	var effects []Effect
	for _, axis := range r.Sweeps[c.Sweep].Competing().Axes {
		others := filter(r.Along(c.Sweep, winner.Params, axis), func(s *Setting) bool { return s != winner })
		if len(others) == 0 {
			continue
		}
		worst := slices.MaxFunc(others, func(a, b *Setting) int { return cmp.Compare(a.Gap, b.Gap) })
		effects = append(effects, Effect{Axis: axis, Worst: worst})
	}
	slices.SortStableFunc(effects, func(a, b Effect) int { return cmp.Compare(b.Worst.Gap, a.Worst.Gap) })
	return effects
}

// A Scaling is how the objective follows an axis that counts workers, with the other axes as in the winner.
type Scaling struct {
	Axis      space.Axis
	Curve     stats.Curve // It has at least two points.
	CPUs      float64     // how many the workers could use
	Law       stats.Law
	LawStatus stats.LawStatus
}

func (r *Results) scalings(winner *Setting) []Scaling {
	var scalings []Scaling
	for _, axis := range r.Sweeps[winner.Sweep].Competing().Axes {
		if !axis.CountsWorkers() {
			continue
		}
		points := r.speedsAlong(winner, axis)
		if len(points) < 2 {
			continue
		}
		scaling := Scaling{Axis: axis, Curve: stats.NewCurve(points), CPUs: r.cpusOf(winner)}
		scaling.Law, scaling.LawStatus = scaling.Curve.FitLaw(scaling.CPUs)
		scalings = append(scalings, scaling)
	}
	return scalings
}

func (r *Results) speedsAlong(through *Setting, axis space.Axis) []stats.Point {
	var points []stats.Point
	for _, s := range r.Along(through.Sweep, through.Params, axis) {
		workers, err := strconv.Atoi(s.Params[axis.Name])
		if err != nil || workers <= 0 || s.Low <= 0 {
			continue
		}
		speed := 1 / s.Median
		if r.Objective.Maximize {
			speed = s.Median
		}
		points = append(points, stats.Point{Workers: float64(workers), Speed: speed})
	}
	return points
}

func (r *Results) cpusOf(s *Setting) float64 {
	placement := r.Sweeps[s.Sweep].Placement(s.Params)
	cpus := float64(r.Machine.Workers)
	if len(placement.Pin) > 0 {
		cpus = float64(len(placement.Pin))
	}
	if placement.Quota > 0 {
		cpus = min(cpus, placement.Quota)
	}
	return cpus
}

// HasShortRunUnderQuota reports whether some setting ran under a quota for too few periods to feel it in full.
func (r *Results) HasShortRunUnderQuota() bool {
	const enoughPeriods = 10
	return slices.ContainsFunc(r.Settings, func(s *Setting) bool {
		isShort := s.Usable() && s.Wall < enoughPeriods*machine.QuotaPeriod.Seconds()
		return isShort && r.Sweeps[s.Sweep].Placement(s.Params).Quota > 0
	})
}
