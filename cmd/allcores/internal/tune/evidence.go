package tune

// This file decides when one setting may be called worse than another. The race and the final judgement both use it,
// so that a race samples until the judgement has the proof that it needs.

import "github.com/allcores/allcores/cmd/allcores/internal/tune/stats"

const (
	// Tolerance is the difference below which it does not matter who wins.
	Tolerance = 0.025
	// ClaimRisk bounds the chance that a tuning calls any two equal settings different.
	ClaimRisk = 0.04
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
	// proving is the model of the samples that claims may rest on. It leaves out a race's own samples, which are
	// biased in favour of the settings that the race chose.
	proving *Model
	// risk is the chance that one end of one interval is wrong.
	risk float64
	// isSequential is true if the sampling was allowed to stop early because of the results so far.
	isSequential bool
}

// NewEvidence models the samples of one contest. contests is the number of contests that share [ClaimRisk].
func (r *Record) NewEvidence(settings []*Setting, contests int) Evidence {
	e := Evidence{All: Fit(settings, r.Objective), isSequential: r.Method != Exhaustive}
	e.proving = e.All
	if r.Method == Race || r.Method == Search {
		e.proving = fit(settings, r.Objective, func(sample Sample) bool { return sample.Confirming })
	}

	// Any finalist could come out ahead of any other, so the risk is shared among all ordered pairs. A setting that
	// has failed keeps its share, or the intervals at earlier checkpoints would change.
	finalists := len(filter(settings, func(s *Setting) bool {
		return e.proving.Samples(s) > 0 || s.HasFailed() && len(s.Samples) >= stats.MinRounds
	}))
	e.risk = ClaimRisk / float64(contests*max(2, finalists*(finalists-1)))
	if r.Experiment != nil { // An experiment's questions are fixed beforehand, and each is answered on its own.
		e.risk = ClaimRisk / 2
	}
	return e
}

// Interval returns how much worse one setting is than another, on the model's scale.
func (e Evidence) Interval(s, other *Setting) stats.Interval {
	a, b := e.proving.Pairs(s, other)
	risk := e.risk
	if e.isSequential {
		risk *= stats.RiskShare(len(a))
	}
	return stats.PairedInterval(a, b, risk)
}

// Ratio returns how many times worse one judged setting is than another. The model must be logarithmic.
func (e Evidence) Ratio(s, other *Setting) stats.Ratio {
	return e.Interval(s, other).Around(e.All.Distance(s.Median, other.Median)).Ratio()
}

// IsBehind reports whether a setting is proven to be worse than another.
func (e Evidence) IsBehind(s, other *Setting) bool { return e.Interval(s, other).Low > 0 }

func (e Evidence) isConfirmed(s *Setting) bool { return e.proving.Samples(s) >= minConfirmingSamples }
