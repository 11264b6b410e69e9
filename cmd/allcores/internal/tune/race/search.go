package race

// The search is for a contest that is too large to list. It tries random settings, and then improves the best of them
// one axis at a time, in ever smaller steps. With the time that is left it jumps on two axes at once, and descends
// again from there if that is better. It only picks the shortlist: one or two samples decide each step, and the race
// that follows sorts out their luck.

import (
	"context"
	"slices"

	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/space"
)

const (
	// shortlistSize is the number of settings that go from a search to the race.
	shortlistSize = 8
	// A search ends after so many jumps in a row have found nothing better.
	maxMissesWithoutBudget = 20
	maxMissesWithBudget    = 1000
	// maxUnorderedNeighbours is how many values are tried in one step on an axis whose values have no order.
	maxUnorderedNeighbours = 8
)

// search gives each contest an equal part of the time for searching, and makes its best settings the contenders.
func (s *session) search(ctx context.Context) {
	s.startStage(Searching)
	for i, c := range s.contests {
		s.round++ // A search is one round: drift shows only if the same settings run in several rounds.
		searcher := &searcher{
			session: s,
			contest: c,
			axes:    c.Sweep.Competing().Axes,
			until:   searchDeadline * deadline(i+1) / deadline(len(s.contests)),
		}
		searcher.run(ctx)
		ranked := s.fit(c).Rank(c.settings)
		c.contenders = ranked[:min(shortlistSize, len(ranked))]
	}
}

// A searcher searches one contest.
type searcher struct {
	session *session
	contest *contest
	axes    []space.Axis
	until   deadline
	best    *tune.Setting // nil until a setting has worked
}

func (s *searcher) run(ctx context.Context) {
	baseline := s.contest.baseline()
	s.try(ctx, baseline)
	for range 4 + 3*len(s.axes) {
		s.try(ctx, s.jump(baseline, len(s.axes)))
	}

	maxMisses := maxMissesWithoutBudget
	if s.session.plan.Budget > 0 {
		maxMisses = maxMissesWithBudget
	}
	improved := true
	for misses := 0; misses < maxMisses && s.hasTime(ctx); misses++ {
		if s.best == nil {
			improved = s.try(ctx, s.jump(baseline, len(s.axes)))
			continue
		}
		if improved {
			s.descend(ctx)
			misses = 0
		}
		improved = s.try(ctx, s.jump(s.best.Params, 2))
	}
}

func (s *searcher) hasTime(ctx context.Context) bool { return s.session.hasTime(ctx, s.until) }

// jump picks the given number of axes at random, and gives each a random value.
func (s *searcher) jump(from space.Params, axes int) space.Params {
	for _, i := range s.pick(axes, len(s.axes)) {
		axis := s.axes[i]
		value := axis.Values[s.session.random.IntN(len(axis.Values))]
		from = from.With(axis.Name, value)
	}
	return from
}

// pick returns up to count different random numbers below n.
func (s *searcher) pick(count, n int) []int { return s.session.random.Perm(n)[:min(count, n)] }

// descend moves the best setting along each axis in turn. Its step starts at a quarter of an axis, and is halved
// whenever no move helps.
func (s *searcher) descend(ctx context.Context) {
	longest := 0
	for _, axis := range s.axes {
		longest = max(longest, len(axis.Values))
	}
	parts := 4
	for parts < 4*longest && s.hasTime(ctx) {
		improved := false
		for _, axis := range s.axes {
			from := s.best.Params
			for _, value := range s.neighbours(axis, from[axis.Name], parts) {
				isBest := s.try(ctx, from.With(axis.Name, value))
				improved = improved || isBest
			}
		}
		if !improved {
			parts *= 2
		}
	}
}

// neighbours returns the two values at a distance of one part of the axis, or random ones if it has no order.
func (s *searcher) neighbours(axis space.Axis, value string, parts int) []string {
	count := len(axis.Values)
	if axis.Numbers() == nil {
		var values []string
		for _, i := range s.pick(maxUnorderedNeighbours, count) {
			values = append(values, axis.Values[i])
		}
		return values
	}
	index := slices.Index(axis.Values, value)
	step := max(1, count/parts)
	return []string{axis.Values[max(0, index-step)], axis.Values[min(count-1, index+step)]}
}

// try samples a setting that is new, and reports whether it became the best. For that it must still lead after a
// second sample.
func (s *searcher) try(ctx context.Context, params space.Params) bool {
	if s.contest.find(params) != nil || !s.hasTime(ctx) {
		return false
	}
	setting := s.session.enter(s.contest, params)
	for range 2 {
		s.session.sample(ctx, setting)
		if !s.leads(setting) {
			return false
		}
	}
	s.best = setting
	return true
}

func (s *searcher) leads(setting *tune.Setting) bool {
	if !setting.Usable() {
		return false
	}
	if s.best == nil {
		return true
	}
	value := func(sample tune.Sample) float64 { return sample.Value }
	return s.session.plan.Objective.Prefers(setting.MedianOf(value), s.best.MedianOf(value))
}
