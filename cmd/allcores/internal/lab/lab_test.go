package lab

import (
	"context"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/allcores/allcores/cmd/allcores/internal/testenv"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/internal/cpu"
)

// A fake machine takes the time that a function gives, with a little noise.
type fake struct {
	seconds func(tune.Params) float64
	random  *rand.Rand
}

func (f fake) Sample(_ context.Context, params tune.Params) (tune.Sample, error) {
	seconds := f.seconds(params) * (1 + 0.002*f.random.NormFloat64())
	return tune.Sample{Value: seconds, Wall: seconds}, nil
}

func (fake) CommandLine(tune.Params) string { return "" }

// finding returns the one that starts with a subject.
func finding(t *testing.T, name, subject string, seconds func(tune.Params) float64) string {
	t.Helper()
	e, s := experiments[slices.IndexFunc(experiments, func(e experiment) bool { return e.name == name })], &setup{Budget: cpu.ReadBudget()}
	machine := fake{seconds, rand.New(rand.NewPCG(8, 1))}
	results, err := e.run(t.Context(), tune.Plan{Runs: defaultRuns, Seed: 1}, s, e.sweeps(s), func(sweep) tune.Executor { return machine })
	if err != nil {
		t.Fatal(err)
	}
	at := slices.IndexFunc(results.Experiment.Findings, func(f string) bool { return strings.HasPrefix(f, subject) })
	if at < 0 {
		t.Fatalf("%q is not among %q", subject, results.Experiment.Findings)
	}
	return results.Experiment.Findings[at]
}

func TestOppositeDataGivesTheOppositeFinding(t *testing.T) {
	budget := cpu.ReadBudget()
	if budget.Workers() < 2 || budget.Workers() > 64 || budget.Quota > 0 {
		testenv.Lacks(t, "2 to 64 CPUs and no quota, for which the sentences here are written")
	}
	for _, c := range []struct{ name, subject, axis, value, reported string }{
		{"primes", "Pinning to one CPU", "controls", "pin to one CPU", "takes"},
		{"workers", "A channel without a buffer", "queue", "0", ""},
		{"io", "For pure waiting", "workers", "200", "as fast as"},
		{"dispatch", "A channel pool with GOMAXPROCS=1", "gomaxprocs", "1", "as fast as"},
		{"jobs", "Running four jobs for each CPU", "jobs", strconv.Itoa(4 * budget.Workers()), "as fast as"},
		{"quota", "Without a limit", "gomaxprocs", "none", ""},
		{"float", "Go ", "via", "go", "takes"},
		{"pingpong", "A channel between goroutines", "via", "channel", "as fast as"},
		{"memory", "Reading on all CPUs", "workers", strconv.Itoa(budget.Workers()), ""},
		{"cache", "A step after moving", "mode", "hop", "takes"},
	} {
		for factor, want := range map[float64]string{2: "takes", 0.5: "as fast as", 1: "cannot be told from"} {
			got := finding(t, c.name, c.subject, func(p tune.Params) float64 {
				if p[c.axis] == c.value {
					return factor
				}
				return 1
			})
			if !strings.Contains(got, want) || strings.HasSuffix(got, " As reported.") != (want == c.reported) {
				t.Errorf("with %g times the time: %s", factor, got)
			}
		}
	}
}

func TestCostOfAnExtraGoroutine(t *testing.T) {
	for slope, want := range map[float64]string{5e-6: " costs ", -5e-6: " saves ", 0: "cannot be told from noise"} {
		got := finding(t, "workers", "Without allocation", func(p tune.Params) float64 {
			workers, _ := strconv.Atoi(p["workers"])
			return 0.02 + slope*float64(workers)
		})
		if !strings.Contains(got, want) || slope != 0 && !strings.Contains(got, want+"5.0") && !strings.Contains(got, want+"4.9") {
			t.Errorf("with a slope of %g: %s", slope, got)
		}
	}
}
