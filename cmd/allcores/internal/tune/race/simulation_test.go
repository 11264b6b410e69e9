package race_test

// These tests tune a simulated command, whose true times are known, on simulated machines. All are seeded, and run
// on a fake clock.

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/race"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/space"
)

// A simulator is a command with known true times, on a machine with known faults.
type simulator struct {
	seconds  func(space.Params) float64 // A time of 0 fails the sample.
	noise    float64
	drift    float64 // the height of a slow wave
	outliers float64 // the chance of a sample that is up to twice as slow
	// distort, if set, gives a sample's time one more kind of noise.
	distort func(s *simulator, seconds float64) float64

	random  *rand.Rand
	clock   float64
	samples int
}

func (s *simulator) CommandLine(params space.Params) string { return fmt.Sprint(params) }

func (s *simulator) Sample(_ context.Context, params space.Params) (tune.Sample, error) {
	s.samples++
	seconds := s.seconds(params) * math.Exp(s.noise*s.random.NormFloat64()) * (1 + s.drift*math.Sin(s.clock/5))
	if s.random.Float64() < s.outliers {
		seconds *= 1 + s.random.Float64()
	}
	if s.distort != nil {
		seconds = s.distort(s, seconds)
	}
	if seconds == 0 {
		return tune.Sample{}, errors.New("exit 1")
	}
	s.clock += seconds
	time.Sleep(time.Duration(seconds * float64(time.Second)))
	return tune.Sample{Value: seconds, Wall: seconds, PeakMemory: int64(seconds * 1e9)}, nil
}

func (s *simulator) tune(t *testing.T, plan race.Plan, axes ...space.Axis) *tune.Results {
	t.Helper()
	s.random = rand.New(rand.NewPCG(plan.Seed, 1))
	s.clock = 100 * s.random.Float64()
	s.samples = 0
	plan.Targets = []race.Target{{Sweep: space.Sweep{Axes: axes}, Sampler: s}}

	var results *tune.Results
	synctest.Test(t, func(t *testing.T) {
		var err error
		results, err = race.Run(t.Context(), plan)
		if err != nil {
			t.Fatal(err)
		}
	})
	return results
}

func number(params space.Params, name string) float64 {
	value, _ := strconv.ParseFloat(params[name], 64)
	return value
}

func axis(t *testing.T, flag string) space.Axis {
	t.Helper()
	axes, err := space.ParseAxes(space.Param, []string{flag})
	if err != nil {
		t.Fatal(err)
	}
	return axes[0]
}

func verdict(r *tune.Results) tune.Verdict { return r.Verdict(r.Contests()[0]) }

var machines = map[string]simulator{
	"quiet":    {noise: 0.01},
	"noisy":    {noise: 0.05},
	"drifting": {noise: 0.02, drift: 0.15},
	"outliers": {noise: 0.02, outliers: 0.1},
	"all":      {noise: 0.03, drift: 0.1, outliers: 0.05},
}

const trials = 200

func TestTheWinnerIsWithinThreePercent(t *testing.T) {
	for shape, seconds := range map[string]func(x float64) float64{
		"a valley":     func(x float64) float64 { return 0.1 * (1 + 0.01*(x-11)*(x-11)) },
		"near ties":    func(x float64) float64 { return 0.1 * (1 + 0.008*(16-x)) },
		"one 4% ahead": func(x float64) float64 { return 0.1 * (1 + 0.04*min(1, math.Abs(x-9))) },
	} {
		for name, s := range machines {
			s.seconds = func(p space.Params) float64 { return seconds(number(p, "x")) }
			var right, samples int
			for seed := range uint64(trials) {
				r := s.tune(t, race.Plan{Seed: seed}, axis(t, "x=1..16"))
				if s.seconds(r.Best.Params) <= 0.103 {
					right++
				}
				samples += s.samples
			}
			t.Logf("%s, %s: %d right, %d samples each", shape, name, right, samples/trials)
			if right < trials*95/100 {
				t.Errorf("%s, %s: too few right", shape, name)
			}
			if shape == "a valley" && samples/trials > 150 {
				t.Errorf("%s: racing saved too little", name)
			}
		}
	}
}

func TestATieGoesToFewerWorkersAndAnIdleAxisIsNamed(t *testing.T) {
	s := &simulator{noise: 0.003, seconds: func(p space.Params) float64 { return 1 / min(4, number(p, "workers")) }}
	v := verdict(s.tune(t, race.Plan{}, axis(t, "workers=1..16:x2"), axis(t, "colour=red,blue")))
	if v.Outcome != tune.Decided || v.Winner.Command != "map[colour:red workers:4]" || len(v.Tied) == 0 {
		t.Fatalf("%s won, with %+v", v.Winner.Command, v)
	}
	if v.Lead.Over.Command != "map[colour:red workers:1]" || math.Abs(v.Lead.Ratio.Value-4) > 0.1 {
		t.Errorf("the gain over %s is %v", v.Lead.Over.Command, v.Lead.Ratio)
	}
	largest, smallest := v.Effects[0], v.Effects[1]
	if largest.Axis.Name != "workers" || largest.Worst.Standing != tune.Behind || smallest.Worst.Standing != tune.Tied {
		t.Errorf("the effects are %+v and %+v", largest.Worst, smallest.Worst)
	}
	scaling := v.Scalings[0]
	if scaling.Curve.Knee().Workers != 4 || scaling.HasLaw {
		t.Errorf("the scaling is %+v", scaling)
	}
}

func TestTheScalabilityLawIsRecovered(t *testing.T) {
	s := &simulator{seconds: func(p space.Params) float64 {
		n := number(p, "workers")
		return (1 + 0.02*(n-1) + 0.0001*n*(n-1)) / n
	}}
	r := s.tune(t, race.Plan{}, axis(t, "workers=1..64:x2"))
	r.Machine.Workers = 64
	law := verdict(r).Scalings[0].Law
	peak, isPeak := law.Extrapolate()
	if math.Abs(law.Contention-0.02) > 5e-4 || math.Abs(law.Crosstalk-0.0001) > 5e-6 || !isPeak || peak.Workers != 99 {
		t.Errorf("the law is %+v, and peaks at %+v", law, peak)
	}
}

func TestAFailedSettingCannotWin(t *testing.T) {
	s := new(simulator)
	s.seconds = func(p space.Params) float64 {
		if p["x"] == "1" && s.samples > 8 { // It is the fastest, until it is being confirmed.
			return 0
		}
		return number(p, "x")
	}
	r := s.tune(t, race.Plan{}, axis(t, "x=1..3"))
	if r.Best.Params["x"] != "2" || r.Settings[0].Standing != tune.Failed {
		t.Errorf("%+v won, and the first is %s", r.Best, r.Settings[0].Standing)
	}
}

func TestRoundsAreShuffledAndEqual(t *testing.T) {
	var order []string
	s := &simulator{seconds: func(p space.Params) float64 {
		order = append(order, p["x"])
		return 1
	}}
	s.tune(t, race.Plan{Exhaustive: true, Runs: 4}, axis(t, "x=1..6"))

	rounds := map[string]bool{}
	for round := range slices.Chunk(order[1:], 6) { // The first run only warms up.
		rounds[fmt.Sprint(round)] = true
		if fmt.Sprint(slices.Sorted(slices.Values(round))) != "[1 2 3 4 5 6]" {
			t.Errorf("a round was %v", round)
		}
	}
	if len(rounds) != 4 {
		t.Errorf("the rounds were %v", rounds)
	}
}

func TestEventsTellTheProgress(t *testing.T) {
	var events []race.Event
	plan := race.Plan{Exhaustive: true, Runs: 2, Warmup: 1, OnEvent: func(e race.Event) { events = append(events, e) }}
	s := &simulator{seconds: func(p space.Params) float64 { return number(p, "x") }}
	s.tune(t, plan, axis(t, "x=0,1"))

	start := []race.Event{
		race.StageStarted{Stage: race.WarmingUp},
		race.StageStarted{Stage: race.Sampling},
		race.RoundStarted{ExpectedSamples: 4},
	}
	end := []race.Event{race.RoundStarted{ExpectedSamples: 3}, race.SampleEnded{}}
	if len(events) != 7 || !slices.Equal(events[:3], start) || !slices.Equal(events[5:], end) {
		t.Fatalf("the events are %#v", events)
	}
	if !slices.Contains(events[3:5], race.Event(race.SampleEnded{Failed: true})) {
		t.Errorf("no sample of the first round failed: %#v", events)
	}
}

func TestALargeSpaceIsSearchedWithinTheBudget(t *testing.T) {
	s := &simulator{noise: 0.01, seconds: func(p space.Params) float64 {
		a := (number(p, "a") - 700) / 500
		b := (number(p, "b") - 20) / 50
		c := (number(p, "c") - 3) / 10
		return 0.1 * (1 + a*a + b*b + math.Abs(c))
	}}
	for seed := range uint64(20) {
		plan := race.Plan{Seed: seed, Budget: time.Duration(seed%2) * 30 * time.Second}
		r := s.tune(t, plan, axis(t, "a=1..1000"), axis(t, "b=1..100"), axis(t, "c=1..10"))
		isLate := plan.Budget > 0 && r.Elapsed > 31
		if r.Method != tune.Search || s.seconds(r.Best.Params) > 0.103 || isLate || s.samples > 1500 {
			t.Errorf("seed %d: %s found %v in %.0f s and %d samples",
				seed, r.Method, r.Best.Params, r.Elapsed, s.samples)
		}
	}
}

func TestEachQuotaHasAWinner(t *testing.T) {
	s := &simulator{noise: 0.01, seconds: func(p space.Params) float64 {
		return (1 + math.Abs(number(p, "x")-number(p, "cpus"))) / number(p, "cpus")
	}}
	r := s.tune(t, race.Plan{}, space.NewAxis(space.Quota, "cpus", "1", "3"), axis(t, "x=1..4"))
	for i, quota := range []string{"1", "3"} {
		contest := r.Contests()[i]
		v := r.Verdict(contest)
		if contest.Shared["cpus"] != quota || v.Outcome != tune.Decided || v.Winner.Params["x"] != quota {
			t.Errorf("for %v, the outcome is %v and %v won", contest.Shared, v.Outcome, v.Winner.Params)
		}
	}
}

func TestMaximizeWithValuesAroundZero(t *testing.T) {
	s := &simulator{seconds: func(p space.Params) float64 { return number(p, "x") }}
	v := verdict(s.tune(t, race.Plan{Objective: tune.Objective{Maximize: true}}, axis(t, "x=-2,-1,3,1")))
	if v.Winner.Params["x"] != "3" || v.Lead.Difference != 5 || v.Lead.Ratio != nil {
		t.Errorf("%v won, with a gain of %+v", v.Winner.Params, v.Lead)
	}
}
