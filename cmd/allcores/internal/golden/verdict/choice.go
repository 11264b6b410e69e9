package verdict

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// A Choice is the results that a user asks for. The zero Choice is all of them.
type Choice struct {
	// Inputs has names, directories and globs.
	Inputs []string
	Groups []int
}

// Chosen is a result, with how it was chosen.
type Chosen struct {
	*Result
	// IsNamed is true if the user gave its exact name, and not a directory or a glob.
	IsNamed bool
	// ByGroups has the groups through which it was chosen. It is nil if the result was chosen as a whole.
	ByGroups []int
}

// Select returns the chosen findings, in order.
func (r *Results) Select(choice Choice) ([]Chosen, error) {
	isNamed := map[*Result]bool{}
	isCovered := map[*Result]bool{}
	for _, given := range choice.Inputs {
		name := inputNamed(given)
		if result := r.Find(name); result != nil {
			isNamed[result] = true
			continue
		}
		covered, err := r.coveredBy(given, name)
		if err != nil {
			return nil, err
		}
		for _, result := range covered {
			isCovered[result] = true
		}
	}

	var chosen []Chosen
	isGiven := map[int]bool{}
	for _, group := range choice.Groups {
		isGiven[group] = true
	}
	isFound := map[int]bool{}
	for _, result := range r.Findings {
		groups := slices.DeleteFunc(slices.Clone(result.Groups), func(group int) bool { return !isGiven[group] })
		for _, group := range groups {
			isFound[group] = true
		}
		isAmongAll := len(choice.Inputs)+len(choice.Groups) == 0 && result.Verdict != KnownFlaky
		if isAmongAll || isNamed[result] || isCovered[result] {
			chosen = append(chosen, Chosen{Result: result, IsNamed: isNamed[result]})
		} else if len(groups) > 0 {
			chosen = append(chosen, Chosen{Result: result, ByGroups: groups})
		}
	}
	for _, group := range choice.Groups {
		if !isFound[group] {
			return nil, fmt.Errorf("the last check has no group %d, or it has been accepted", group)
		}
	}
	return chosen, nil
}

// inputNamed is the reverse of suite.NameOf, for a name that the user has typed.
func inputNamed(given string) text.Exact {
	if given == suite.NameOf(suite.Unowned) {
		return suite.Unowned
	}
	return text.Exact(filepath.ToSlash(filepath.Clean(given)))
}

// coveredBy returns the findings that a directory or a glob covers. For the name of a recorded input that has not
// changed, it returns none and no error.
func (r *Results) coveredBy(given string, name text.Exact) ([]*Result, error) {
	if recorded, err := r.Suite.Load(name); recorded != nil || err != nil {
		return nil, err
	}
	glob := filepath.ToSlash(given)
	if !strings.ContainsAny(glob, "*?[{") {
		glob = "/" + string(name) // A plain name never stands for others at any depth.
	}
	filter := input.Filter{Include: []string{glob}}
	if err := filter.Check(); err != nil {
		return nil, err
	}
	covered := slices.DeleteFunc(slices.Clone(r.Findings), func(result *Result) bool {
		return result.Input == suite.Unowned || result.Verdict == KnownFlaky || !filter.Chooses(string(result.Input))
	})
	if len(covered) == 0 {
		return nil, fmt.Errorf("the last check has no result for %s that differs", given)
	}
	return covered, nil
}

// Approve notes that some of a result's groups are accepted, and reports whether all now are.
func (r *Results) Approve(result *Result, groups []int) bool {
	if len(groups) == len(result.Groups) {
		return true
	}
	for _, group := range groups {
		result.Approved = append(result.Approved, r.Causes[group-1].Key)
	}
	result.Groups = slices.DeleteFunc(result.Groups, func(group int) bool { return slices.Contains(groups, group) })
	return false
}

// keepApproved removes from a result the causes that the user has accepted before. If that is all of them, it removes
// none, because the result needs a group through which it can be accepted.
func (r *Result) keepApproved(keys []suite.Hash) {
	open := slices.DeleteFunc(slices.Clone(r.causes), func(c *Cause) bool { return slices.Contains(keys, c.Key) })
	if len(open) > 0 {
		r.causes = open
		r.Approved = keys
	}
}
