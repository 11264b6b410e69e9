package tune

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/aclements/go-moremath/stats"
)

// A model splits each sample into its setting's level, its round's drift and noise. It works on logarithms, so that
// a difference is a ratio, and lower is always better.
type model struct {
	levels map[*Setting]*level
	noise  float64 // the deviation of one sample, pooled over the settings
	df     float64 // the degrees of freedom behind noise
	// outliers is the share of samples that are far worse than their setting's others, and worstOutlier how far.
	outliers, worstOutlier float64
	scale                  float64 // stands in for the logarithm when some values are not positive
}

type level struct {
	rounds []int
	scores []float64 // with drift taken out
	center float64
	noise  float64 // its own, once it has enough samples
}

const ownNoiseFrom = 5 // samples

// fit models the samples of some settings, or only the confirming ones.
func fit(settings []*Setting, objective Objective, onlyConfirming bool) *model {
	m := &model{levels: map[*Setting]*level{}}
	var levels []*level
	positive, largest := true, math.SmallestNonzeroFloat64
	for _, s := range settings {
		l := new(level)
		for _, sample := range s.Samples {
			if sample.Confirming || !onlyConfirming {
				l.rounds, l.scores = append(l.rounds, sample.Round), append(l.scores, sample.Value)
				positive, largest = positive && sample.Value > 0, max(largest, math.Abs(sample.Value))
			}
		}
		if s.Usable() && l.scores != nil {
			m.levels[s], levels = l, append(levels, l)
		}
	}
	if !positive {
		m.scale = largest
	}
	for _, l := range levels {
		for i, value := range l.scores {
			if l.scores[i] = math.Log(value); !positive {
				l.scores[i] = value / largest
			}
			if objective.Maximize {
				l.scores[i] *= -1
			}
		}
	}
	m.poolNoise(levels)
	removeDrift(levels)
	m.countOutliers(levels)
	for _, l := range levels {
		if len(l.scores) >= ownNoiseFrom {
			steps := make([]float64, len(l.scores)-1)
			for i := range steps {
				steps[i] = l.scores[i+1] - l.scores[i]
			}
			l.noise = deviation(steps) / math.Sqrt2
		}
	}
	return m
}

// poolNoise compares two settings' steps from one round to the next, in which levels and drift both cancel.
func (m *model) poolNoise(levels []*level) {
	var contrasts []float64
	lastStep := map[[2]int]float64{}
	for _, l := range levels {
		for i := 1; i < len(l.scores); i++ {
			between, step := [2]int{l.rounds[i-1], l.rounds[i]}, l.scores[i]-l.scores[i-1]
			if other, ok := lastStep[between]; ok {
				contrasts = append(contrasts, step-other)
			}
			lastStep[between] = step
		}
	}
	// Neighbouring contrasts share samples, and some are trimmed, so each is worth less than one.
	m.noise, m.df = deviation(contrasts)/2, 0.4*float64(len(contrasts))
}

func (m *model) countOutliers(levels []*level) {
	samples := 0.0
	for _, l := range levels {
		if len(l.scores) < 2 {
			continue
		}
		usual := slices.Sorted(slices.Values(l.scores))[(len(l.scores)-1)/2]
		for _, score := range l.scores {
			if samples++; score-usual > 4*m.noise+1e-9 {
				m.outliers, m.worstOutlier = m.outliers+1, max(m.worstOutlier, score-usual)
			}
		}
	}
	m.outliers /= max(1, samples)
}

// doubt returns how much of a setting's level could be owed to outliers, with at least the given chance.
func (m *model) doubt(s *Setting, risk float64) float64 {
	l := m.levels[s]
	n, sorted := len(l.scores), slices.Sorted(slices.Values(l.scores))
	if n == 1 {
		return max(m.worstOutlier, math.Ln2)
	}
	bad := 0
	for chance := (stats.BinomialDist{N: n, P: m.outliers}); bad < n && n < 100 && 1-chance.CDF(float64(bad)) >= risk; {
		bad++
	}
	if bad == n {
		return l.center - sorted[0] + m.worstOutlier
	}
	return l.center - center(sorted[:n-bad])
}

// removeDrift goes through the rounds in order, and takes from each how far its samples lie off their settings'
// levels. On the first pass a level is what the earlier rounds say, which links settings that dropped out early to
// those that stayed.
func removeDrift(levels []*level) {
	type place struct {
		*level
		at int
	}
	byRound := map[int][]place{}
	for _, l := range levels {
		for i, round := range l.rounds {
			byRound[round] = append(byRound[round], place{l, i})
		}
	}
	for _, first := range []bool{true, false} {
		for _, round := range slices.Sorted(maps.Keys(byRound)) {
			var offsets []float64
			for _, p := range byRound[round] {
				if !first {
					offsets = append(offsets, p.scores[p.at]-p.center)
				} else if p.at > 0 && p.rounds[p.at-1] != round {
					offsets = append(offsets, p.scores[p.at]-center(p.scores[max(0, p.at-10):p.at]))
				}
			}
			if drift := median(offsets); len(offsets) > 1 {
				for _, p := range byRound[round] {
					p.scores[p.at] -= drift
				}
			}
		}
		for _, l := range levels {
			l.center = center(l.scores)
		}
	}
}

// center is the mean without the highest and lowest fifth: nearly as steady as a mean, and deaf to outliers.
func center(values []float64) float64 {
	sorted, cut := slices.Sorted(slices.Values(values)), (len(values)+2)/5
	return stats.Mean(sorted[cut : len(sorted)-cut])
}

func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return stats.Sample{Xs: values}.Quantile(0.5)
}

// deviation estimates the standard deviation of values around 0, leaving out those that lie far outside the rest.
func deviation(values []float64) float64 {
	squares := make([]float64, len(values))
	for i, value := range values {
		squares[i] = value * value
	}
	// Three deviations, if the values are normal. Coarse values are mostly equal, and then nothing is left out.
	if limit := 20 * median(squares); limit > 0 {
		squares = slices.DeleteFunc(squares, func(square float64) bool { return square > limit })
	}
	if len(squares) == 0 {
		return 0
	}
	return math.Sqrt(stats.Mean(squares))
}

// ranked returns those of the settings that the model knows, best first.
func (m *model) ranked(settings []*Setting) []*Setting {
	known := slices.DeleteFunc(slices.Clone(settings), func(s *Setting) bool { return m.levels[s] == nil })
	slices.SortStableFunc(known, func(a, b *Setting) int { return cmp.Compare(m.levels[a].center, m.levels[b].center) })
	return known
}

// A difference is how much worse one setting is than another.
type difference struct {
	size, standardError, df float64
}

func (m *model) difference(worse, better *Setting) difference {
	a, b := m.levels[worse], m.levels[better]
	const trimmingCost = 1.15
	shared := float64(min(len(a.scores), len(b.scores))) // only rounds that both ran in tell them apart
	return difference{a.center - b.center, trimmingCost * math.Hypot(max(a.noise, m.noise), max(b.noise, m.noise)) / math.Sqrt(shared), m.df}
}

// exceeds reports whether the true difference is above a bound, wrongly so at most with the given chance.
func (d difference) exceeds(bound, risk float64) bool {
	if d.df == 0 || d.size <= bound+1e-12 {
		return false
	}
	return d.standardError == 0 || 1-stats.TDist{V: max(1, d.df)}.CDF((d.size-bound)/d.standardError) < risk
}

// A Ratio says how many times worse one setting is than another, with a 95% interval.
type Ratio struct{ Value, Low, High float64 }

// Clear reports whether the ratio can be told from 1.
func (r Ratio) Clear() bool { return r.Low > 1 || r.High < 1 }

func (d difference) ratio() Ratio {
	margin := math.Inf(1)
	if d.df > 0 {
		margin = stats.InvCDF(stats.TDist{V: max(1, d.df)})(0.975) * d.standardError
	}
	return Ratio{math.Exp(d.size), math.Exp(d.size - margin), math.Exp(d.size + margin)}
}

// Compare returns how many times worse a is than b. Both must be usable.
func (r *Results) Compare(a, b *Setting) Ratio {
	if r.model == nil {
		r.model = fit(r.Settings, r.Objective, false)
	}
	return r.model.difference(a, b).ratio()
}
