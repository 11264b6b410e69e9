// Package stats holds the statistics of a tuning. It knows numbers only, and nothing of commands or files.
//
// Its centre is the [Model]. Samples are taken in rounds, and the logarithm of a sample is taken to be
//
//	its series' level + its round's drift + noise
//
// Logarithms turn a ratio into a difference, and a machine that is 10% slower for a while into a drift that is the
// same for all series. Comparing plain medians would be simpler, but would favour a series that happened to run only
// while the machine was fast. Every estimate leaves out extreme values, since a sample is now and then far too slow.
package stats

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// A Series is the samples of one thing that is measured, in the order in which they were taken.
type Series[K comparable] struct {
	Key    K
	Rounds []int
	Values []float64
	// Excluded keeps the series out of the model. Its values still help to choose the scale.
	Excluded bool
}

// A Model compares series, which it knows by their keys. A lower level is always better.
type Model[K comparable] struct {
	levels map[K]*level
	scale  scale
	drifts []float64 // that of each round in turn

	noise float64 // the standard deviation of one score, pooled over all series
	df    float64 // the degrees of freedom behind noise

	outlierRate  float64 // the share of scores that are far worse than the others of their series
	worstOutlier float64 // how much worse the worst of them is
}

// A level is what the model knows of one series.
type level struct {
	rounds []int
	raw    []float64 // the values on the model's scale
	scores []float64 // the values on the model's scale, without drift
	center float64
	noise  float64 // the series' own standard deviation, or 0 if it has too few samples
}

// minSamplesForOwnNoise is the number of samples from which a series may be found noisier than the others.
const minSamplesForOwnNoise = 5

// Fit models some series. With maximize, higher values are better.
func Fit[K comparable](series []Series[K], maximize bool) *Model[K] {
	scale := chooseScale(series, maximize)
	m := &Model[K]{levels: map[K]*level{}, scale: scale}

	var levels []*level // The order is fixed, unlike a map's, so that a fit can be repeated exactly.
	for _, s := range series {
		if s.Excluded || len(s.Values) == 0 {
			continue
		}
		l := &level{rounds: s.Rounds, raw: scale.scores(s.Values), scores: scale.scores(s.Values)}
		m.levels[s.Key] = l
		levels = append(levels, l)
	}

	m.noise, m.df = pooledNoise(levels)
	m.drifts = removeDrift(levels)
	m.outlierRate, m.worstOutlier = countOutliers(levels, m.noise)
	for _, l := range levels {
		l.noise = ownNoise(l.scores)
	}
	return m
}

// A scale turns values into scores. It takes logarithms if it can, and otherwise divides by the largest value.
type scale struct {
	logarithmic bool
	largest     float64
	maximize    bool
}

func chooseScale[K comparable](series []Series[K], maximize bool) scale {
	chosen := scale{logarithmic: true, largest: math.SmallestNonzeroFloat64, maximize: maximize}
	for _, s := range series {
		for _, value := range s.Values {
			if value <= 0 {
				chosen.logarithmic = false
			}
			chosen.largest = max(chosen.largest, math.Abs(value))
		}
	}
	return chosen
}

func (s scale) scores(values []float64) []float64 {
	scores := make([]float64, len(values))
	for i, value := range values {
		if s.logarithmic {
			scores[i] = math.Log(value)
		} else {
			scores[i] = value / s.largest
		}
		if s.maximize {
			scores[i] = -scores[i]
		}
	}
	return scores
}

// pooledNoise estimates the noise from contrasts. A series' step from one round to the next is free of its level.
// The difference between two series' steps, a contrast, is free of drift too, and holds the noise of four samples.
func pooledNoise(levels []*level) (noise, df float64) {
	type roundPair struct{ from, to int }
	var contrasts []float64
	lastStep := map[roundPair]float64{}
	for _, l := range levels {
		for i := 1; i < len(l.scores); i++ {
			pair := roundPair{l.rounds[i-1], l.rounds[i]}
			step := l.scores[i] - l.scores[i-1]
			if otherStep, ok := lastStep[pair]; ok {
				contrasts = append(contrasts, step-otherStep)
			}
			lastStep[pair] = step
		}
	}
	// Neighbouring contrasts share samples, and some are trimmed, so each is worth less than one degree of freedom.
	const dfPerContrast = 0.4
	return trimmedDeviation(contrasts) / 2, dfPerContrast * float64(len(contrasts))
}

// ownNoise estimates one series' noise from its steps, each of which holds the noise of two samples.
func ownNoise(scores []float64) float64 {
	if len(scores) < minSamplesForOwnNoise {
		return 0
	}
	steps := make([]float64, len(scores)-1)
	for i := range steps {
		steps[i] = scores[i+1] - scores[i]
	}
	return trimmedDeviation(steps) / math.Sqrt2
}

// A position is one sample of a series.
type position struct {
	level *level
	index int
}

// removeDrift takes each round's drift out of its scores, and sets the centers. A round's drift is how far its
// samples lie off their series' levels.
//
// It takes two passes, since the levels depend on the drift in turn. The first compares a sample with the earlier
// ones of its series, which links a series that dropped out early to those that stayed. The second compares it with
// the center that the first pass found.
func removeDrift(levels []*level) (drifts []float64) {
	byRound := map[int][]position{}
	for _, l := range levels {
		for i, round := range l.rounds {
			byRound[round] = append(byRound[round], position{l, i})
		}
	}
	rounds := slices.Sorted(maps.Keys(byRound))
	drifts = make([]float64, len(rounds))

	for _, offsetsOf := range []func([]position) []float64{offsetsFromEarlierRounds, offsetsFromCenters} {
		for i, round := range rounds {
			offsets := offsetsOf(byRound[round])
			if len(offsets) < 2 { // With one sample, drift cannot be told from noise.
				continue
			}
			drift := Median(offsets)
			drifts[i] += drift
			for _, p := range byRound[round] {
				p.level.scores[p.index] -= drift
			}
		}
		for _, l := range levels {
			l.center = TrimmedMean(l.scores)
		}
	}
	return drifts
}

func offsetsFromEarlierRounds(round []position) []float64 {
	const window = 10 // samples
	var offsets []float64
	for _, p := range round {
		l, i := p.level, p.index
		if i == 0 || l.rounds[i-1] == l.rounds[i] {
			continue
		}
		offsets = append(offsets, l.scores[i]-TrimmedMean(l.scores[max(0, i-window):i]))
	}
	return offsets
}

func offsetsFromCenters(round []position) []float64 {
	offsets := make([]float64, len(round))
	for i, p := range round {
		offsets[i] = p.level.scores[p.index] - p.level.center
	}
	return offsets
}

// countOutliers finds the scores that are over four deviations worse than the median of their series.
func countOutliers(levels []*level, noise float64) (rate, worst float64) {
	limit := 4*noise + 1e-9 // Without noise, a rounding error must not count.
	var samples, outliers int
	for _, l := range levels {
		if len(l.scores) < 2 {
			continue
		}
		samples += len(l.scores)
		usual := sorted(l.scores)[(len(l.scores)-1)/2]
		for _, score := range l.scores {
			if score-usual > limit {
				outliers++
				worst = max(worst, score-usual)
			}
		}
	}
	return float64(outliers) / float64(max(1, samples)), worst
}

// Len returns the number of series in the model.
func (m *Model[K]) Len() int { return len(m.levels) }

// Samples returns the number of samples that the model has of a series, which is 0 if it does not know the series.
func (m *Model[K]) Samples(key K) int {
	l := m.levels[key]
	if l == nil {
		return 0
	}
	return len(l.scores)
}

// Logarithmic reports whether a difference is the logarithm of a ratio. If some values are not positive, it is a
// share of the largest value instead, and a ratio would mean nothing.
func (m *Model[K]) Logarithmic() bool { return m.scale.logarithmic }

// Rank returns those of the keys that the model knows, the best first.
func (m *Model[K]) Rank(keys []K) []K {
	known := slices.DeleteFunc(slices.Clone(keys), func(key K) bool { return m.levels[key] == nil })
	slices.SortStableFunc(known, func(a, b K) int { return cmp.Compare(m.levels[a].center, m.levels[b].center) })
	return known
}

// Difference returns how much worse one series is than another. The model must know both.
func (m *Model[K]) Difference(worse, better K) Difference {
	const trimmingCost = 1.15 // A trimmed mean is this much noisier than a mean.
	a, b := m.levels[worse], m.levels[better]
	noise := math.Hypot(max(a.noise, m.noise), max(b.noise, m.noise))
	sharedRounds := min(len(a.scores), len(b.scores)) // Only the rounds that both ran in tell them apart.
	return Difference{
		Size:          a.center - b.center,
		StandardError: trimmingCost * noise / math.Sqrt(float64(sharedRounds)),
		DF:            m.df,
	}
}

// Distance returns how much worse one value is than another, on the model's scale.
func (m *Model[K]) Distance(worse, better float64) float64 {
	scores := m.scale.scores([]float64{worse, better})
	return scores[0] - scores[1]
}

// Drift returns how much the machine's speed has changed, from its best rounds to its worst. A single round that
// stands out is noise, and does not count.
func (m *Model[K]) Drift() float64 {
	const window = 3
	var smooth []float64
	for i := window; i <= len(m.drifts); i++ {
		smooth = append(smooth, Median(m.drifts[i-window:i]))
	}
	if len(smooth) == 0 {
		return 0
	}
	return slices.Max(smooth) - slices.Min(smooth)
}

// DriftFactor returns what a series' median must be multiplied by to take the drift out of it. Only the ratio of two
// series' factors has a meaning.
func (m *Model[K]) DriftFactor(key K) float64 {
	if !m.scale.logarithmic {
		return 1
	}
	l := m.levels[key]
	shift := Median(l.scores) - Median(l.raw)
	if m.scale.maximize {
		shift = -shift
	}
	return math.Exp(shift)
}

// Pairs returns the scores of two series in the rounds that both ran in, with their drift.
func (m *Model[K]) Pairs(a, b K) (ofA, ofB []float64) {
	first, second := m.levels[a], m.levels[b]
	if first == nil || second == nil {
		return nil, nil
	}
	for i, j := 0, 0; i < len(first.rounds) && j < len(second.rounds); {
		switch {
		case first.rounds[i] < second.rounds[j]:
			i++
		case first.rounds[i] > second.rounds[j]:
			j++
		default:
			ofA = append(ofA, first.raw[i])
			ofB = append(ofB, second.raw[j])
			i++
			j++
		}
	}
	return ofA, ofB
}

// OutlierAllowance returns how much of a series' level could be owed to outliers, with at least the given chance.
// Trimming cannot remove outliers from a series of few samples, since all of them may be.
func (m *Model[K]) OutlierAllowance(key K, risk float64) float64 {
	l := m.levels[key]
	count := len(l.scores)
	if count == 1 { // A single sample may well have taken twice its usual time.
		return max(m.worstOutlier, math.Ln2)
	}
	scores := sorted(l.scores)
	outliers := plausibleOutliers(count, m.outlierRate, risk)
	if outliers == count {
		return l.center - scores[0] + m.worstOutlier
	}
	return l.center - TrimmedMean(scores[:count-outliers])
}

// plausibleOutliers returns the most outliers that so many samples hold with at least the given chance.
func plausibleOutliers(samples int, rate, risk float64) int {
	const enoughForTrimming = 100
	if samples >= enoughForTrimming {
		return 0
	}
	outliers := 0
	for outliers < samples && binomialTail(samples, rate, outliers) >= risk {
		outliers++
	}
	return outliers
}
