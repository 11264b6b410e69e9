package tune

// This file decides when one setting may be called worse than another. The race and the final judgement both use it,
// so that a race samples until the judgement has the proof that it needs.

import "github.com/allcores/allcores/cmd/allcores/internal/tune/stats"

const (
	// Tolerance is the difference below which it does not matter who wins.
	Tolerance = 0.025
	// claimRisk is the chance that any two equal settings of a contest are called different. It is taken twice: for
	// the finalists and for the rest.
	claimRisk = 0.02
	// minConfirmingSamples is the number of confirming samples that makes a setting a finalist.
	minConfirmingSamples = 3
)

// A Model compares usable settings.
type Model = stats.Model[*Setting]

// Fit models all samples of some settings.
func Fit(settings []*Setting, objective Objective) *Model {
	return fit(settings, objective, func(Sample) bool { return true })
}

func fit(settings []*Setting, objective Objective, keep func(Sample) bool) *Model {
	all := make([]stats.Series[*Setting], len(settings))
	for i, s := range settings {
		series := stats.Series[*Setting]{Key: s, Excluded: s.HasFailed()}
		for _, sample := range s.Samples {
			if keep(sample) {
				series.Rounds = append(series.Rounds, sample.Round)
				series.Values = append(series.Values, sample.Value)
			}
		}
		all[i] = series
	}
	return stats.Fit(all, objective.Maximize)
}

// Evidence is what the samples say about the settings of one contest.
type Evidence struct {
	// All is the model of all samples.
	All *Model
	// confirming is the model of the samples that were taken after the race.
	confirming *Model
}

// NewEvidence models all samples of a contest's settings, and apart from that the confirming samples of some of them.
func NewEvidence(settings, finalists []*Setting, objective Objective) Evidence {
	return Evidence{
		All:        Fit(settings, objective),
		confirming: fit(finalists, objective, func(sample Sample) bool { return sample.Confirming }),
	}
}

// IsBehind reports whether a setting is proven to be worse than another. The risk is shared among all pairs.
func (e Evidence) IsBehind(s, other *Setting) bool {
	model := e.modelFor(s, other)
	count := float64(model.Len())
	allowance := model.OutlierAllowance(s, claimRisk/count/4)
	return model.Difference(s, other).Exceeds(allowance, claimRisk/(count*(count-1)))
}

// modelFor prefers confirming samples, since the samples of a race flatter the settings that it chose.
func (e Evidence) modelFor(a, b *Setting) *Model {
	if e.isConfirmed(a) && e.isConfirmed(b) {
		return e.confirming
	}
	return e.All
}

func (e Evidence) isConfirmed(s *Setting) bool {
	return e.confirming.Samples(s) >= minConfirmingSamples
}
