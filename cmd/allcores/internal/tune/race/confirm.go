package race

// The confirmation takes fresh samples of the few settings that the report makes claims about. They are chosen before
// these samples are seen, so luck in the race does not carry over.

import (
	"context"
	"slices"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/space"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/stats"
)

const (
	maxConfirmRounds = 30
	// farBehind is the gap from which a setting is likely to be proven behind in the fewest rounds.
	farBehind = 0.25
	// A contest of up to alwaysConfirmed settings makes them all finalists. So does one of up to cheaplyConfirmed
	// settings, if a round takes no longer than cheapRound. The limits are low because finalists share the risk, so
	// each extra one makes every proof need more samples.
	alwaysConfirmed  = 3
	cheaplyConfirmed = 10
	cheapRound       = 200 * time.Millisecond
)

// confirm samples the finalists of each contest until their order is settled.
func (s *session) confirm(ctx context.Context) {
	s.startStage(Confirming)
	for _, c := range s.contests {
		c.contenders = s.finalists(c)
	}

	rounds := s.plan.rounds(maxConfirmRounds)
	for round := 1; round <= rounds && s.hasTime(ctx, finalDeadline); round++ {
		var settings []*tune.Setting
		for _, c := range s.contests {
			if len(c.contenders) > 0 && !slices.ContainsFunc(c.contenders, (*tune.Setting).Usable) {
				// All finalists have failed, so the next best settings get their turn.
				c.contenders = s.finalists(c)
			}
			settings = append(settings, c.contenders...)
		}
		if len(settings) == 0 {
			return
		}
		s.runRound(ctx, settings, max(1, stats.MinRounds+1-round), finalDeadline)
		if stats.IsCheckpoint(round) {
			for _, c := range s.contests {
				c.contenders = s.stillOpen(c)
			}
		}
	}
}

// finalists returns the leader and its nearest rivals, the setting that would win a tie with it, the baseline, and
// for each axis a setting that would show that it matters.
func (s *session) finalists(c *contest) []*tune.Setting {
	model := s.fit(c)
	ranked := model.Rank(c.settings)
	if len(ranked) == 0 || areAllAffordable(ranked) {
		return ranked
	}
	// The race's leader comes first, even if an early dropout has since come to look better.
	survivors := model.Rank(c.contenders)
	if len(survivors) > 0 {
		ranked = moveToFront(ranked, survivors[0])
	}

	finalists := slices.Clone(ranked[:2])
	add := func(setting *tune.Setting) {
		if setting.Usable() && !slices.Contains(finalists, setting) {
			finalists = append(finalists, setting)
		}
	}
	nothingIsProven := func(*tune.Setting) bool { return false }
	likelyWinner := s.record.BreakTie(model, ranked, nothingIsProven)
	add(likelyWinner)
	add(c.find(c.baseline()))
	if model.Difference(ranked[2], ranked[0]).Size < tune.Tolerance {
		add(ranked[2])
	}
	for _, axis := range c.Sweep.Competing().Axes {
		add(c.worseNeighbour(model, likelyWinner, axis, finalists))
	}
	return finalists
}

func areAllAffordable(settings []*tune.Setting) bool {
	roundTime := 0.0
	for _, setting := range settings {
		roundTime += setting.MedianOf(tune.Sample.WallTime)
	}
	return len(settings) <= alwaysConfirmed || len(settings) <= cheaplyConfirmed && roundTime <= cheapRound.Seconds()
}

func moveToFront(settings []*tune.Setting, first *tune.Setting) []*tune.Setting {
	others := slices.DeleteFunc(settings, func(setting *tune.Setting) bool { return setting == first })
	return slices.Insert(others, 0, first)
}

// worseNeighbour returns a setting that differs from the winner on one axis, and looks clearly worse. It prefers one
// that is a finalist anyway, and then the least slow. It returns nil if the axis seems to make no difference.
func (c *contest) worseNeighbour(
	model *tune.Model, winner *tune.Setting, axis space.Axis, finalists []*tune.Setting,
) *tune.Setting {
	var line []*tune.Setting
	for _, value := range axis.Values {
		line = append(line, c.find(winner.Params.With(axis.Name, value)))
	}
	line = model.Rank(line)
	gapOf := func(setting *tune.Setting) float64 { return model.Difference(setting, winner).Size }
	widestGap := gapOf(line[len(line)-1])
	if widestGap <= tune.TieWidth {
		return nil
	}
	clearGap := min(farBehind, widestGap)
	line = slices.DeleteFunc(line, func(setting *tune.Setting) bool { return gapOf(setting) < clearGap })
	for _, setting := range line {
		if slices.Contains(finalists, setting) {
			return setting
		}
	}
	return line[0]
}

// stillOpen returns the finalists that need more samples, or none if the contest is settled.
func (s *session) stillOpen(c *contest) []*tune.Setting {
	evidence := s.record.NewEvidence(c.settings, len(s.contests))
	ranked := evidence.All.Rank(c.contenders)
	if len(ranked) == 0 {
		return c.contenders
	}
	leader := ranked[0]
	winner := s.record.Choose(evidence, ranked)

	open := []*tune.Setting{winner}
	for _, rival := range ranked {
		if rival == winner || evidence.IsBehind(rival, winner) {
			continue
		}
		couldWin := rival != leader && couldBeat(evidence.All, rival, leader, 1)
		looksBehind := evidence.All.Difference(rival, winner).Size > tune.Tolerance
		if couldWin || looksBehind {
			open = append(open, rival)
		}
	}
	if len(open) == 1 {
		return nil
	}
	if !slices.Contains(open, leader) {
		open = append(open, leader)
	}
	return open
}
