package lab

import "github.com/allcores/allcores/cmd/allcores/internal/tune/stats"

// A Finding is one thing that an experiment found. Most are a [Comparison]. An experiment that finds something else
// declares a type for it in its own file, and package report has a sentence for each type.
type Finding interface{ isFinding() }

// An Order is how one time compares with another.
type Order int

// The orders.
const (
	Unknown Order = iota // The samples cannot tell, or nothing is commonly reported.
	Faster
	Equal
	Slower
)

// A Comparison sets the time of one setting, the subject, against that of another, the object.
type Comparison struct {
	// Subject and Object name the settings, as they would stand within a sentence.
	Subject, Object string
	// SubjectTime and ObjectTime are medians, in seconds.
	SubjectTime, ObjectTime float64
	// Ratio is the longer time over the shorter one. It is set only if the order found is Faster or Slower.
	Ratio    stats.Ratio
	Found    Order
	Reported Order
	// Advice is set if the comparison answers the experiment's question.
	Advice *Advice
}

// Advice says what to do, for each order that may be found. It may have nothing to say for one.
type Advice struct{ IfFaster, IfEqual, IfSlower string }

// For returns the advice for an order.
func (a Advice) For(found Order) string {
	return map[Order]string{Faster: a.IfFaster, Equal: a.IfEqual, Slower: a.IfSlower}[found]
}

// answering marks a comparison as part of the experiment's answer. It returns nil for a nil finding.
func answering(finding Finding, advice Advice) Finding {
	comparison, ok := finding.(Comparison)
	if !ok {
		return nil
	}
	comparison.Advice = &advice
	return comparison
}

func (Comparison) isFinding() {}
