package compare

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/stats"
)

// toConfirm returns the suspects, with the largest loss first. If the typical input is worse too, it marks each input
// that is beyond the tolerance as looking worse, and fills the list up to fewSuspects with the worst of them, so that
// the report can name some.
func (t *Timing) toConfirm() []*Input {
	byLoss := slices.Clone(t.Inputs)
	slices.SortStableFunc(byLoss, func(a, b *Input) int { return cmp.Compare(t.loss(b), t.loss(a)) })
	var standing, others []*Input
	for _, input := range byLoss {
		if input.Findings[Time].LooksWorse || input.Findings[Memory].LooksWorse {
			standing = append(standing, input)
		}
		isOther := false
		for cost := range costs {
			finding := &input.Findings[cost]
			if t.Overall[cost].Low > 1 && t.Overall[cost].Value > 1+tune.Tolerance && isReportable(*finding, cost) {
				finding.LooksWorse = true
				isOther = true
			}
		}
		if isOther && (len(standing) == 0 || standing[len(standing)-1] != input) {
			others = append(others, input)
		}
	}
	room := min(len(others), max(0, fewSuspects-len(standing)))
	return append(standing, others[:room]...)
}

// loss is the share of the whole corpus's time and memory that an input has added.
func (t *Timing) loss(input *Input) float64 {
	loss := 0.0
	for cost, finding := range input.Findings {
		if finding.New > finding.Old {
			loss += (finding.New - finding.Old) / t.Overall[cost].Old
		}
	}
	return loss
}

func (t *Timing) confirm(ctx context.Context, meter Meter, deadline time.Time) error {
	suspects := t.toConfirm()
	risk := partRisk / float64(max(1, len(suspects)))
	for _, input := range suspects {
		for round := 1; round <= mostConfirmRounds; round++ {
			// The worst input always gets a minimum of rounds, however long they take.
			if time.Now().After(deadline) && (input != suspects[0] || round > stats.MinRounds+2) {
				return nil
			}
			if err := measure(ctx, meter, Confirmation, []*Input{input}); err != nil {
				return err
			}
			if !stats.IsCheckpoint(round) {
				continue
			}
			isSettled := t.judge(input, risk*stats.RiskShare(round))
			if isSettled {
				break
			}
		}
	}
	return nil
}

// judge sets an input's findings from the runs that it had alone on the machine, and reports whether they are settled.
func (t *Timing) judge(input *Input, risk float64) (isSettled bool) {
	isSettled = true
	for cost := range costs {
		ofOld, ofNew := logs(input.alone, cost)
		if !input.Findings[cost].LooksWorse || len(ofOld) == 0 {
			continue
		}
		finding := estimate(input.alone, cost)
		finding.Ratio = stats.PairedInterval(ofNew, ofOld, risk).Around(math.Log(finding.Ratio.Value)).Ratio()
		// At the first checkpoint, a small true difference may still look like none.
		isEarly := len(ofOld) <= stats.MinRounds && cost == Time && finding.Ratio.Value > 1+tune.Tolerance/2
		finding.LooksWorse = isReportable(finding, cost) || isEarly
		finding.IsWorse = isReportable(finding, cost) && finding.Ratio.Low > 1
		input.Findings[cost] = finding
		isOpen := finding.LooksWorse && !finding.IsWorse || finding.against(t.Overall[cost].Limit) == tune.Undecided
		isSettled = isSettled && !isOpen
	}
	return isSettled
}
