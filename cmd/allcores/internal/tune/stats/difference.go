package stats

// A Difference is how much worse one series is than another, on the scale of their model.
type Difference struct {
	Size          float64
	StandardError float64
	DF            float64 // the degrees of freedom behind StandardError; 0 if the noise is not known
}

// Exceeds reports whether the true difference is above a bound. It is a one-sided t-test, which under normal
// noise says so wrongly with at most the given chance. So it guides the sampling, and backs no claim.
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
