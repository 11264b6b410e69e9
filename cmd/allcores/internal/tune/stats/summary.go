package stats

// This file summarises plain lists of numbers.

import (
	"math"
	"slices"

	"golang.org/x/perf/benchmath"
)

// An Interval is an estimate with its 95% confidence interval.
type Interval struct{ Center, Low, High float64 }

// Median returns the median of some values, or 0 if there are none.
func Median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	ordered := sorted(values)
	below := ordered[(len(ordered)-1)/2]
	above := ordered[len(ordered)/2]
	return below + (above-below)/2
}

// MedianInterval returns the median of one or more values as benchstat does, assuming no distribution. Fewer than six
// values are too few for that, and the interval is then their range.
func MedianInterval(values []float64) Interval {
	sample := benchmath.NewSample(slices.Clone(values), &benchmath.DefaultThresholds)
	summary := benchmath.AssumeNothing.Summary(sample, 0.95)
	return Interval{
		Center: summary.Center,
		Low:    max(summary.Lo, slices.Min(values)),
		High:   min(summary.Hi, slices.Max(values)),
	}
}

// Slope returns the slope of the least-squares line through some points, which must not all have the same x.
func Slope(xs, ys []float64) float64 {
	meanX, meanY := Mean(xs), Mean(ys)
	var covariance, variance float64
	for i, x := range xs {
		covariance += (x - meanX) * (ys[i] - meanY)
		variance += (x - meanX) * (x - meanX)
	}
	return covariance / variance
}

// Mean is a running mean. Unlike a sum over the count, it is exact for equal values, so that two series of one
// number tie however many samples each has.
func Mean(values []float64) float64 {
	var result float64
	for i, value := range values {
		result += (value - result) / float64(i+1)
	}
	return result
}

// TrimmedMean leaves out the highest and the lowest fifth. It is nearly as steady as a mean, and ignores outliers.
func TrimmedMean(values []float64) float64 {
	cut := (len(values) + 2) / 5
	return Mean(sorted(values)[cut : len(values)-cut])
}

// trimmedDeviation estimates the standard deviation of values around 0, without those that lie far outside the rest.
func trimmedDeviation(values []float64) float64 {
	squares := make([]float64, len(values))
	for i, value := range values {
		squares[i] = value * value
	}
	// For normal values, this limit is at three deviations. Coarse values are mostly 0, and then all are kept.
	limit := 20 * Median(squares)
	if limit > 0 {
		squares = slices.DeleteFunc(squares, func(square float64) bool { return square > limit })
	}
	return math.Sqrt(Mean(squares))
}

func sorted(values []float64) []float64 {
	ordered := slices.Clone(values)
	slices.Sort(ordered)
	return ordered
}

// Deviation estimates the standard deviation of values, without those that lie far outside the rest.
func Deviation(values []float64) float64 {
	center := Median(values)
	offsets := make([]float64, len(values))
	for i, value := range values {
		offsets[i] = value - center
	}
	return trimmedDeviation(offsets)
}
