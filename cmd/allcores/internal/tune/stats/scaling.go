package stats

// This file describes how work speeds up with more workers: where the gain ends, and whether the curve follows
// Gunther's Universal Scalability Law,
//
//	speed-up(n) = n / (1 + contention (n-1) + crosstalk n (n-1))
//
// The law has only two coefficients and so seems to fit nearly anything. It is therefore withheld unless there are
// enough points and each of them lies close to it.

import (
	"cmp"
	"math"
	"slices"
)

const (
	// KneeGain is the gain that more workers must still offer for a count to lie before the knee.
	KneeGain = 0.05
	// minPointsForLaw is the number of worker counts that a fit of the law needs.
	minPointsForLaw = 5
	// maxMisfit is how far any point may lie off the fitted law.
	maxMisfit = 0.08
)

// A Point is the speed of some work at one count of workers.
type Point struct{ Workers, Speed float64 }

// A Curve is points in the order of their workers. Their speeds are relative to the first, and so are speed-ups.
type Curve []Point

// NewCurve returns the curve through one or more points with positive speeds.
func NewCurve(points []Point) Curve {
	curve := slices.Clone(points)
	slices.SortFunc(curve, func(a, b Point) int { return cmp.Compare(a.Workers, b.Workers) })
	base := curve[0].Speed
	for i := range curve {
		curve[i].Speed /= base
	}
	return curve
}

// Knee returns the first point beyond which less than [KneeGain] is gained.
func (c Curve) Knee() Point {
	peak := c.peakSpeed()
	for _, point := range c {
		if point.Speed*(1+KneeGain) >= peak {
			return point
		}
	}
	return c[0] // Only speeds that overflowed get here.
}

// Efficiency returns a point's speed-up as a share of the ideal one.
func (c Curve) Efficiency(point Point) float64 { return point.Speed * c[0].Workers / point.Workers }

func (c Curve) peakSpeed() float64 {
	return slices.MaxFunc(c, func(a, b Point) int { return cmp.Compare(a.Speed, b.Speed) }).Speed
}

// A Law is the Universal Scalability Law, as fitted to a curve.
type Law struct {
	Contention, Crosstalk float64

	maxWorkers float64 // the largest count that it was fitted to
}

// FitLaw fits the law to a curve that was measured on so many CPUs. It returns false where the law does not hold.
func (c Curve) FitLaw(cpus float64) (Law, bool) {
	if len(c) < minPointsForLaw {
		return Law{}, false
	}
	if c[0].Workers != 1 {
		return Law{}, false
	}
	// If the speed-up never exceeds the number of CPUs, the work is taken to be CPU-bound. Points with more workers
	// than CPUs then show the machine's limit and not the program's, so the fit leaves them out.
	if c.peakSpeed() <= cpus*1.1 {
		c = slices.DeleteFunc(slices.Clone(c), func(p Point) bool { return p.Workers > cpus })
	}
	if len(c) < minPointsForLaw {
		return Law{}, false
	}

	law := c.leastSquares()
	if law.Contention >= 1 {
		return Law{}, false
	}
	for _, point := range c {
		isClose := math.Abs(law.SpeedUp(point.Workers)/point.Speed-1) <= maxMisfit // This is false for NaN as well.
		if !isClose {
			return Law{}, false
		}
	}
	return law, true
}

// leastSquares solves the law in its linear form, y = contention a + crosstalk b, where y is 1/efficiency - 1, a is
// n-1 and b is n (n-1). The weights turn an error in y into a relative error of the speed-up.
func (c Curve) leastSquares() Law {
	var aa, ab, bb, ay, by float64 // the weighted sums of products
	for _, point := range c {
		efficiency := point.Speed / point.Workers
		weight := efficiency * efficiency
		y := 1/efficiency - 1
		a := point.Workers - 1
		b := point.Workers * a
		aa += weight * a * a
		ab += weight * a * b
		bb += weight * b * b
		ay += weight * a * y
		by += weight * b * y
	}
	determinant := aa*bb - ab*ab
	law := Law{
		Contention: (ay*bb - by*ab) / determinant,
		Crosstalk:  (by*aa - ay*ab) / determinant,
		maxWorkers: c[len(c)-1].Workers,
	}
	// A negative coefficient has no meaning, so it becomes 0 and the other is fitted alone.
	switch {
	case law.Crosstalk <= 0:
		law.Crosstalk = 0
		law.Contention = max(0, ay/aa)
	case law.Contention < 0:
		law.Contention = 0
		law.Crosstalk = by / bb
	}
	return law
}

// SpeedUp returns what the law predicts for a count of workers.
func (l Law) SpeedUp(workers float64) float64 {
	return workers / (1 + l.Contention*(workers-1) + l.Crosstalk*workers*(workers-1))
}

// Extrapolate returns the law's peak. It looks no farther than four times the largest count that was measured, and
// returns the point there if the law still rises.
func (l Law) Extrapolate() (point Point, isPeak bool) {
	farthest := 4 * l.maxWorkers
	peak := math.Round(math.Sqrt((1 - l.Contention) / l.Crosstalk))
	if peak <= farthest {
		workers := max(1, peak)
		return Point{Workers: workers, Speed: l.SpeedUp(workers)}, true
	}
	return Point{Workers: farthest, Speed: l.SpeedUp(farthest)}, false
}
