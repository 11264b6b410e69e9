package verdict

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// format 2 has a result's second outcome in place of a sentence about it.
var format = store.Format{Name: "a check's results", Version: 2}

const resultsFile = "results.jsonl"

// Provenance is what shards must agree on, to be parts of one check.
type Provenance struct {
	Suite   suite.Hash `json:"suite"`
	Command string     `json:"command"`
	// Build is a hash of the tool's files.
	Build  suite.Hash `json:"build,omitzero"`
	Inputs suite.Hash `json:"inputs"`
	Only   []string   `json:"only,omitempty"`
	// Total counts the results in all shards, without the unowned files.
	Total int `json:"total"`
}

// A Scope says what a check has covered.
type Scope struct {
	Provenance
	Shard input.Shard `json:"shard,omitzero"`
	// NotRun counts the inputs that were left when the check was halted.
	NotRun int `json:"not_run,omitempty"`
	// WasStopped says that a signal ended the check, so that no difference has been confirmed. Running has the inputs
	// whose jobs it stopped.
	WasStopped bool         `json:"stopped,omitempty"`
	Running    []text.Exact `json:"running,omitempty"`
	// Partial says that the unowned files are not those of all jobs together.
	Partial bool `json:"partial,omitempty"`
}

type header struct {
	store.Versioned
	Scope
}

// Results is what a check has found.
type Results struct {
	Scope Scope
	// All is sorted by input.
	All   []Result
	Suite *suite.Suite
	// Store holds the parts that differ from the suite.
	Store suite.Store
}

// LastCheckDir is where a suite keeps the results of its last check or merge.
func LastCheckDir(dir suite.Dir) store.AtomicDir {
	return store.AtomicDir{Path: dir.Local("last-check"), WorkDir: dir.Local("")}
}

// ShardDir is where a check puts its results under --results.
func ShardDir(resultsDir string, shard input.Shard) store.AtomicDir {
	name := fmt.Sprintf("shard-%d-of-%d", max(1, shard.Index), max(1, shard.Count))
	return store.AtomicDir{Path: filepath.Join(resultsDir, name), WorkDir: resultsDir}
}

func read(dir string, s *suite.Suite) (*Results, error) {
	lines, _, err := store.ReadLines[header, Result](filepath.Join(dir, resultsFile), format)
	if err != nil {
		return nil, err
	}
	for _, result := range lines.Entries {
		needsActual := result.Verdict != Same && result.Verdict != Missing
		if !slices.Contains(All, result.Verdict) || needsActual && result.Actual == nil {
			return nil, fmt.Errorf("the results in %s are damaged", dir)
		}
	}
	return &Results{Scope: lines.Header.Scope, All: lines.Entries, Suite: s, Store: suite.Store(dir)}, nil
}

// LastCheck returns the results of the last check or merge. Those that have been accepted since count as Same.
func LastCheck(s *suite.Suite) (*Results, error) {
	r, err := read(LastCheckDir(s.Dir).Path, s)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s has no finished check yet: run golden check first", s.Dir)
	}
	if err != nil {
		return nil, err
	}
	for i, result := range r.All {
		if result.Verdict == Same && !result.InputChanged {
			continue
		}
		switch now := s.Outcomes[result.Input].Digest(); {
		case now == result.Expected:
		case now == result.Actual.Digest():
			r.All[i] = Result{Input: result.Input, Verdict: Same}
		case result.Verdict == Missing: // It may have lost a file to an input that was accepted.
		default:
			return nil, fmt.Errorf("the suite's record of %s has changed since the last check: run golden check again",
				suite.NameOf(result.Input))
		}
	}
	return r, nil
}

// Sort puts the results in order.
func (r *Results) Sort() {
	slices.SortFunc(r.All, func(a, b Result) int { return cmp.Compare(a.Input, b.Input) })
}

// Save commits the draft that is the results' Store, which then lies at path.
func (r *Results) Save(draft *store.Draft, path string) error {
	lines := store.Lines[header, Result]{
		Header:  header{store.Versioned{Format: format.Version}, r.Scope},
		Entries: r.All,
	}
	if err := lines.Write(filepath.Join(draft.Path, resultsFile)); err != nil {
		return err
	}
	r.Store = suite.Store(path)
	return draft.Commit()
}

// Passed reports whether every input has run and is the same.
func (r *Results) Passed() bool {
	differs := func(result Result) bool { return result.Verdict != Same }
	return r.Scope.NotRun == 0 && !r.Scope.WasStopped && !slices.ContainsFunc(r.All, differs)
}

// Differing returns the results whose output or input differs from the record.
func (r *Results) Differing() []*Result {
	var differing []*Result
	for i, result := range r.All {
		if result.Verdict != Same || result.InputChanged {
			differing = append(differing, &r.All[i])
		}
	}
	return differing
}

// Select returns the results of some inputs and groups. With none named, it returns all that differ.
func (r *Results) Select(inputs []string, groups []int) ([]*Result, error) {
	if len(inputs)+len(groups) == 0 {
		return r.Differing(), nil
	}
	isFound := map[string]bool{}
	for _, name := range inputs {
		isFound[CleanName(name)] = false
	}
	var chosen []*Result
	for i, result := range r.All {
		name := suite.NameOf(result.Input)
		_, isNamed := isFound[name]
		if isNamed {
			isFound[name] = true
		}
		if isNamed || result.Group > 0 && slices.Contains(groups, result.Group) {
			chosen = append(chosen, &r.All[i])
		}
	}
	for _, name := range inputs {
		if !isFound[CleanName(name)] {
			return nil, fmt.Errorf("the last check has no result for %s", name)
		}
	}
	for _, group := range groups {
		if group < 1 || !slices.ContainsFunc(chosen, func(result *Result) bool { return result.Group == group }) {
			return nil, fmt.Errorf("the last check has no group %d, or it has been accepted", group)
		}
	}
	return chosen, nil
}

// CleanName returns the suite.NameOf for a name that the user has typed. It keeps the "./" that tells a file called
// (unowned) from the unowned files.
func CleanName(name string) string {
	if name == "./"+suite.NameOf(suite.Unowned) {
		return name
	}
	return filepath.ToSlash(filepath.Clean(name))
}

// Changes returns the parts of a result that differ from the record.
func (r *Results) Changes(result *Result) []suite.Change {
	return suite.Changes(r.Suite.Outcomes[result.Input], result.Actual)
}
