package compare

import (
	"context"
	"math"
	"slices"

	"github.com/allcores/allcores/cmd/allcores/internal/tune"
)

// soughtDifference returns the logarithm of the smallest ratio that the screening looks for, which is 5% on a quiet
// machine. Finding 5% under more noise would take many runs of every input. So the ratio rises until it is well above
// the noise, where one pair clears most inputs.
func soughtDifference(noise float64) float64 { return max(math.Log(1.05), 5*noise-0.1) }

// couldStandOut reports whether an input could be worse by the overall resolution.
func (t *Timing) couldStandOut(input *Input, cost Cost) bool {
	overall := t.Overall[cost]
	finding := estimate(input.pairs, cost)
	if finding.Old == 0 {
		return false
	}
	highest := finding.Ratio.Value * math.Exp(leeway*overall.noise/math.Sqrt(float64(len(input.pairs))))
	if cost == Memory && !tune.IsMuchMoreMemory(finding.New, finding.Old) {
		return false
	}
	return highest > overall.Resolution
}

func (t *Timing) screen(ctx context.Context, meter Meter) error {
	for _, input := range t.Inputs {
		input.isSuspect = [costs]bool{true, true}
	}
	for round := 0; ; round++ {
		for _, input := range t.Inputs {
			for cost := range costs {
				input.isSuspect[cost] = input.isSuspect[cost] && t.couldStandOut(input, cost)
			}
		}
		suspects := t.suspects()
		// An input that clearly stands out stays a suspect whatever another round shows.
		doubtful := slices.DeleteFunc(suspects, t.clearlyStandsOut)
		if len(doubtful) == 0 || round == mostScreenings {
			break
		}
		if err := measure(ctx, meter, Screening, doubtful); err != nil {
			return err
		}
	}
	for _, input := range t.Inputs {
		for cost := range costs {
			input.Findings[cost] = estimate(input.pairs, cost)
			input.Findings[cost].LooksWorse = input.isSuspect[cost] && isReportable(input.Findings[cost], cost)
		}
	}
	return nil
}

// clearlyStandsOut is true once three pairs agree, since one or two may hold an outlier.
func (t *Timing) clearlyStandsOut(input *Input) bool {
	for cost := range costs {
		ratios := logRatios(input.pairs, cost)
		if len(ratios) >= 3 && slices.Min(ratios) > math.Log(t.Overall[cost].Resolution) && input.isSuspect[cost] {
			return true
		}
	}
	return false
}

func (t *Timing) suspects() []*Input {
	isCleared := func(input *Input) bool { return input.isSuspect == [costs]bool{} }
	return slices.DeleteFunc(slices.Clone(t.Inputs), isCleared)
}

// isReportable reports whether a cost has grown by enough to be reported.
func isReportable(finding Finding, cost Cost) bool {
	if cost == Memory {
		return tune.IsMuchMoreMemory(finding.New, finding.Old)
	}
	return finding.Ratio.Value > 1+tune.Tolerance
}
