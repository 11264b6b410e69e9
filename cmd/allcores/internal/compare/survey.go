package compare

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/stats"
)

func (t *Timing) survey(ctx context.Context, meter Meter, deadline time.Time) error {
	if len(t.Inputs) == 0 {
		return nil
	}
	rounds := 0
	for look, wanted := 1, leastPairs; ; look++ {
		for ; rounds*len(t.Inputs) < wanted; rounds++ {
			if err := measure(ctx, meter, Survey, t.Inputs); err != nil {
				return err
			}
		}
		isOpen := false
		for cost := range costs {
			// Each look gets a share of the risk, and each end of its interval half of that.
			t.sumUp(cost, partRisk/float64(look*(look+1))/2)
			isOpen = isOpen || t.needsMorePairs(cost)
		}
		wanted = 2 * rounds * len(t.Inputs)
		if !isOpen || wanted > mostPairs || time.Now().After(deadline) {
			return nil
		}
	}
}

// needsMorePairs reports whether a gate's ruling is open, or single inputs well beyond its limit could be missed. It
// is false once some inputs stand out, which the later steps will prove.
func (t *Timing) needsMorePairs(cost Cost) bool {
	overall := t.Overall[cost]
	ruling := overall.Against(overall.Limit)
	if overall.Value == 0 || ruling == tune.NotAsked || ruling == tune.Broken {
		return false
	}
	farBeyond := (1 + *overall.Limit) * (1 + tune.TieWidth)
	if ruling == tune.Met && overall.Resolution <= farBeyond {
		return false
	}
	if overall.High <= 1+*overall.Limit && overall.OfMeans > farBeyond {
		return false
	}
	return !slices.ContainsFunc(t.Inputs, func(input *Input) bool {
		ratios := logRatios(input.pairs, cost)
		return len(ratios) >= stats.MinRounds && slices.Min(ratios) > math.Log(farBeyond)
	})
}

// sumUp sets a cost's overall figures from the survey, in which all inputs have run equally often.
func (t *Timing) sumUp(cost Cost, risk float64) {
	overall := Overall{Limit: t.Overall[cost].Limit}
	var ratios, steps []float64
	for _, input := range t.Inputs {
		own := logRatios(input.pairs, cost)
		ratios = append(ratios, own...)
		for i := 1; i < len(own); i++ {
			steps = append(steps, (own[i]-own[i-1])/math.Sqrt2)
		}
		finding := estimate(input.pairs, cost)
		overall.Old += finding.Old
		overall.New += finding.New
	}
	if len(ratios) > 0 {
		overall.Ratio = stats.SignInterval(ratios, risk).Ratio()
		overall.OfMeans = overall.New / overall.Old
		// With one pair for each input, their true differences cannot be told from noise, and count as that.
		overall.noise = stats.Deviation(ratios)
		if len(steps) > 0 {
			overall.noise = stats.Deviation(steps)
		}
		overall.Resolution = math.Exp(soughtDifference(overall.noise / math.Sqrt(float64(len(t.Inputs[0].pairs)))))
		if len(t.Inputs) > fewSuspects { // If all are worse, only those that stand out can be followed up.
			overall.Resolution *= max(1, overall.Value)
		}
	}
	t.Overall[cost] = overall
}
