package tune

// This file says what a contest's ranking means: whether there is a winner, what it gains, and which axes matter.
// All of it is data, which package report turns into sentences.

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/machine"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/space"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/stats"
)

// evidentGap is the gap above which a verdict never says "no difference", even if the gap is not proven.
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
	// Command runs the winner, without the axes that make no difference.
	Command  string
	Baseline *Baseline // nil if the baseline failed or did not run
	evidence Evidence

	// The other fields are set only if the outcome is Decided.

	// TiedUsesLess is true if a tied setting uses less than the winner, which then won by its slight lead.
	TiedUsesLess bool
	// Lead is the winner's lead over the baseline, if the baseline is proven to be behind. Otherwise it is the lead
	// over the nearest setting that is proven to be behind, or nil if there is no such setting.
	Lead     *Lead
	Effects  []Effect
	Scalings []Scaling
}

// HasDroppedOut reports whether a setting was left out of the samples that claims rest on.
func (v Verdict) HasDroppedOut(s *Setting) bool { return v.evidence.proving.Samples(s) == 0 }

// Verdict returns the result of a contest.
func (r *Results) Verdict(c *Contest) Verdict {
	v := Verdict{
		Outcome:  c.outcome(),
		Winner:   c.Winner(),
		Usable:   c.evidence.All.Len(),
		Tied:     c.withStanding(Tied),
		Unclear:  c.withStanding(Unclear),
		Baseline: r.baseline(c),
		evidence: c.evidence,
	}
	if v.Winner != nil {
		v.Command = r.advice(c, v.Outcome)
	}
	if v.Outcome != Decided {
		return v
	}
	v.TiedUsesLess = slices.ContainsFunc(v.Tied, func(s *Setting) bool { return r.usesLess(s, v.Winner) })
	v.Lead = c.lead(v.Baseline)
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
	case len(c.withStanding(Behind)) > 0:
		return Decided
	case !slices.ContainsFunc(c.Ranked[1:], c.couldProve), c.Ranked[1].Gap > evidentGap:
		return TooFewSamples
	default:
		return NoDifference
	}
}

// couldProve reports whether a setting has enough samples beside the winner's for a proof.
func (c *Contest) couldProve(s *Setting) bool { return c.evidence.Interval(s, c.Winner()).IsBounded() }

// Drift returns how many times slower the machine was at its worst than at its best, or 1 if that is not known.
func (c *Contest) Drift() float64 {
	if !c.evidence.All.Logarithmic() {
		return 1
	}
	return math.Exp(c.evidence.All.Drift())
}

// A Baseline is the setting that has each axis at its default.
type Baseline struct {
	*Setting
	// IsDefault is true if the baseline is what the command gets without tuning. It is false if an axis is a
	// parameter, because allcores does not know a parameter's default.
	IsDefault bool
}

// A Lead compares a contest's winner with a setting that is proven to be behind.
type Lead struct {
	Over *Setting
	// Difference is the distance between the two medians.
	Difference float64
	// Ratio is how many times better the winner is. It is nil if some values are not positive.
	Ratio *stats.Ratio
}

func (r *Results) baseline(c *Contest) *Baseline {
	sweep := r.Sweeps[c.Sweep]
	setting := r.Find(c.Sweep, sweep.Defaults(c.Shared))
	if !setting.Usable() {
		return nil
	}
	hasParam := slices.ContainsFunc(sweep.Competing().Axes, func(a space.Axis) bool { return a.Kind == space.Param })
	return &Baseline{Setting: setting, IsDefault: !hasParam}
}

func (c *Contest) lead(baseline *Baseline) *Lead {
	behind := c.withStanding(Behind)
	if len(behind) == 0 {
		return nil
	}
	lead := &Lead{Over: behind[0]}
	if baseline != nil && baseline.Standing == Behind {
		lead.Over = baseline.Setting
	}
	lead.Difference = math.Abs(lead.Over.Median - c.Winner().Median)
	if c.evidence.All.Logarithmic() {
		lead.Ratio = new(c.evidence.Ratio(lead.Over, c.Winner()))
	}
	return lead
}

// advice returns the winner's command line. It leaves out each axis that the command can inherit, unless some value of
// that axis is proven to be worse. Otherwise the line would set GOMAXPROCS for a program that never reads it.
func (r *Results) advice(c *Contest, outcome Outcome) string {
	winner := c.Winner()
	sweep := r.Sweeps[c.Sweep]
	needed := winner.Params
	for _, axis := range sweep.Competing().Axes {
		line := r.Along(c.Sweep, winner.Params, axis)
		inherited := r.Find(c.Sweep, winner.Params.With(axis.Name, axis.Default))
		matters := slices.ContainsFunc(line, func(s *Setting) bool {
			return s.Standing == Behind || s.Standing == Unclear && outcome == TooFewSamples && s.Gap > evidentGap
		})
		if axis.DefaultIsInherited() && len(line) > 1 && inherited.Usable() && !matters {
			needed = needed.With(axis.Name, space.None)
		}
	}
	program, hasPrefix := strings.CutPrefix(winner.Command, sweep.Prefix(winner.Params))
	if !hasPrefix {
		return winner.Command
	}
	return sweep.Prefix(needed) + program
}

// An Effect is the most that is lost by changing one axis of a contest's winner. Worst is chosen among the settings
// that are proven to be behind, if there are any.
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
		if proven := filter(others, func(s *Setting) bool { return s.Standing == Behind }); len(proven) > 0 {
			others = proven
		}
		worst := slices.MaxFunc(others, func(a, b *Setting) int { return cmp.Compare(a.Gap, b.Gap) })
		effects = append(effects, Effect{Axis: axis, Worst: worst})
	}
	slices.SortStableFunc(effects, func(a, b Effect) int { return cmp.Compare(b.Worst.Gap, a.Worst.Gap) })
	return effects
}

// A Scaling is how the objective follows an axis that counts workers, with the other axes as in the winner.
type Scaling struct {
	Axis   space.Axis
	Curve  stats.Curve // It has at least two points.
	CPUs   float64     // how many the workers could use
	Law    stats.Law
	HasLaw bool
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
		scaling.Law, scaling.HasLaw = scaling.Curve.FitLaw(scaling.CPUs)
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

// HasShortRunUnderQuota reports whether some setting ran under a quota for too few periods to be fully throttled.
func (r *Results) HasShortRunUnderQuota() bool {
	const enoughPeriods = 10
	return slices.ContainsFunc(r.Settings, func(s *Setting) bool {
		isShort := s.Usable() && s.Wall < enoughPeriods*machine.QuotaPeriod.Seconds()
		return isShort && r.Sweeps[s.Sweep].Placement(s.Params).Quota > 0
	})
}
