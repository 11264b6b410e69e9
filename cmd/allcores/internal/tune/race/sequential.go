package race

// A comparison has no race, since every command is to be reported on. All of them run in each round, and at each
// checkpoint the sampling stops if the answer is known.

import (
	"context"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/stats"
)

const (
	// leastTimeEach is the least time for which each command is sampled. It gives a very short command enough samples
	// for a narrow interval.
	leastTimeEach = 250 * time.Millisecond
	// leastCarefulRounds is the fewest rounds for a single command, and for a gate with a limit. With fewer rounds, a
	// command that is only sometimes slow could pass the gate.
	leastCarefulRounds = 10
	// notWorthFinding is the size below which a difference is not worth more samples to prove.
	notWorthFinding = 0.035
)

// A samplingLimit says when to give up on an undecided comparison: once both the rounds and the time have passed.
type samplingLimit struct {
	rounds   int
	timeEach time.Duration
}

var (
	answerLimit = samplingLimit{rounds: 30, timeEach: 2 * time.Second}
	gateLimit   = samplingLimit{rounds: 100, timeEach: 10 * time.Second}
)

func (s *session) sampleUntilAnswered(ctx context.Context) {
	s.startStage(Sampling)
	for round := 1; s.hasTime(ctx, finalDeadline); round++ {
		s.runRound(ctx, s.record.Settings, max(1, stats.MinRounds+1-round), finalDeadline)
		if round == s.plan.Runs || s.haveAllFailed() {
			return
		}
		if round >= s.plan.MinRuns && stats.IsCheckpoint(round) && s.mayStop(round) {
			return
		}
	}
}

func (s *session) haveAllFailed() bool {
	for _, setting := range s.record.Settings {
		if !setting.HasFailed() {
			return false
		}
	}
	return true
}

func (s *session) mayStop(rounds int) bool {
	results, err := tune.NewResults(s.record)
	if err != nil {
		return true // Run returns the same error.
	}
	comparison := results.Comparison()
	timeEach := s.sampledTime / time.Duration(len(s.record.Settings))
	// Scripts around a short command can take far longer than it does.
	timeEach = max(timeEach, s.elapsed()/time.Duration(4*len(s.record.Settings)))
	hasReached := func(limit samplingLimit) bool { return rounds >= limit.rounds && timeEach >= limit.timeEach }

	switch {
	case comparison.Ruling == tune.Broken:
		return true
	case timeEach < leastTimeEach:
		return false
	case len(comparison.Rivals) == 0:
		return rounds >= leastCarefulRounds
	case comparison.HasLimit():
		givesUp := s.plan.Budget == 0 && s.plan.Runs == 0 && hasReached(gateLimit)
		return rounds >= leastCarefulRounds && areLimitsDecided(comparison) || givesUp
	default:
		return isAnswered(results.Contests()[0], comparison) || hasReached(answerLimit)
	}
}

func areLimitsDecided(c tune.Comparison) bool {
	for _, rival := range c.Rivals {
		memoryIsKnown := rival.Memory.Value != 0
		if c.OnTime(rival) == tune.Undecided || memoryIsKnown && c.OnMemory(rival) == tune.Undecided {
			return false
		}
	}
	return true
}

// isAnswered reports whether it is known how each command compares with the baseline, and with the fastest.
func isAnswered(contest *tune.Contest, c tune.Comparison) bool {
	for _, rival := range c.Rivals {
		for _, other := range []*tune.Setting{c.Baseline, contest.Winner()} {
			if other == rival.Setting {
				continue
			}
			ratio := contest.Ratio(rival.Setting, other)
			isProven := ratio.Low > 1 || ratio.High < 1
			if !isProven && (!ratio.HasInterval() || contest.CouldDifferBy(rival.Setting, other, notWorthFinding)) {
				return false
			}
		}
	}
	return true
}
