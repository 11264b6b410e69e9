package golden

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/verdict"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// A Reason is why a result cannot be accepted.
type Reason int

// The reasons.
const (
	// NotRepeatable is for a result that the tool would not give again.
	NotRepeatable Reason = iota + 1
	// Incomplete is for unowned files that only some jobs have made.
	Incomplete
	// UnnamedCrash is for a new crash whose input was not named.
	UnnamedCrash
	// OtherBuild is for a result that an earlier check got from another command or build than the last check's.
	OtherBuild
)

// A Refusal is a chosen result that was not accepted.
type Refusal struct {
	*verdict.Result
	Reason Reason
}

// Accepted is what Accept has done.
type Accepted struct {
	Results *verdict.Results
	Count   int
	// Waiting has the results that are also in groups which have not been accepted.
	Waiting  []*verdict.Result
	Refused  []Refusal
	Migrated bool
}

// Accept makes some results of the last check the suite's record. If id is set, it considers only the results that the
// report with this ID has shown.
func Accept(ctx context.Context, dir suite.Dir, choice verdict.Choice, id string) (Accepted, error) {
	lock, err := dir.Lock(ctx)
	if err != nil {
		return Accepted{}, err
	}
	defer lock.Release()
	s, err := suite.Open(dir)
	if err != nil {
		return Accepted{}, err
	}
	// A check that could not write there has left the results of an earlier one in place.
	if err := dir.MakeLocal(); err != nil {
		return Accepted{}, fmt.Errorf("%s cannot be changed: %w", dir, err)
	}
	results, shown, err := verdict.LastCheck(ctx, s, id)
	if err != nil {
		return Accepted{}, err
	}
	chosen, err := shown.Select(choice)
	if err != nil {
		return Accepted{}, err
	}

	if fault := faultOfBuild(results); fault != "" && len(choice.Inputs)+len(choice.Groups) == 0 {
		return Accepted{}, fmt.Errorf("the command now %s, so the build is probably broken, and nothing is accepted. "+
			"If that is intended, accept with --group or with '**'", fault)
	}

	if program := rebuiltProgram(results.Scope); program != "" && id == "" {
		return Accepted{}, fmt.Errorf("%s has changed since the last check, so those results may be of another build: "+
			"check again, or add --check %s to accept them all the same", program, results.ID)
	}

	accepted := Accepted{Results: results}
	var taken []*verdict.Result
	for _, one := range chosen {
		if err := CheckCurrent([]*verdict.Result{one.Result}); err != nil {
			return Accepted{}, err
		}
		if reason := reasonAgainst(one, results.Scope, id != ""); reason != 0 {
			accepted.Refused = append(accepted.Refused, Refusal{Result: one.Result, Reason: reason})
			continue
		}
		isFullyApproved := true
		if one.ByGroups != nil {
			isFullyApproved = results.Approve(one.Result, one.ByGroups)
		}
		if isFullyApproved {
			taken = append(taken, one.Result)
		} else {
			accepted.Waiting = append(accepted.Waiting, one.Result)
		}
	}
	accepted.Count = len(taken)
	accepted.Migrated = taken != nil && s.Store.IsFormat1
	if taken != nil {
		s, err = take(ctx, results, taken)
		if err != nil {
			return Accepted{}, err
		}
	}
	if taken == nil && accepted.Waiting == nil {
		return accepted, nil
	}
	return accepted, results.SaveProgress(s)
}

// rebuiltProgram returns a program of the tool that has changed since a check, or "".
func rebuiltProgram(checked verdict.Scope) string {
	for _, path := range slices.Sorted(maps.Keys(checked.Programs)) {
		info, err := os.Stat(path)
		if err == nil && store.StampOf(info).Hash() != checked.Programs[path] {
			return path
		}
	}
	return ""
}

// faultOfBuild says how the build seems to be broken, or returns "". A build seems broken if it fails on every input or
// has no output at all, although several inputs used to succeed. Record refuses such a tool too.
func faultOfBuild(results *verdict.Results) string {
	if results.Scope.Partial || len(results.Same)+results.Unlisted > 0 {
		return ""
	}
	var ran, succeededBefore, failed, silent int
	for _, result := range results.Findings {
		if result.Actual == nil || result.Input == suite.Unowned {
			continue
		}
		ran++
		if result.Recorded != nil && result.Recorded.Status.OK() {
			succeededBefore++
		}
		if !result.Actual.Status.OK() {
			failed++
		} else if len(result.Actual.Parts()) == 0 {
			silent++
		}
	}
	switch {
	case succeededBefore < 2:
		return ""
	case failed == ran:
		return "fails on every input"
	case silent == ran:
		return "neither prints nor writes anything"
	default:
		return ""
	}
}

// CheckCurrent refuses results that are no longer, or not yet, differences from the suite.
func CheckCurrent(results []*verdict.Result) error {
	for _, result := range results {
		if result.IsUnconfirmed {
			return errors.New("the last check was stopped before it had confirmed its differences: run it again")
		}
		if result.IsOutdated {
			return fmt.Errorf("the suite's settings or its record of %s have changed since the last check: "+
				"run golden check --failed", suite.NameOf(result.Input))
		}
	}
	return nil
}

// reasonAgainst returns why a result cannot be accepted, or 0 if it can. wasSeen is true if the user gave the report's
// ID.
func reasonAgainst(chosen verdict.Chosen, last verdict.Scope, wasSeen bool) Reason {
	switch {
	case !chosen.IsRepeatable():
		return NotRepeatable
	case chosen.Input == suite.Unowned && last.Partial:
		return Incomplete
	case chosen.IsNewCrash() && !chosen.IsNamed:
		return UnnamedCrash
	case chosen.Tool != last.Tool && !chosen.IsNamed && !wasSeen:
		return OtherBuild
	default:
		return 0
	}
}

// take writes some results into their suite, and returns the revised suite.
func take(ctx context.Context, results *verdict.Results, taken []*verdict.Result) (*suite.Suite, error) {
	s := results.Suite
	revision := suite.Revision{Settings: s.Settings, Found: results.Store, Gone: map[text.Exact]bool{}}
	for _, result := range results.Findings {
		if result.Verdict == verdict.Missing {
			revision.Gone[result.Input] = true
		}
	}
	past := readHistory(s.Dir)
	var entries []historyEntry
	isTaken := map[*verdict.Result]bool{}
	for _, result := range taken {
		isTaken[result] = true
		update := suite.Update{Input: result.Input, Old: result.Recorded, New: result.Actual}
		revision.Updates = append(revision.Updates, update)
		if result.Actual != nil && result.Actual.Source != (suite.Hash{}) {
			entries = append(entries, past.of(string(result.Input)).expecting(result.Actual))
		}
	}
	if err := s.Revise(ctx, revision); err != nil {
		return nil, err
	}
	past.saveWith(s.Dir, entries)
	results.Drop(func(result *verdict.Result) bool { return isTaken[result] })
	return suite.Open(s.Dir)
}
