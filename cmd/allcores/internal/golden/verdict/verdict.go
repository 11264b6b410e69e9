// Package verdict compares outcomes with a suite, groups the differences, and keeps a check's results.
package verdict

import (
	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// A Verdict is how an input compares with the suite.
type Verdict string

// The verdicts. All but Same fail a check.
const (
	Same    Verdict = "same"
	Changed Verdict = "changed"
	New     Verdict = "new"
	Missing Verdict = "missing"
	Timeout Verdict = "timeout"
	Flaky   Verdict = "flaky"
)

// All lists the verdicts, in the order of a summary.
var All = []Verdict{Same, Changed, New, Missing, Timeout, Flaky}

// A Result is the verdict on one input, or on the unowned files.
type Result struct {
	Input   text.Exact `json:"input"`
	Verdict Verdict    `json:"verdict"`
	// Detail is only in results of format 1, where it is all that is known of a second run.
	Detail       string `json:"detail,omitempty"`
	InputChanged bool   `json:"input_changed,omitempty"`
	// Group numbers the results that differ alike, from 1.
	Group   int     `json:"group,omitempty"`
	Seconds float64 `json:"seconds,omitempty"`

	// The rest is set only where something differs. Expected is the digest of the suite's outcome.
	Expected suite.Hash     `json:"expected,omitzero"`
	Actual   *suite.Outcome `json:"actual,omitempty"`
	// Second is the outcome of a second run that differed from Actual.
	Second *suite.Outcome `json:"second,omitempty"`
}

// Judge compares an outcome with the expected one, which is nil for an input that the suite lacks.
func Judge(expected, actual *suite.Outcome) Result {
	result := Result{Input: actual.Input, InputChanged: expected != nil && expected.Source != actual.Source}
	switch {
	case actual.Status.WasCutShort():
		result.Verdict = Timeout
	case expected == nil:
		result.Verdict = New
	case expected.Flaky:
		result.Verdict = Flaky
	case !actual.SameOutput(expected):
		result.Verdict = Changed
	default:
		result.Verdict = Same
	}
	if result.Verdict != Same || result.InputChanged {
		result.Expected = expected.Digest()
		result.Actual = actual
	}
	return result
}

// JudgeMissing returns the result for an input that the suite has, and that is no longer there.
func JudgeMissing(expected *suite.Outcome) Result {
	return Result{Input: expected.Input, Verdict: Missing, Expected: expected.Digest()}
}

// Confirm makes a result Flaky unless a second run had the same outcome as the first. It reports whether it had.
func (r *Result) Confirm(expected, second *suite.Outcome) bool {
	first := r.Actual
	if first == nil {
		first = expected
	}
	if r.Verdict == Flaky || first.SameOutput(second) {
		return true
	}
	r.Verdict = Flaky
	r.Expected = expected.Digest()
	r.Actual = first
	r.Second = second
	return false
}

// IsAcceptable is false for a result that shows no output which the tool would give again.
func (r *Result) IsAcceptable() bool { return r.Verdict != Flaky && r.Verdict != Timeout }

// IsNewCrash reports whether the tool now crashes on the input, and did not do so in the same way before.
func (r *Result) IsNewCrash(expected *suite.Outcome) bool {
	return r.Actual != nil && r.Actual.Status.IsCrash() && (expected == nil || expected.Status != r.Actual.Status)
}
