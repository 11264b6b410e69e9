package tune

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"golang.org/x/perf/benchmath"
)

const (
	// tolerance is the difference below which it does not matter who wins.
	tolerance = 0.025
	// thrift is what a setting that uses less may seem to lose, and still win a tie.
	thrift = 0.015
	// claimRisk is the chance that any two equal settings of a contest are called different. It is taken twice:
	// for the finalists and for the rest.
	claimRisk = 0.02
)

// A Contest is the settings that compete with each other: those of a sweep that agree on its separate axes.
type Contest struct {
	Sweep  int
	Shared Params     // the values of the separate axes
	Ranked []*Setting // the best first, and those that are not usable last

	all, fresh *model
}

// Winner returns the best setting, or nil if none worked.
func (c *Contest) Winner() *Setting {
	if c.Ranked[0].Usable() {
		return c.Ranked[0]
	}
	return nil
}

// Contests returns the contests, in the order of the axes.
func (r *Results) Contests() []*Contest { return r.contests }

// judge computes all that follows from the samples.
func (r *Results) judge() {
	r.contests, r.Best, r.model = nil, nil, nil
	byKey, separate := map[settingKey]*Contest{}, make([]Sweep, len(r.Sweeps))
	for i, sweep := range r.Sweeps {
		separate[i] = sweep.separate()
	}
	for _, s := range r.Settings {
		s.summarise()
		key := settingKey{s.Sweep, separate[s.Sweep].key(s.Params)}
		if byKey[key] == nil {
			byKey[key] = &Contest{Sweep: s.Sweep, Shared: Params{}}
			for _, axis := range separate[s.Sweep].Axes {
				byKey[key].Shared[axis.Name] = s.Params[axis.Name]
			}
			r.contests = append(r.contests, byKey[key])
		}
		byKey[key].Ranked = append(byKey[key].Ranked, s)
	}
	var winners []*Setting
	for _, c := range r.contests {
		if r.rank(c); c.Winner() != nil {
			winners = append(winners, c.Winner())
		}
	}
	if len(winners) > 0 {
		m := fit(winners, r.Objective, false)
		winners = m.ranked(winners)
		r.Best = &r.thriftiest(m, winners, func(s *Setting) bool { return m.difference(s, winners[0]).exceeds(0, claimRisk) }).Summary
	}
}

func (s *Setting) summarise() {
	if s.Standing, s.Gap = Untried, 0; s.Error != "" {
		s.Standing = Failed
	}
	if len(s.Samples) == 0 {
		return
	}
	sample := benchmath.NewSample(s.each(func(s Sample) float64 { return s.Value }), &benchmath.DefaultThresholds)
	summary := benchmath.AssumeNothing.Summary(sample, 0.95)
	s.Median, s.Low, s.High = summary.Center, max(summary.Lo, sample.Values[0]), min(summary.Hi, sample.Values[len(sample.Values)-1])
	s.Wall = s.MedianOf(func(s Sample) float64 { return s.Wall })
}

func (r *Results) rank(c *Contest) {
	c.all, c.fresh = fit(c.Ranked, r.Objective, false), fit(c.Ranked, r.Objective, true)
	usable := c.all.ranked(c.Ranked)
	if len(usable) == 0 {
		return
	}
	eligible := slices.DeleteFunc(slices.Clone(usable), func(s *Setting) bool { return !c.confirmed(s) })
	if len(eligible) == 0 { // a setting with a single lucky sample should not beat those that were raced
		most := len(slices.MaxFunc(usable, func(a, b *Setting) int { return len(a.Samples) - len(b.Samples) }).Samples)
		eligible = slices.DeleteFunc(slices.Clone(usable), func(s *Setting) bool { return 2*len(s.Samples) < most })
	}
	if challenger := c.fresh.ranked(eligible); len(challenger) > 0 && c.isBehind(eligible[0], challenger[0]) {
		eligible = challenger
	}
	winner := r.thriftiest(c.all, eligible, func(s *Setting) bool { return c.isBehind(s, eligible[0]) })
	for _, s := range usable {
		gap := c.all.difference(s, winner).size
		if s.Gap = math.Expm1(gap); c.all.scale > 0 {
			s.Gap = gap
		}
		switch {
		case s == winner:
			s.Standing = Best
		case c.isBehind(s, winner):
			s.Standing = Behind
		case math.Abs(gap) > 2*tolerance:
			s.Standing = Unclear
		default:
			s.Standing = Tied
		}
	}
	c.Ranked = slices.Concat([]*Setting{winner}, slices.DeleteFunc(usable, func(s *Setting) bool { return s == winner }),
		slices.DeleteFunc(c.Ranked, (*Setting).Usable))
}

func (c *Contest) confirmed(s *Setting) bool {
	return c.fresh.levels[s] != nil && len(c.fresh.levels[s].scores) >= 3
}

// evidence is fresh samples where both have them, since the race's samples flatter those that it chose.
func (c *Contest) evidence(a, b *Setting) *model {
	if c.confirmed(a) && c.confirmed(b) {
		return c.fresh
	}
	return c.all
}

func (c *Contest) isBehind(s, other *Setting) bool {
	m := c.evidence(s, other)
	count := float64(len(m.levels))
	return m.difference(s, other).exceeds(m.doubt(s, claimRisk/count/4), claimRisk/(count*(count-1)))
}

// thriftiest returns the setting that uses least among those level with the first.
func (r *Results) thriftiest(m *model, ranked []*Setting, isBehind func(*Setting) bool) *Setting {
	choice := ranked[0]
	for _, s := range ranked[1:] {
		// The noisier the samples, the less it may seem to lose.
		if d := m.difference(s, ranked[0]); d.size <= max(thrift/3, min(thrift, tolerance-1.5*d.standardError)) && !isBehind(s) && r.usesLess(s, choice) {
			choice = s
		}
	}
	return choice
}

// usesLess compares quota, then workers, then CPU time, and then how many axes are off their default.
func (r *Results) usesLess(a, b *Setting) bool {
	type use struct{ quota, workers, cpuTime, changes float64 }
	measure := func(s *Setting) use {
		u := use{workers: 1, cpuTime: s.MedianOf(func(s Sample) float64 { return s.User + s.System })}
		for _, axis := range r.Sweeps[s.Sweep].Axes {
			value := s.Params[axis.Name]
			n, err := strconv.ParseFloat(value, 64)
			if err != nil || n <= 0 { // "none", "auto" and 0 all tend to mean every CPU
				n = float64(len(r.Machine.Allowed))
			}
			if value != axis.Default {
				u.changes++
			}
			if axis.Kind == Quota {
				u.quota = n
			} else if axis.countsWorkers() {
				u.workers *= n
			}
		}
		return u
	}
	x, y := measure(a), measure(b)
	if math.Abs(x.cpuTime-y.cpuTime) < max(0.1*max(x.cpuTime, y.cpuTime), 0.005) {
		x.cpuTime = y.cpuTime
	}
	return cmp.Or(cmp.Compare(x.quota, y.quota), cmp.Compare(x.workers, y.workers), cmp.Compare(x.cpuTime, y.cpuTime),
		cmp.Compare(x.changes, y.changes)) < 0
}
