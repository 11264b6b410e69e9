package tune_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/tune"
)

// A fake is a command with known true times, on a machine with known faults.
type fake struct {
	seconds  func(tune.Params) float64 // 0 fails
	noise    float64
	drift    float64 // the height of a slow wave
	outliers float64 // the chance of a sample up to twice as slow
	random   *rand.Rand
	clock    float64
	samples  int
}

func (f *fake) CommandLine(p tune.Params) string { return fmt.Sprint(p) }

func (f *fake) Sample(_ context.Context, p tune.Params) (tune.Sample, error) {
	f.samples++
	seconds := f.seconds(p) * math.Exp(f.noise*f.random.NormFloat64()) * (1 + f.drift*math.Sin(f.clock/5))
	if f.random.Float64() < f.outliers {
		seconds *= 1 + f.random.Float64()
	}
	if seconds == 0 {
		return tune.Sample{}, errors.New("exit 1")
	}
	f.clock += seconds
	time.Sleep(time.Duration(seconds * float64(time.Second)))
	return tune.Sample{Value: seconds, Wall: seconds}, nil
}

func number(p tune.Params, name string) float64 {
	n, _ := strconv.ParseFloat(p[name], 64)
	return n
}

func axis(t *testing.T, text string) tune.Axis {
	t.Helper()
	axes, err := tune.ParseAxis(tune.Param, []string{text})
	if err != nil {
		t.Fatal(err)
	}
	return axes[0]
}

func simulate(t *testing.T, f *fake, plan tune.Plan, axes ...tune.Axis) (results *tune.Results) {
	t.Helper()
	f.random, f.samples = rand.New(rand.NewPCG(plan.Seed, 1)), 0
	f.clock = 100 * f.random.Float64()
	plan.Sweeps, plan.Executors = []tune.Sweep{{Axes: axes}}, []tune.Executor{f}
	if plan.Objective.Name == "" {
		plan.Objective = tune.WallTime
	}
	synctest.Test(t, func(t *testing.T) {
		var err error
		if results, err = tune.Run(t.Context(), plan); err != nil {
			t.Fatal(err)
		}
	})
	return results
}

var machines = map[string]fake{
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
		for name, f := range machines {
			f.seconds = func(p tune.Params) float64 { return seconds(number(p, "x")) }
			right, samples := 0, 0
			for seed := range uint64(trials) {
				if r := simulate(t, &f, tune.Plan{Seed: seed}, axis(t, "x=1..16")); f.seconds(r.Best.Params) <= 0.103 {
					right++
				}
				samples += f.samples
			}
			if t.Logf("%s, %s: %d right, %d samples each", shape, name, right, samples/trials); right < trials*95/100 {
				t.Errorf("%s, %s: too few right", shape, name)
			}
			if shape == "a valley" && samples/trials > 150 {
				t.Errorf("%s: racing saved too little", name)
			}
		}
	}
}

func TestEqualSettingsAreNotCalledDifferent(t *testing.T) {
	for _, values := range []string{"x=1..2", "x=1..4", "x=1..16"} {
		for _, exhaustive := range []bool{false, true} {
			for name, f := range machines {
				f.seconds = func(tune.Params) float64 { return 0.1 }
				claims := 0
				for seed := range uint64(trials) {
					r := simulate(t, &f, tune.Plan{Seed: seed, Exhaustive: exhaustive}, axis(t, values))
					if !strings.HasPrefix(r.Explain(r.Contests()[0]).Verdict, "No measurable difference") {
						claims++
					}
				}
				if t.Logf("%s, exhaustive %v, %s: %d claims", values, exhaustive, name, claims); claims > trials*5/100 {
					t.Errorf("%s, %s: too many claims", values, name)
				}
			}
		}
	}
}

func explanation(r *tune.Results) string {
	e := r.Explain(r.Contests()[0])
	return e.Verdict + " " + strings.Join(e.Details, " ")
}

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from: %s", want, text)
		}
	}
}

func TestATieGoesToFewerWorkersAndAnIdleAxisIsNamed(t *testing.T) {
	f := &fake{noise: 0.003, seconds: func(p tune.Params) float64 { return 1 / min(4, number(p, "workers")) }}
	r := simulate(t, f, tune.Plan{}, axis(t, "workers=1..16:x2"), axis(t, "colour=red,blue"))
	contains(t, explanation(r), "Best: workers=4 colour=red", "It ties with", "as fast as the baseline, workers=1 colour=red",
		"workers matters", "Changing only colour makes no measurable", "From workers=1 to 4", "That is the knee", "Law is not fitted")
}

func TestTheScalabilityLawIsRecovered(t *testing.T) {
	f := &fake{seconds: func(p tune.Params) float64 {
		n := number(p, "workers")
		return (1 + 0.02*(n-1) + 0.0001*n*(n-1)) / n
	}}
	r := simulate(t, f, tune.Plan{}, axis(t, "workers=1..64:x2"))
	r.Machine.Workers = 64
	contains(t, explanation(r), "contention 0.020 and crosstalk 0.00010", "extrapolation", "near workers=99")
}

func TestAFailedSettingCannotWin(t *testing.T) {
	f := new(fake)
	f.seconds = func(p tune.Params) float64 {
		if p["x"] == "1" && f.samples > 8 { // the fastest, until it is being confirmed
			return 0
		}
		return number(p, "x")
	}
	if r := simulate(t, f, tune.Plan{}, axis(t, "x=1..3")); r.Best.Params["x"] != "2" || r.Settings[0].Standing != tune.Failed {
		t.Errorf("%+v won, and the first is %s", r.Best, r.Settings[0].Standing)
	}
}

func TestRoundsAreShuffledAndEqual(t *testing.T) {
	var order []string
	f := &fake{seconds: func(p tune.Params) float64 { order = append(order, p["x"]); return 1 }}
	simulate(t, f, tune.Plan{Exhaustive: true, Runs: 4}, axis(t, "x=1..6"))
	rounds := map[string]bool{}
	for round := range slices.Chunk(order[1:], 6) { // after the warm-up
		if rounds[fmt.Sprint(round)] = true; fmt.Sprint(slices.Sorted(slices.Values(round))) != "[1 2 3 4 5 6]" {
			t.Errorf("a round was %v", round)
		}
	}
	if len(rounds) != 4 {
		t.Errorf("the rounds were %v", rounds)
	}
}

func TestALargeSpaceIsSearchedWithinTheBudget(t *testing.T) {
	f := &fake{noise: 0.01, seconds: func(p tune.Params) float64 {
		return 0.1 * (1 + math.Pow((number(p, "a")-700)/500, 2) + math.Pow((number(p, "b")-20)/50, 2) + math.Abs(number(p, "c")-3)/10)
	}}
	for seed := range uint64(20) {
		budget := time.Duration(seed%2) * 30 * time.Second
		r := simulate(t, f, tune.Plan{Seed: seed, Budget: budget}, axis(t, "a=1..1000"), axis(t, "b=1..100"), axis(t, "c=1..10"))
		if r.Method != tune.Search || f.seconds(r.Best.Params) > 0.103 || budget > 0 && r.Elapsed > 31 || f.samples > 1500 {
			t.Errorf("seed %d: %s found %v in %.0f s and %d samples", seed, r.Method, r.Best.Params, r.Elapsed, f.samples)
		}
	}
}

func TestEachQuotaHasAWinner(t *testing.T) {
	f := &fake{noise: 0.01, seconds: func(p tune.Params) float64 {
		return (1 + math.Abs(number(p, "x")-number(p, "cpus"))) / number(p, "cpus")
	}}
	r := simulate(t, f, tune.Plan{}, tune.NewAxis(tune.Quota, "cpus", "1", "3"), axis(t, "x=1..4"))
	contains(t, r.Explain(r.Contests()[0]).Verdict+r.Explain(r.Contests()[1]).Verdict, "Best for cpus=1: x=1", "Best for cpus=3: x=3")
}

func TestMaximizeWithValuesAroundZero(t *testing.T) {
	f := &fake{seconds: func(p tune.Params) float64 { return number(p, "x") }}
	r := simulate(t, f, tune.Plan{Objective: tune.Objective{Name: "score", Maximize: true}}, axis(t, "x=-2,-1,3,1"))
	contains(t, explanation(r), "Best: x=3", "by 5.00")
}
