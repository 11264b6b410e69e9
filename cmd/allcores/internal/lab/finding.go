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
	Level
	Slower
)

// A Comparison sets the time of one setting, the subject, against that of another, the object.
type Comparison struct {
	// Subject and Object name the settings. The subject starts a sentence, and the object ends it.
	Subject, Object string
	// SubjectTime and ObjectTime are medians, in seconds.
	SubjectTime, ObjectTime float64
	// Ratio is the longer time over the shorter one. It is set only if the order found is Faster or Slower.
	Ratio    stats.Ratio
	Found    Order
	Reported Order
}

func (Comparison) isFinding() {}
