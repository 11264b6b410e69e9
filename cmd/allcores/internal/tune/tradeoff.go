package tune

import (
	"cmp"
	"slices"
)

// A TradeOff sets the wall time of a contest's settings against a second thing that they cost.
type TradeOff struct {
	// Other is the objective, or the peak memory if the objective is the wall time.
	Other  Objective
	Points []TradeOffPoint // the fastest first
}

// A TradeOffPoint has a setting's medians.
type TradeOffPoint struct {
	Setting     *Setting
	Time, Other float64
	// IsUnbeaten is true if no setting looks better in both Time and Other. Such points form the Pareto front.
	IsUnbeaten bool
}

// TradeOff returns a contest's trade-off, or nil if there is nothing to weigh.
func (r *Results) TradeOff(c *Contest) *TradeOff {
	if r.Experiment != nil || r.Objective == OperationTime {
		return nil // What the whole process took says nothing about the part that was timed.
	}
	t := &TradeOff{Other: r.Objective}
	if r.Objective == WallTime {
		t.Other = PeakMemory
	}
	for _, s := range filter(c.Ranked, (*Setting).Usable) {
		point := TradeOffPoint{Setting: s, Time: s.Wall, Other: s.Median}
		if r.Objective == WallTime {
			point.Other = s.MedianOf(Sample.Memory)
		}
		if t.Other == PeakMemory && point.Other == 0 {
			return nil
		}
		t.Points = append(t.Points, point)
	}
	if len(t.Points) < 2 {
		return nil
	}

	slices.SortStableFunc(t.Points, func(a, b TradeOffPoint) int { return cmp.Compare(a.Time, b.Time) })
	var last *TradeOffPoint
	for i := range t.Points {
		point := &t.Points[i]
		if last == nil || t.isWorthTheTime(point.Other, last.Other) {
			point.IsUnbeaten = true
			last = point
		}
	}
	return t
}

// isWorthTheTime reports whether a slower setting's value is better than a faster one's. Peak memory varies by
// itself, so it must be clearly better.
func (t *TradeOff) isWorthTheTime(slower, faster float64) bool {
	if t.Other == PeakMemory {
		return IsMuchMoreMemory(faster, slower)
	}
	return t.Other.Prefers(slower, faster)
}

// IsMuchMoreMemory reports whether one peak is so far above another that a report should mention it.
func IsMuchMoreMemory(peak, other float64) bool {
	const megabyte = 1e6
	return peak > other*(1+TieWidth) && peak > other+megabyte
}

// Unbeaten returns the points of the Pareto front, the fastest first.
func (t *TradeOff) Unbeaten() []TradeOffPoint {
	return slices.DeleteFunc(slices.Clone(t.Points), func(point TradeOffPoint) bool { return !point.IsUnbeaten })
}
