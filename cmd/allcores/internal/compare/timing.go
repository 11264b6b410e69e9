package compare

// This file, with one for each step, finds the inputs of a corpus on which the new command takes more time or
// memory. Among thousands, many look so by chance. So only the last of three steps makes claims about single inputs:
//
//  1. The survey runs both commands on every input, one after the other in a random order. It gives the overall ratio.
//  2. The screening runs those again that could stand out from the rest, and drops more of them each round.
//  3. The confirmation measures the remaining few again, each alone on the machine, and shares the risk among them.

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/stats"
)

const (
	// A survey has at least leastPairs. For a gate, it goes on up to mostPairs while the ruling is open.
	leastPairs = 60
	mostPairs  = 2000

	mostScreenings = 10
	// fewSuspects is how many inputs are confirmed where all are worse alike.
	fewSuspects       = 20
	mostConfirmRounds = 45
	// leastBudget is the time for the confirmation, unless the steps before it have taken longer.
	leastBudget = time.Minute
	// leeway is how many standard errors an input may seem to fall short, and still be measured again.
	leeway = 2.5
	// partRisk is for each of four kinds of claim: about time or memory, overall or on some input.
	partRisk = tune.ClaimRisk / 4
)

// A Cost is something that a run takes.
type Cost int

// The costs.
const (
	Time   Cost = iota // in seconds
	Memory             // in bytes
	costs
)

// A Usage has what one run took of each cost, or 0 where that is not known.
type Usage [costs]float64

// A Pair is a run of each command on one input. It is zero if the runs do not count.
type Pair struct{ Old, New Usage }

// A Step is one of the three steps of timing a corpus.
type Step int

// The steps.
const (
	Survey Step = iota
	Screening
	Confirmation
)

// A Meter returns a pair for each of some inputs. In the Confirmation, nothing else may run beside it.
type Meter func(ctx context.Context, step Step, inputs []string) ([]Pair, error)

// A Finding is how one input's cost has changed.
type Finding struct {
	// Old and New are medians, or 0 if the cost is not known.
	Old, New float64
	// Ratio has an interval only if the input was measured alone.
	Ratio stats.Ratio
	// LooksWorse says that the input was a suspect, and has not been cleared. IsWorse says that it is proven.
	LooksWorse, IsWorse bool
}

// An Input is one file of the corpus, with its measured costs.
type Input struct {
	Name     string
	Findings [costs]Finding

	pairs, alone []Pair
	isSuspect    [costs]bool
}

// An Overall is how a cost has changed over the whole corpus.
type Overall struct {
	// Growth has two ratios: for the typical input, and for all inputs together.
	tune.Growth
	// Old and New are the sums over all inputs.
	Old, New float64
	// Resolution is the least ratio at which a single input would nearly always have been found.
	Resolution float64
	// Limit is the growth that the gate allows, or nil if there is no gate for this cost.
	Limit  *float64
	Ruling tune.Ruling

	noise float64 // the standard deviation of one pair's logarithmic ratio
}

// A Timing is how the costs of a corpus have changed.
type Timing struct {
	Inputs  []*Input
	Overall [costs]Overall
}

// TimeInputs measures some inputs. budget limits the confirmation, and is 0 for the default.
func TimeInputs(
	ctx context.Context, names []string, meter Meter, gate tune.Gate, budget time.Duration,
) (*Timing, error) {
	start := time.Now()
	t := new(Timing)
	t.Overall[Time].Limit = gate.MaxSlowdown
	t.Overall[Memory].Limit = gate.MaxMemoryGrowth
	for _, name := range names {
		t.Inputs = append(t.Inputs, &Input{Name: name})
	}
	if err := t.survey(ctx, meter, start.Add(cmp.Or(budget, leastBudget))); err != nil {
		return nil, err
	}
	if err := t.screen(ctx, meter); err != nil {
		return nil, err
	}
	if budget == 0 {
		budget = max(leastBudget, time.Since(start))
	}
	if err := t.confirm(ctx, meter, time.Now().Add(budget)); err != nil {
		return nil, err
	}
	for cost := range costs {
		t.Overall[cost].Ruling = t.ruling(cost)
	}
	return t, nil
}

// measure adds a pair to each of some inputs.
func measure(ctx context.Context, meter Meter, step Step, inputs []*Input) error {
	names := make([]string, len(inputs))
	for i, input := range inputs {
		names[i] = input.Name
	}
	pairs, err := meter(ctx, step, names)
	if err != nil {
		return err
	}
	for i, input := range inputs {
		if step == Confirmation {
			input.alone = append(input.alone, pairs[i])
		} else {
			input.pairs = append(input.pairs, pairs[i])
		}
	}
	return nil
}

// logs returns the logarithms of a cost. It skips the pairs in which that cost is unknown.
func logs(pairs []Pair, cost Cost) (ofOld, ofNew []float64) {
	for _, pair := range pairs {
		if pair.Old[cost] > 0 && pair.New[cost] > 0 {
			ofOld = append(ofOld, math.Log(pair.Old[cost]))
			ofNew = append(ofNew, math.Log(pair.New[cost]))
		}
	}
	return ofOld, ofNew
}

func logRatios(pairs []Pair, cost Cost) []float64 {
	ofOld, ratios := logs(pairs, cost)
	for i := range ratios {
		ratios[i] -= ofOld[i]
	}
	return ratios
}

// estimate returns a cost's finding without a proof.
func estimate(pairs []Pair, cost Cost) Finding {
	ofOld, _ := logs(pairs, cost)
	if len(ofOld) == 0 {
		return Finding{}
	}
	old := math.Exp(stats.Median(ofOld))
	ratio := stats.Unbounded(stats.TrimmedMean(logRatios(pairs, cost))).Ratio()
	return Finding{Old: old, New: old * ratio.Value, Ratio: ratio}
}

// against returns the gate's ruling on one input. That is NotAsked unless the input looks worse than the limit.
func (f Finding) against(limit *float64) tune.Ruling {
	switch {
	case limit == nil || !f.LooksWorse || f.Ratio.Value <= 1+*limit:
		return tune.NotAsked
	case f.Ratio.Low > 1+*limit:
		return tune.Broken
	default:
		return tune.Undecided
	}
}

func (t *Timing) ruling(cost Cost) tune.Ruling {
	overall := t.Overall[cost]
	ruling := overall.Against(overall.Limit)
	for _, input := range t.Inputs {
		ruling = max(ruling, input.Findings[cost].against(overall.Limit))
	}
	return ruling
}

// Worse returns the inputs that are proven to take more of a cost, those that lose most first.
func (t *Timing) Worse(cost Cost) []*Input {
	worse := slices.DeleteFunc(slices.Clone(t.Inputs), func(input *Input) bool { return !input.Findings[cost].IsWorse })
	slices.SortStableFunc(worse, func(a, b *Input) int {
		return cmp.Compare(b.Findings[cost].New-b.Findings[cost].Old, a.Findings[cost].New-a.Findings[cost].Old)
	})
	return worse
}

// Unproven counts the inputs that look worse, and that were not measured alone or not proven so.
func (t *Timing) Unproven(cost Cost) int {
	count := 0
	for _, input := range t.Inputs {
		if input.Findings[cost].LooksWorse && !input.Findings[cost].IsWorse {
			count++
		}
	}
	return count
}
