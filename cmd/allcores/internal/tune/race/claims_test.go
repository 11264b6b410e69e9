package race_test

// These tests count false claims and missed differences, under noise of many shapes.

import (
	"flag"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/race"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/space"
)

// twoLevels makes a sample half as long again with some chance.
func twoLevels(chance float64) func(*simulator, float64) float64 {
	return func(s *simulator, seconds float64) float64 {
		if s.random.Float64() < chance {
			return 1.5 * seconds
		}
		return seconds
	}
}

var noises = map[string]simulator{
	"lognormal":     {noise: 0.05},
	"rarely slow":   {noise: 0.002, distort: twoLevels(0.2)},
	"rarely fast":   {distort: twoLevels(0.8)},
	"two even":      {noise: 0.002, distort: twoLevels(0.5)},
	"drifting":      {noise: 0.02, drift: 0.3},
	"with outliers": {noise: 0.03, drift: 0.1, outliers: 0.1},
	"heavy-tailed": {distort: func(s *simulator, seconds float64) float64 {
		return seconds * min(100, 0.98+0.02/(1-s.random.Float64()))
	}},
	"quantised": {noise: 0.04, distort: func(_ *simulator, seconds float64) float64 {
		return math.Round(100*seconds) / 100
	}},
	"alternating": {noise: 0.002, distort: func(s *simulator, seconds float64) float64 {
		return seconds * float64(1+s.samples%2)
	}},
}

var plans = map[string]race.Plan{
	"race":       {},
	"exhaustive": {Exhaustive: true},
	"comparison": {Gate: &tune.Gate{}, SkipFirstRun: true},
}

// count returns in how many seeded runs of a plan, over so many settings, something holds.
func (s simulator) count(t *testing.T, plan race.Plan, settings int, holds func(*tune.Results) bool) int {
	t.Helper()
	count := 0
	for seed := range uint64(trials) {
		plan.Seed = seed
		if holds(s.tune(t, plan, axis(t, fmt.Sprint("x=1..", settings)))) {
			count++
		}
	}
	return count
}

func claimsADifference(r *tune.Results) bool {
	if r.Gate != nil && slices.ContainsFunc(r.Comparison().Rivals, func(r tune.Rival) bool { return r.Time.Differs() }) {
		return true
	}
	return slices.ContainsFunc(r.Settings, func(s *tune.Setting) bool { return s.Standing == tune.Behind })
}

var everySize = flag.Bool("every-size", false, "simulate 16 settings under every noise, which takes minutes")

// sizesFor returns the numbers of settings to simulate.
func sizesFor(noise string) []int {
	if *everySize || noise == "lognormal" {
		return []int{2, 3, 16}
	}
	return []int{2, 3}
}

func TestEqualSettingsAreNotCalledDifferent(t *testing.T) {
	for noise, s := range noises {
		t.Run(noise, func(t *testing.T) {
			t.Parallel()
			s.seconds = func(space.Params) float64 { return 0.1 }
			for method, plan := range plans {
				for _, settings := range sizesFor(noise) {
					claims := s.count(t, plan, settings, claimsADifference)
					t.Logf("%s of %d: %d claims", method, settings, claims)
					if claims > trials*5/100 {
						t.Errorf("%s of %d: too many claims", method, settings)
					}
				}
			}
		})
	}
}

func TestTheWinnerIsProvenAtFivePercent(t *testing.T) {
	s := simulator{noise: 0.02, seconds: func(p space.Params) float64 {
		if p["x"] == "2" {
			return 1
		}
		return 1.05
	}}
	for method, plan := range plans {
		if plan.Exhaustive {
			plan.Runs = 20 // Unlike the others, it does not take more samples where it needs them.
		}
		for _, settings := range []int{2, 3, 8, 16} {
			found := s.count(t, plan, settings, func(r *tune.Results) bool {
				return r.Best.Params["x"] == "2" && verdict(r).Outcome == tune.Decided
			})
			t.Logf("%s of %d: found %d", method, settings, found)
			if found < trials*95/100 {
				t.Errorf("%s of %d: found too seldom", method, settings)
			}
		}
	}
}

// gateRulings counts how often a gate of 5% gives a ruling, where the second command takes so many times as much.
func gateRulings(t *testing.T, s simulator, gate tune.Gate, factor float64, ruling tune.Ruling) int {
	t.Helper()
	s.seconds = func(p space.Params) float64 { return math.Pow(factor, number(p, "x")-1) }
	plan := race.Plan{Gate: &gate, SkipFirstRun: true}
	return s.count(t, plan, 2, func(r *tune.Results) bool { return r.Comparison().Ruling == ruling })
}

func TestEqualSettingsAtAGatesLimitAreSeldomDecided(t *testing.T) {
	for noise, s := range noises {
		for _, ruling := range []tune.Ruling{tune.Broken, tune.Met} {
			// The truth lies a hair to the other side of the limit.
			factor := 1.0499
			if ruling == tune.Met {
				factor = 1.0501
			}
			if noise == "quantised" { // Rounding moves the true ratio, unless the commands are equal.
				continue
			}
			wrong := gateRulings(t, s, tune.Gate{MaxSlowdown: new(0.05)}, factor, ruling)
			t.Logf("%s: ruling %d in %d runs", noise, ruling, wrong)
			if wrong > trials*5/100 {
				t.Errorf("%s: too many wrong rulings", noise)
			}
		}
		if failed := gateRulings(t, s, tune.Gate{MaxSlowdown: new(0.0)}, 1, tune.Broken); failed > trials*5/100 {
			t.Errorf("%s: equal commands fail a gate of 0%% in %d runs", noise, failed)
		}
	}
}

func TestAGateFindsFivePercent(t *testing.T) {
	for _, gate := range []tune.Gate{{MaxSlowdown: new(0.05)}, {MaxMemoryGrowth: new(0.05)}} {
		for factor, want := range map[float64]tune.Ruling{1: tune.Met, 1.05 * 1.05: tune.Broken} {
			if right := gateRulings(t, simulator{noise: 0.02}, gate, factor, want); right < trials*95/100 {
				t.Errorf("at %g times as much, only %d rulings are right", factor, right)
			}
		}
	}
}

func TestAGateIsNotPassedByTheUsualRunAlone(t *testing.T) {
	s := new(simulator)
	s.noise = 0.01
	calls := 0
	s.seconds = func(p space.Params) float64 {
		if p["x"] == "2" {
			calls++
		}
		if p["x"] == "2" && calls%8 == 0 {
			return 10
		}
		return 1
	}
	r := s.tune(t, race.Plan{Gate: &tune.Gate{MaxSlowdown: new(0.05)}}, axis(t, "x=1,2"))
	if ruling := r.Comparison().Ruling; ruling != tune.Undecided {
		t.Errorf("the ruling is %d", ruling)
	}
}

func TestAClearComparisonTakesSixRounds(t *testing.T) {
	s := &simulator{noise: 0.02, seconds: func(p space.Params) float64 { return 0.05 + 0.05*number(p, "x") }}
	s.tune(t, plans["comparison"], axis(t, "x=1..3"))
	if s.samples != 3*6 {
		t.Errorf("it took %d samples", s.samples)
	}
}

func TestMediansAndGapsAgreeWhenTheMachineSlowsDown(t *testing.T) {
	for seed := range uint64(20) {
		s := &simulator{noise: 0.01, seconds: func(p space.Params) float64 { return 1 + 0.1*number(p, "x") }}
		s.distort = func(s *simulator, seconds float64) float64 {
			if s.samples > 25 {
				return 3 * seconds
			}
			return seconds
		}
		r := s.tune(t, race.Plan{Seed: seed, Objective: tune.WallTime}, axis(t, "x=1..8"))
		for _, setting := range r.Settings {
			truth := s.seconds(setting.Params) / 1.1
			shown := setting.Median / r.Best.Median
			if math.Abs(shown-1-setting.Gap) > 1e-9 || math.Abs(shown/truth-1) > 0.06 || setting.Wall != setting.Median {
				t.Errorf("seed %d: %+v is shown at %.2f times the best, and takes %.2f", seed, setting.Summary, shown, truth)
			}
		}
		if drift := r.Contests()[0].Drift(); drift < 2.5 {
			t.Errorf("seed %d: the drift is %.2f", seed, drift)
		}
	}
}
