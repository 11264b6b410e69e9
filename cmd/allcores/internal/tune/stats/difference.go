package stats

import "math"

// A Difference is how much worse one series is than another, on the scale of their model.
type Difference struct {
	Size          float64
	StandardError float64
	DF            float64 // the degrees of freedom behind StandardError; 0 if the noise is not known
}

// Exceeds reports whether the true difference is above a bound. It is a one-sided t-test, which says so wrongly
// with at most the given chance.
func (d Difference) Exceeds(bound, risk float64) bool {
	const roundingError = 1e-12
	if d.DF == 0 || d.Size <= bound+roundingError {
		return false
	}
	if d.StandardError == 0 {
		return true
	}
	return studentTail((d.Size-bound)/d.StandardError, max(1, d.DF)) < risk
}

// Ratio returns a difference of logarithms as a ratio.
func (d Difference) Ratio() Ratio {
	margin := math.Inf(1)
	if d.DF > 0 {
		margin = student95(max(1, d.DF)) * d.StandardError
	}
	return Ratio{Value: math.Exp(d.Size), Low: math.Exp(d.Size - margin), High: math.Exp(d.Size + margin)}
}

// A Ratio says how many times worse one series is than another, with a 95% interval.
type Ratio struct{ Value, Low, High float64 }

// HasInterval reports whether there were enough samples for an interval.
func (r Ratio) HasInterval() bool { return !math.IsInf(r.High, 0) }

// Significant reports whether the ratio can be told from 1.
func (r Ratio) Significant() bool { return r.Low > 1 || r.High < 1 }
