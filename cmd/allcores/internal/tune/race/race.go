package race

// The race spends samples only on settings that could still win. After each round, a contender drops out if it cannot
// be better than the leader by tune.Tolerance. Waiting until it is proven worse would never end for equal settings.

import (
	"context"
	"slices"

	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/stats"
)

const (
	// dropRisk is the chance of dropping a setting that is better than the leader by the tolerance.
	dropRisk      = 0.02
	minRaceRounds = 2 // One round says nothing about the noise.
	maxRaceRounds = 60
)

// race samples in rounds until each contest has one contender left.
func (s *session) race(ctx context.Context) {
	s.startStage(Racing)
	for round := 1; round <= s.plan.rounds(maxRaceRounds) && s.hasTime(ctx, raceDeadline); round++ {
		var contenders []*tune.Setting
		for _, c := range s.contests {
			if len(c.contenders) > 1 {
				contenders = append(contenders, c.contenders...)
			}
		}
		if len(contenders) == 0 {
			return
		}

		// The guess is three more rounds, and then the confirmation of three finalists in each contest.
		roundsLeft := 3 + 3*stats.MinRounds*len(s.contests)/len(contenders)
		s.runRound(ctx, contenders, roundsLeft, raceDeadline)

		for _, c := range s.contests {
			model := s.fit(c)
			c.contenders = model.Rank(c.contenders)
			if round >= minRaceRounds {
				c.contenders = dropLosers(model, c.contenders)
			}
		}
	}
}

// dropLosers returns the leader, and those of the other ranked settings that could still beat it.
func dropLosers(model *tune.Model, ranked []*tune.Setting) []*tune.Setting {
	if len(ranked) < 2 {
		return ranked
	}
	leader := ranked[0]
	rivals := len(ranked) - 1
	return slices.DeleteFunc(ranked, func(setting *tune.Setting) bool {
		return setting != leader && !couldBeat(model, setting, leader, rivals)
	})
}

// couldBeat reports whether a setting could be better than the leader by enough to matter. It asks for more proof
// among many rivals, since the leader is then the luckiest of many.
func couldBeat(model *tune.Model, setting, leader *tune.Setting, rivals int) bool {
	bound := model.OutlierAllowance(setting, dropRisk/2) - tune.Tolerance
	return !model.Difference(setting, leader).Exceeds(bound, dropRisk/float64(rivals))
}
