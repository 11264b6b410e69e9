// Package verdict compares outcomes with a suite, groups the differences, and keeps a check's results.
package verdict

import (
	"fmt"
	"slices"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// A Verdict is how an input compares with the suite.
type Verdict string

// The verdicts.
const (
	Same       Verdict = "same"
	Changed    Verdict = "changed"
	New        Verdict = "new"
	Missing    Verdict = "missing"
	Timeout    Verdict = "timeout"
	Flaky      Verdict = "flaky"
	KnownFlaky Verdict = "known-flaky"
)

// All lists the verdicts, in the order of a summary.
var All = []Verdict{Same, Changed, New, Missing, Timeout, Flaky, KnownFlaky}

// Fails reports whether the verdict fails a check.
func (v Verdict) Fails() bool { return v != Same && v != KnownFlaky }

// A Result is the verdict on one input, or on the unowned files.
type Result struct {
	Input        text.Exact `json:"input"`
	Verdict      Verdict    `json:"verdict"`
	InputChanged bool       `json:"input_changed,omitempty"`
	Seconds      float64    `json:"seconds,omitempty"`

	// Recorded is the suite's outcome, or nil if it has none. Expected is its digest at the time of the check.
	Recorded *suite.Outcome `json:"-"`
	Expected suite.Hash     `json:"expected,omitzero"`
	// Actual is nil for a missing input. Second is the outcome of a second run that differed from it.
	Actual *suite.Outcome `json:"actual,omitempty"`
	Second *suite.Outcome `json:"second,omitempty"`
	// Only the unowned files have these. Recorded includes the orphans.
	Orphans []suite.File `json:"orphans,omitempty"`
	Shared  []SharedFile `json:"shared,omitempty"`

	// Groups has the numbers of the causes that are still to be accepted. Approved has the keys of the accepted causes.
	Groups   []int        `json:"groups,omitempty"`
	Approved []suite.Hash `json:"approved,omitempty"`
	// causes is set from when they are found until they are numbered.
	causes []*Cause

	// A result outlasts later checks of other inputs. Tool is the stamp of the tool that gave it, and ShownAs has the
	// IDs of the reports that have it.
	Tool    string   `json:"tool,omitempty"`
	ShownAs []string `json:"shown_as,omitempty"`
	// IsUnconfirmed says that its check was stopped, and IsOutdated that the suite has changed since.
	IsUnconfirmed bool `json:"unconfirmed,omitempty"`
	IsOutdated    bool `json:"outdated,omitempty"`

	// These are only in results of format 1. Detail is all that is known there of a second run.
	Detail string `json:"detail,omitempty"`
	Group  int    `json:"group,omitempty"`
}

// A SharedFile is one that several jobs write, so that one may hide a change in another.
type SharedFile struct {
	Path text.Exact `json:"path"`
	// Writers has the inputs that are known to write the file, and Owner is the input whose output it is. Either may be
	// empty.
	Writers []text.Exact `json:"writers,omitempty"`
	Owner   text.Exact   `json:"owner,omitempty"`
	// IsDeleted says that another job deletes the file after its owner has written it.
	IsDeleted bool `json:"deleted,omitempty"`
}

// Describe says who writes the file.
func (f SharedFile) Describe() string {
	others := slices.DeleteFunc(slices.Clone(f.Writers), func(name text.Exact) bool { return name == f.Owner })
	switch {
	case f.IsDeleted && f.Owner == "":
		return fmt.Sprintf("one job writes %s, and another deletes it", f.Path)
	case f.IsDeleted:
		return fmt.Sprintf("another job deletes %s, which is an output of %s", f.Path, f.Owner)
	case len(f.Writers) > 1:
		return fmt.Sprintf("%s and %s both write %s", f.Writers[0], f.Writers[1], f.Path)
	case f.Owner == "":
		return fmt.Sprintf("several jobs write %s", f.Path)
	case len(others) == 0:
		return fmt.Sprintf("another job writes %s, which is an output of %s", f.Path, f.Owner)
	default:
		return fmt.Sprintf("%s writes %s, which is an output of %s", others[0], f.Path, f.Owner)
	}
}

// Of compares an outcome with the recorded one, which is nil for an input that the suite lacks.
func Of(recorded, actual *suite.Outcome, settings suite.Settings) Verdict {
	isKnownFlaky := settings.IsKnownFlaky(actual.Input)
	switch {
	case actual.Status.WasCutShort():
		return Timeout
	case recorded == nil:
		return New
	case isKnownFlaky && recorded.Damage == nil && isExcusable(recorded, actual):
		return KnownFlaky
	case recorded.Flaky && !isKnownFlaky:
		return Flaky
	case !actual.SameOutput(recorded):
		return Changed
	default:
		return Same
	}
}

// isExcusable reports whether a known-flaky input may end in this way.
func isExcusable(recorded, actual *suite.Outcome) bool {
	noLongerRuns := actual.Status.CouldNotRun() && actual.Status != recorded.Status
	return !noLongerRuns && !isNewCrash(recorded, actual)
}

// Judge compares the outcomes as Of does, and returns a full Result.
func Judge(recorded, actual *suite.Outcome, settings suite.Settings) *Result {
	return &Result{
		Input:    actual.Input,
		Verdict:  Of(recorded, actual, settings),
		Recorded: recorded,
		Expected: recorded.Digest(),
		Actual:   actual,
	}
}

// JudgeMissing returns the result for an input that the suite has, and that is no longer there.
func JudgeMissing(name text.Exact, recorded *suite.Outcome) *Result {
	return &Result{Input: name, Verdict: Missing, Recorded: recorded, Expected: recorded.Digest()}
}

// Confirm makes a result Flaky unless a second run had the same outcome as the first, or was not expected to.
func (r *Result) Confirm(second *suite.Outcome, settings suite.Settings) {
	isExcused := settings.IsKnownFlaky(r.Input) && !Of(r.Actual, second, settings).Fails()
	if r.Verdict != Flaky && r.Verdict != KnownFlaky && !isExcused && !r.Actual.SameOutput(second) {
		r.Verdict = Flaky
		r.Second = second
	}
}

// IsRepeatable reports whether the result shows what the tool would give again, so that it could become the record.
func (r *Result) IsRepeatable() bool {
	return r.Verdict != Flaky && r.Verdict != KnownFlaky && r.Verdict != Timeout && r.Shared == nil
}

// IsNewCrash reports whether the tool now crashes on the input, and did not do so in the same way before.
func (r *Result) IsNewCrash() bool { return isNewCrash(r.Recorded, r.Actual) }

func isNewCrash(recorded, actual *suite.Outcome) bool {
	return actual != nil && actual.Status.IsCrash() && (recorded == nil || recorded.Status != actual.Status)
}

// Changes returns the parts that differ from the record.
func (r *Result) Changes() []suite.Change { return suite.Changes(r.Recorded, r.Actual) }

// ChangesStatus reports whether an input that the suite has now ends in another way.
func (r *Result) ChangesStatus() bool {
	return r.Recorded != nil && r.Actual != nil && r.Recorded.Status != r.Actual.Status
}
