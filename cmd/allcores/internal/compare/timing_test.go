package compare_test

import (
	"context"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/allcores/allcores/cmd/allcores/internal/compare"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
)

// A noise returns the factor by which a run is off, given how many have come before it.
type noise func(random *rand.Rand, run int) float64

func lognormal(deviation float64) noise {
	return func(random *rand.Rand, _ int) float64 { return math.Exp(deviation * random.NormFloat64()) }
}

func twoLevels(chance float64) noise {
	return func(random *rand.Rand, run int) float64 {
		if random.Float64() < chance {
			return 1.5 * lognormal(0.002)(random, run)
		}
		return lognormal(0.002)(random, run)
	}
}

var noises = map[string]noise{
	"lognormal":    lognormal(0.05),
	"rarely slow":  twoLevels(0.2),
	"rarely fast":  twoLevels(0.8),
	"heavy-tailed": func(random *rand.Rand, _ int) float64 { return 0.98 + 0.02/(1-random.Float64()) },
	"quantised":    func(random *rand.Rand, run int) float64 { return math.Round(10*lognormal(0.04)(random, run)) / 10 },
	"drifting": func(random *rand.Rand, run int) float64 {
		return lognormal(0.02)(random, run) * (1 + 0.3*math.Sin(float64(run)/50))
	},
}

// A corpus has inputs that are named by their numbers. The new command takes factor(input) times the old one's time.
type corpus struct {
	inputs int
	noise  noise
	factor func(input string) float64
	gate   tune.Gate
}

func (c corpus) time(t *testing.T, seed uint64) (timing *compare.Timing, runs int) {
	t.Helper()
	random := rand.New(rand.NewPCG(seed, 2))
	meter := func(_ context.Context, _ compare.Step, inputs []string) ([]compare.Pair, error) {
		pairs := make([]compare.Pair, len(inputs))
		for i, input := range inputs {
			oldTurn := random.IntN(2)
			pairs[i].Old = compare.Usage{c.noise(random, runs+oldTurn), 1e8}
			pairs[i].New = compare.Usage{c.noise(random, runs+1-oldTurn) * c.factor(input), 1e8}
			runs += 2
		}
		return pairs, nil
	}
	names := make([]string, c.inputs)
	for i := range names {
		names[i] = strconv.Itoa(i)
	}
	timing, err := compare.TimeInputs(t.Context(), names, meter, c.gate, 0)
	if err != nil {
		t.Fatal(err)
	}
	return timing, runs
}

func equal(string) float64 { return 1 }

func planted(factor float64) func(string) float64 {
	return func(input string) float64 {
		if input == "1" {
			return factor
		}
		return 1
	}
}

const trials = 40

func TestEqualSettingsOverACorpusAreNotCalledSlower(t *testing.T) {
	for name, n := range noises {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			claims, runs := 0, 0
			for seed := range uint64(trials) {
				timing, taken := corpus{inputs: 15_000, noise: n, factor: equal}.time(t, seed)
				if len(timing.Worse(compare.Time)) > 0 || timing.Overall[compare.Time].Differs() {
					claims++
				}
				runs += taken
			}
			t.Logf("%d claims, and %.1f runs for each input", claims, float64(runs)/trials/15_000)
			if claims > trials*5/100 {
				t.Error("too many claims")
			}
		})
	}
}

func TestTheWinnerOfOneInputAmongManyIsFoundAtFivePercent(t *testing.T) {
	found, runs := 0, 0
	for seed := range uint64(trials) {
		timing, taken := corpus{inputs: 15_000, noise: lognormal(0.02), factor: planted(1.05)}.time(t, seed)
		if timing.Inputs[1].Findings[compare.Time].IsWorse {
			found++
		}
		runs += taken
	}
	t.Logf("found %d, with %.1f runs for each input", found, float64(runs)/trials/15_000)
	if found < trials*95/100 {
		t.Error("found too seldom")
	}
}

func TestTheGateOverACorpus(t *testing.T) {
	mostSlower := func(input string) float64 { return 1 + float64(min(1, len(input)-1)) }
	for _, c := range []struct {
		name   string
		inputs int
		factor func(string) float64
		want   tune.Ruling
	}{
		{"equal", 500, equal, tune.Met},
		{"two equal", 2, equal, tune.Met},
		{"one of two", 2, planted(3), tune.Broken},
		{"one of many", 500, planted(1.5), tune.Broken},
		{"most", 500, mostSlower, tune.Broken},
		{"all a little", 500, func(string) float64 { return 1.08 }, tune.Broken},
	} {
		right := 0
		for seed := range uint64(trials) {
			gated := corpus{inputs: c.inputs, noise: lognormal(0.02), factor: c.factor, gate: tune.Gate{MaxSlowdown: new(0.05)}}
			if timing, _ := gated.time(t, seed); timing.Overall[compare.Time].Ruling == c.want {
				right++
			}
		}
		if right < trials*95/100 {
			t.Errorf("%s: only %d rulings are right", c.name, right)
		}
	}
}
