package lab

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/allcores/allcores/cmd/allcores/internal/machine"
	"github.com/allcores/allcores/cmd/allcores/internal/testenv"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/race"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/space"
)

// A fakeSampler takes the time that a function gives, with a little noise, or else fails with err.
type fakeSampler struct {
	seconds func(space.Params) float64
	err     error
	random  *rand.Rand
}

func (f fakeSampler) Sample(_ context.Context, params space.Params) (tune.Sample, error) {
	if f.err != nil {
		return tune.Sample{}, f.err
	}
	seconds := f.seconds(params) * (1 + 0.002*f.random.NormFloat64())
	return tune.Sample{Value: seconds, Wall: seconds}, nil
}

func (fakeSampler) CommandLine(space.Params) string { return "" }

func runExperiment(t *testing.T, name string, fake fakeSampler) *Outcome {
	t.Helper()
	e, err := findExperiment(name)
	if err != nil {
		t.Fatal(err)
	}
	fake.random = rand.New(rand.NewPCG(8, 1))
	plan := newPlan(e, Options{Executor: testenv.NewHost().Measured()}, func(sweep) race.Sampler { return fake })
	plan.race.Seed = 1
	outcome, err := plan.Run(t.Context(), nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	return outcome
}

// firstFinding returns the first finding of type F that matches.
func firstFinding[F Finding](t *testing.T, outcome *Outcome, matches func(F) bool) F {
	t.Helper()
	for _, finding := range outcome.Findings {
		if f, ok := finding.(F); ok && matches(f) {
			return f
		}
	}
	t.Fatalf("the finding is not among %+v", outcome.Findings)
	return *new(F)
}

func TestOppositeDataGivesTheOppositeFinding(t *testing.T) {
	budget := machine.ReadBudget()
	if budget.Workers() < 2 || budget.Workers() > 64 || budget.Quota > 0 {
		testenv.Lacks(t, "2 to 64 CPUs and no quota, for which the cases here are written")
	}
	for _, c := range []struct {
		name, subject, axis, value string
		reported                   Order
	}{
		{"primes", "pinning to one CPU", "controls", "pin to one CPU", Slower},
		{"workers", "an unbuffered", "queue", "0", Unknown},
		{"io", "a worker for each wait", "workers", "200", Faster},
		{"dispatch", "a channel at GOMAXPROCS=1", "gomaxprocs", "1", Faster},
		{"jobs", "running four jobs", "jobs", strconv.Itoa(4 * budget.Workers()), Faster},
		{"quota", "Go's default without", "gomaxprocs", "none", Unknown},
		{"float", "Go", "via", "go", Slower},
		{"pingpong", "a channel between goroutines", "via", "channel", Faster},
		{"memory", "reading on all CPUs", "workers", strconv.Itoa(budget.Workers()), Unknown},
		{"cache", "a step after changing", "mode", "hop", Slower},
	} {
		for factor, want := range map[float64]Order{2: Slower, 0.5: Faster, 1: Equal} {
			outcome := runExperiment(t, c.name, fakeSampler{seconds: func(p space.Params) float64 {
				if p[c.axis] == c.value {
					return factor
				}
				return 1
			}})
			got := firstFinding(t, outcome, func(f Comparison) bool { return strings.HasPrefix(f.Subject, c.subject) })
			ratioIsWrong := want != Equal && math.Abs(got.Ratio.Value-2) > 0.05
			if got.Found != want || got.Reported != c.reported || ratioIsWrong {
				t.Errorf("with %g times the time: %+v", factor, got)
			}
		}
	}
}

func TestCostOfAnExtraGoroutine(t *testing.T) {
	for slope, want := range map[float64]Order{5e-6: Slower, -5e-6: Faster, 0: Equal} {
		outcome := runExperiment(t, "workers", fakeSampler{seconds: func(p space.Params) float64 {
			workers, _ := strconv.Atoi(p["workers"])
			return 0.02 + slope*float64(workers)
		}})
		got := firstFinding(t, outcome, func(f GoroutineCost) bool { return f.Condition == "without allocation" })
		if got.Found != want || math.Abs(got.Seconds.Center-slope) > 1e-7 {
			t.Errorf("with a slope of %g: %+v", slope, got)
		}
	}
}

func TestOnlyARefusalLeavesTheLabUnbroken(t *testing.T) {
	const message = "cc is not installed"
	for _, name := range Names() {
		refused := runExperiment(t, name, fakeSampler{err: refusal{reason: message}})
		if refused.Broken || len(refused.Findings) > 0 || refused.Results.Settings[0].Error != message {
			t.Errorf("a refusal gives %+v", refused)
		}
	}
	if !runExperiment(t, "float", fakeSampler{err: errors.New(message)}).Broken {
		t.Error("another error with the same message counts as a refusal")
	}
}

func TestTwoRunsLeadToNoConclusion(t *testing.T) {
	e, err := findExperiment("memory")
	if err != nil {
		t.Fatal(err)
	}
	fake := fakeSampler{random: rand.New(rand.NewPCG(8, 1)), seconds: func(p space.Params) float64 {
		workers, _ := strconv.Atoi(p["workers"])
		return 1 / float64(workers)
	}}
	options := Options{Executor: testenv.NewHost().Measured(), Runs: 2}
	outcome, err := newPlan(e, options, func(sweep) race.Sampler { return fake }).Run(t.Context(), nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, finding := range outcome.Findings {
		if comparison, ok := finding.(Comparison); !ok || comparison.Found != Unknown {
			t.Errorf("it found %+v", finding)
		}
	}
}
