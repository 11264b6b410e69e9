package stats

// This file backs every claim. The model assumes a shape of noise, which is good enough to choose what to sample
// next. But a program that takes one of two times, for instance, fools it. The intervals here go by the order of the
// samples alone, so they hold for noise of any shape.
//
// Each is built from two tests. The sign test counts the rounds that each side has won. It needs only that the order
// within a round is random, so drift cannot fool it, but each round adds little evidence. The rank-sum test compares
// every sample with every other, and so proves a clear difference much sooner. It needs samples that are independent,
// so it counts only as far as a lenient sign test agrees.

import (
	"math"
	"slices"
	"sort"
)

const (
	// MinRounds is the fewest rounds that can prove anything.
	MinRounds = 6
	// lenientRisk is just above the chance of winning all of MinRounds by luck.
	lenientRisk = 0.016
	// maxRankedRounds keeps the rank-sum test quick. With more rounds, the sign test does well enough alone.
	maxRankedRounds = 30
)

// Unbounded is the interval of a difference about which nothing is known.
func Unbounded(center float64) Interval {
	return Interval{Center: center, Low: math.Inf(-1), High: math.Inf(1)}
}

// IsBounded reports whether there were enough samples for an interval.
func (i Interval) IsBounded() bool { return !math.IsInf(i.Low, 0) && !math.IsInf(i.High, 0) }

// Around returns the interval with another estimate, and widened to hold it.
func (i Interval) Around(center float64) Interval {
	return Interval{Center: center, Low: min(i.Low, center), High: max(i.High, center)}
}

// Ratio returns an interval of logarithms as a ratio.
func (i Interval) Ratio() Ratio {
	return Ratio{Value: math.Exp(i.Center), Low: math.Exp(i.Low), High: math.Exp(i.High)}
}

// A Ratio says how many times larger one thing is than another, with an interval of at least 95%.
type Ratio struct{ Value, Low, High float64 }

// HasInterval reports whether there were enough samples for an interval.
func (r Ratio) HasInterval() bool { return !math.IsInf(r.High, 0) }

// Inverse returns how many times larger the other thing is.
func (r Ratio) Inverse() Ratio { return Ratio{Value: 1 / r.Value, Low: 1 / r.High, High: 1 / r.Low} }

// PairedInterval returns by how much a usually exceeds b, where a[i] and b[i] are from one round. Each end is wrong
// with at most the given chance.
func PairedInterval(a, b []float64, risk float64) Interval {
	differences := make([]float64, len(a))
	for i := range a {
		differences[i] = a[i] - b[i]
	}
	if len(a) > maxRankedRounds {
		return SignInterval(differences, risk)
	}
	strict := SignInterval(differences, risk/2)
	lenient := SignInterval(differences, lenientRisk)
	ranked := rankSumInterval(a, b, risk/2)
	either := Interval{
		Low:  max(strict.Low, min(ranked.Low, lenient.Low)),
		High: min(strict.High, max(ranked.High, lenient.High)),
	}
	return either.Around(strict.Center)
}

// SignInterval returns the median of independent values. Each end is wrong with at most the given chance.
func SignInterval(values []float64, risk float64) Interval {
	n := len(values)
	// The value of rank k, from 0, lies above the true median if no more than k values fall below that.
	safeRanks := sort.Search(n, func(k int) bool { return binomialTail(n, 0.5, n-k-1) > risk })
	return between(sorted(values), safeRanks)
}

// rankSumInterval is Hodges and Lehmann's interval, for two lists of one length.
func rankSumInterval(a, b []float64, risk float64) Interval {
	differences := make([]float64, 0, len(a)*len(b))
	for _, x := range a {
		for _, y := range b {
			differences = append(differences, x-y)
		}
	}
	slices.Sort(differences)

	safeRanks := 0
	tail := 0.0
	for _, chance := range rankSumChances(len(a)) {
		tail += chance
		if tail > risk {
			break
		}
		safeRanks++
	}
	return between(differences, safeRanks)
}

// between returns the median of sorted values, with an interval from the rank-th lowest to the rank-th highest value.
// Ranks count from 1, and rank 0 gives an unbounded interval.
func between(ordered []float64, rank int) Interval {
	if rank == 0 {
		return Unbounded(Median(ordered))
	}
	return Interval{Center: Median(ordered), Low: ordered[rank-1], High: ordered[len(ordered)-rank]}
}
