package tune

import (
	"cmp"
	"slices"
)

const (
	// The shares of the budget at which the stages end.
	searchEnds = 0.5
	raceEnds   = 0.75

	dropRisk          = 0.02 // of dropping a setting that is better than the leader by the tolerance
	mostRaceRounds    = 60
	fewConfirmRounds  = 6 // the least that gives a median a 95% interval
	mostConfirmRounds = 20
	settlingRounds    = 2 // fewer than make a setting a finalist
)

// race samples the contenders in rounds, and drops each as soon as it cannot be better than the leader by enough
// to matter.
func (s *session) race(entries []*entry) {
	s.Progress.SetLabel("racing")
	for round := 1; round <= cmp.Or(s.Runs, mostRaceRounds) && s.hasTime(raceEnds); round++ {
		var contenders []*Setting
		for _, e := range entries {
			if len(e.alive) > 1 {
				contenders = append(contenders, e.alive...)
			}
		}
		if contenders == nil {
			return
		}
		s.runRound(contenders, 3+3*fewConfirmRounds*len(entries)/len(contenders), raceEnds, false)
		for _, e := range entries {
			m := fit(e.settings, s.Objective, false)
			if e.alive = m.ranked(e.alive); round >= 2 && len(e.alive) > 1 {
				leader, rivals := e.alive[0], len(e.alive)-1
				e.alive = slices.DeleteFunc(e.alive, func(other *Setting) bool { return other != leader && m.cannotGain(other, leader, rivals) })
			}
		}
	}
}

// cannotGain is stricter among many rivals, since the leader is then the luckiest of many.
func (m *model) cannotGain(s, leader *Setting, rivals int) bool {
	return m.difference(s, leader).exceeds(m.doubt(s, dropRisk/2)-tolerance, dropRisk/float64(rivals))
}

// confirm takes fresh samples of the finalists. The race stopped when things looked decided, which favours luck.
func (s *session) confirm(entries []*entry) {
	s.Progress.SetLabel("confirming")
	for _, e := range entries {
		e.alive = s.finalists(e)
	}
	for round := 0; round < min(cmp.Or(s.Runs, mostConfirmRounds), mostConfirmRounds) && s.hasTime(1); round++ {
		var finalists []*Setting
		for _, e := range entries {
			if !slices.ContainsFunc(e.alive, (*Setting).Usable) { // all have failed: the next ones get their turn
				e.alive = s.finalists(e)
			}
			if round < fewConfirmRounds || s.undecided(e) {
				finalists = append(finalists, e.alive...)
			}
			if round < settlingRounds {
				finalists = append(finalists, s.unproven(e)...)
			}
		}
		if finalists == nil {
			return
		}
		s.runRound(finalists, max(1, fewConfirmRounds-round), 1, true)
	}
}

// finalists returns the leader and its nearest rivals, the thriftiest of those level with it, and the default.
func (s *session) finalists(e *entry) []*Setting {
	m := fit(e.settings, s.Objective, false)
	ranked := m.ranked(e.settings)
	if len(ranked) == 0 {
		return e.alive
	}
	// The leader comes first even if an early dropout has since come to look better.
	if leaders := m.ranked(e.alive); len(leaders) > 0 {
		ranked = slices.Insert(slices.DeleteFunc(ranked, func(s *Setting) bool { return s == leaders[0] }), 0, leaders[0])
	}
	finalists := slices.Clone(ranked[:min(2, len(ranked))])
	others := []*Setting{
		s.results.thriftiest(m, ranked, func(*Setting) bool { return false }),
		s.results.Find(e.sweep, s.Sweeps[e.sweep].defaults(e.shared)),
	}
	if len(ranked) > 2 && m.difference(ranked[2], ranked[0]).size < tolerance {
		others = append(others, ranked[2])
	}
	for _, other := range others {
		if other.Usable() && !slices.Contains(finalists, other) {
			finalists = append(finalists, other)
		}
	}
	return finalists
}

// unproven returns the dropouts that look far behind, but on too few samples for the report to say so.
func (s *session) unproven(e *entry) []*Setting {
	c := Contest{all: fit(e.settings, s.Objective, false), fresh: new(model)}
	ranked := c.all.ranked(e.settings)
	if len(ranked) == 0 || s.results.Method == Search {
		return nil
	}
	leader := ranked[0]
	return slices.DeleteFunc(ranked, func(other *Setting) bool {
		return slices.Contains(e.alive, other) || c.all.difference(other, leader).size < 6*tolerance || c.isBehind(other, leader)
	})
}

// undecided reports whether a finalist could still be better than the leader by enough to matter, or looks well
// behind without that being shown.
func (s *session) undecided(e *entry) bool {
	c := Contest{all: fit(e.settings, s.Objective, false), fresh: fit(e.alive, s.Objective, true)}
	ranked := c.all.ranked(e.alive)
	return len(ranked) > 1 && slices.ContainsFunc(ranked[1:], func(other *Setting) bool {
		return !c.all.cannotGain(other, ranked[0], 1) || c.all.difference(other, ranked[0]).size > 2*tolerance && !c.isBehind(other, ranked[0])
	})
}
