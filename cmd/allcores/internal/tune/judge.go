package tune

// This file ranks the settings. They are grouped into contests, each contest gets a winner, and each other setting
// gets its standing against that winner. The best of the winners is the best of the whole tuning.

import (
	"cmp"
	"math"
	"slices"

	"github.com/allcores/allcores/cmd/allcores/internal/tune/space"
)

// TieWidth is the largest unproven difference that is called a tie. A larger one is called unclear.
const TieWidth = 2 * Tolerance

// A Contest is the settings that compete with each other: those of a sweep that agree on its separate axes.
type Contest struct {
	Sweep  int
	Shared space.Params // the values of the separate axes
	Ranked []*Setting   // the best first, and those that are not usable last

	evidence Evidence
}

// Winner returns the best setting, or nil if none worked.
func (c *Contest) Winner() *Setting {
	if !c.Ranked[0].Usable() {
		return nil
	}
	return c.Ranked[0]
}

// judge computes each setting's summary and standing from the samples, and finds the best setting.
func (r *Results) judge() {
	for _, s := range r.Settings {
		s.summarize()
	}
	r.contests = r.groupIntoContests()

	var winners []*Setting
	for _, c := range r.contests {
		r.rank(c)
		if c.Winner() != nil {
			winners = append(winners, c.Winner())
		}
	}
	r.Best = r.bestOf(winners)
}

func (r *Results) groupIntoContests() []*Contest {
	separate := make([]space.Sweep, len(r.Sweeps))
	for i, sweep := range r.Sweeps {
		separate[i] = sweep.Separate()
	}

	var contests []*Contest
	byKey := map[settingKey]*Contest{}
	for _, s := range r.Settings {
		key := settingKey{sweep: s.Sweep, values: separate[s.Sweep].Key(s.Params)}
		c := byKey[key]
		if c == nil {
			c = &Contest{Sweep: s.Sweep, Shared: space.Params{}}
			for _, axis := range separate[s.Sweep].Axes {
				c.Shared[axis.Name] = s.Params[axis.Name]
			}
			byKey[key] = c
			contests = append(contests, c)
		}
		c.Ranked = append(c.Ranked, s)
	}
	return contests
}

// rank puts a contest's settings in order, and gives each usable one its gap and standing.
func (r *Results) rank(c *Contest) {
	c.evidence = r.NewEvidence(c.Ranked, len(r.contests))
	usable := c.evidence.All.Rank(c.Ranked)
	if len(usable) == 0 {
		return
	}
	winner := r.Choose(c.evidence, usable)
	for _, s := range usable {
		r.correctForDrift(c.evidence.All, s, winner)
		s.Gap = c.evidence.gap(s, winner)
		s.Standing = c.evidence.standing(s, winner)
	}

	losers := filter(usable, func(s *Setting) bool { return s != winner })
	slices.SortStableFunc(losers, func(a, b *Setting) int { return cmp.Compare(a.Gap, b.Gap) })
	unusable := filter(c.Ranked, func(s *Setting) bool { return !s.Usable() })
	c.Ranked = slices.Concat([]*Setting{winner}, losers, unusable)
}

// Choose returns the winner among some ranked settings.
func (r *Record) Choose(evidence Evidence, ranked []*Setting) *Setting {
	candidates := evidence.candidates(ranked)
	if r.Gate != nil { // A comparison asks only which is faster.
		return candidates[0]
	}
	return r.BreakTie(evidence.All, candidates, func(s *Setting) bool { return evidence.IsBehind(s, candidates[0]) })
}

// correctForDrift gives a setting the median that it would have had when the winner ran, so that the medians agree
// with the gaps. It skips a small correction, so that on a steady machine the median is exactly that of the samples.
func (r *Results) correctForDrift(model *Model, s, winner *Setting) {
	factor := model.DriftFactor(s) / model.DriftFactor(winner)
	if math.Abs(math.Log(factor)) > Tolerance {
		s.correct(factor, r.Objective)
	}
}

// candidates returns those of the ranked settings that may win, the leader first.
func (e Evidence) candidates(ranked []*Setting) []*Setting {
	candidates := filter(ranked, e.isConfirmed)
	if len(candidates) == 0 {
		// There are no finalists. Still, a setting with one lucky sample should not beat those that were raced.
		mostSamples := 0
		for _, s := range ranked {
			mostSamples = max(mostSamples, len(s.Samples))
		}
		candidates = filter(ranked, func(s *Setting) bool { return 2*len(s.Samples) >= mostSamples })
	}
	// The confirming samples overrule the race if they prove its leader to be behind.
	confirmed := e.proving.Rank(candidates)
	if len(confirmed) > 0 && e.IsBehind(candidates[0], confirmed[0]) {
		return confirmed
	}
	return candidates
}

func (e Evidence) gap(s, winner *Setting) float64 {
	size := e.All.Distance(s.Median, winner.Median)
	if e.All.Logarithmic() {
		return math.Expm1(size)
	}
	return size
}

func (e Evidence) standing(s, winner *Setting) Standing {
	switch {
	case s == winner:
		return Best
	case s.Gap > 0 && e.IsBehind(s, winner):
		return Behind
	case math.Abs(s.Gap) > TieWidth:
		return Unclear
	default:
		return Tied
	}
}

// bestOf returns the best among the winners of all contests, or nil if there are none.
func (r *Results) bestOf(winners []*Setting) *Summary {
	if len(winners) == 0 {
		return nil
	}
	const tieRisk = 0.02
	model := Fit(winners, r.Objective)
	ranked := model.Rank(winners)
	best := r.BreakTie(model, ranked, func(s *Setting) bool {
		return model.Difference(s, ranked[0]).Exceeds(0, tieRisk)
	})
	return &best.Summary
}

func filter(settings []*Setting, keep func(*Setting) bool) []*Setting {
	return slices.DeleteFunc(slices.Clone(settings), func(s *Setting) bool { return !keep(s) })
}
