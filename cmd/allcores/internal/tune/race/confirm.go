package race

// The confirmation takes fresh samples of the few settings that the report makes claims about. They are chosen before
// these samples are seen, so luck in the race does not carry over.

import (
	"context"
	"slices"

	"github.com/allcores/allcores/cmd/allcores/internal/tune"
)

const (
	minConfirmRounds = 6 // This is the least that gives a median a 95% interval.
	maxConfirmRounds = 20
	// dropoutRounds is how many rounds an unproven dropout joins. They are too few to make it a finalist.
	dropoutRounds = 2
	// farBehind is the gap from which a dropout is worth those rounds.
	farBehind = 6 * tune.Tolerance
)

// confirm samples the finalists of each contest until their order is settled.
func (s *session) confirm(ctx context.Context) {
	s.startStage(Confirming)
	for _, c := range s.contests {
		c.contenders = s.finalists(c)
	}

	rounds := min(s.plan.rounds(maxConfirmRounds), maxConfirmRounds)
	for round := 0; round < rounds && s.hasTime(ctx, finalDeadline); round++ {
		var settings []*tune.Setting
		for _, c := range s.contests {
			if !slices.ContainsFunc(c.contenders, (*tune.Setting).Usable) {
				// All finalists have failed, so the next best settings get their turn.
				c.contenders = s.finalists(c)
			}
			if round < minConfirmRounds || s.isUndecided(c) {
				settings = append(settings, c.contenders...)
			}
			if round < dropoutRounds {
				settings = append(settings, s.unprovenDropouts(c)...)
			}
		}
		if len(settings) == 0 {
			return
		}
		s.runRound(ctx, settings, max(1, minConfirmRounds-round), finalDeadline)
	}
}

// finalists returns the leader and its nearest rivals, the setting that would win a tie with it, and the baseline.
func (s *session) finalists(c *contest) []*tune.Setting {
	model := s.fit(c)
	ranked := model.Rank(c.settings)
	if len(ranked) == 0 {
		return c.contenders
	}
	// The race's leader comes first, even if an early dropout has since come to look better.
	survivors := model.Rank(c.contenders)
	if len(survivors) > 0 {
		ranked = moveToFront(ranked, survivors[0])
	}

	finalists := slices.Clone(ranked[:min(2, len(ranked))])
	add := func(setting *tune.Setting) {
		if setting.Usable() && !slices.Contains(finalists, setting) {
			finalists = append(finalists, setting)
		}
	}
	nothingIsProven := func(*tune.Setting) bool { return false }
	add(s.record.BreakTie(model, ranked, nothingIsProven))
	add(c.find(c.baseline()))
	if len(ranked) > 2 && model.Difference(ranked[2], ranked[0]).Size < tune.Tolerance {
		add(ranked[2])
	}
	return finalists
}

func moveToFront(settings []*tune.Setting, first *tune.Setting) []*tune.Setting {
	others := slices.DeleteFunc(settings, func(setting *tune.Setting) bool { return setting == first })
	return slices.Insert(others, 0, first)
}

// unprovenDropouts returns the settings that look far behind, but on too few samples for the report to say so.
func (s *session) unprovenDropouts(c *contest) []*tune.Setting {
	if s.record.Method == tune.Search { // Nearly all that a search has tried would qualify.
		return nil
	}
	evidence := tune.NewEvidence(c.settings, nil, s.plan.Objective)
	ranked := evidence.All.Rank(c.settings)

	var unproven []*tune.Setting
	for _, setting := range ranked {
		if slices.Contains(c.contenders, setting) {
			continue
		}
		looksFarBehind := evidence.All.Difference(setting, ranked[0]).Size >= farBehind
		if looksFarBehind && !evidence.IsBehind(setting, ranked[0]) {
			unproven = append(unproven, setting)
		}
	}
	return unproven
}

// isUndecided reports whether a finalist could still beat the leader, or looks well behind it without proof.
func (s *session) isUndecided(c *contest) bool {
	evidence := tune.NewEvidence(c.settings, c.contenders, s.plan.Objective)
	ranked := evidence.All.Rank(c.contenders)
	if len(ranked) < 2 {
		return false
	}
	leader := ranked[0]
	for _, rival := range ranked[1:] {
		if couldBeat(evidence.All, rival, leader, 1) {
			return true
		}
		looksBehind := evidence.All.Difference(rival, leader).Size > tune.TieWidth
		if looksBehind && !evidence.IsBehind(rival, leader) {
			return true
		}
	}
	return false
}
