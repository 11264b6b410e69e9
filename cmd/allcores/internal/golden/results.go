package golden

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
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

var verdicts = []Verdict{Same, Changed, New, Missing, Timeout, Flaky}

// A Result is the verdict on one input, or with an empty Input on the unowned files.
type Result struct {
	Input        text.Exact `json:"input"`
	Verdict      Verdict    `json:"verdict"`
	Detail       string     `json:"detail,omitempty"`
	InputChanged bool       `json:"input_changed,omitempty"`
	Group        int        `json:"group,omitempty"` // from 1
	Seconds      float64    `json:"seconds,omitempty"`
	// Expected is the digest of the outcome that it was compared with. It and Actual are set where they differ.
	Expected Hash     `json:"expected,omitzero"`
	Actual   *Outcome `json:"actual,omitempty"`
}

func (r *Result) name() string { return text.Safe(inputName(r.Input)) }

// Provenance is what shards must agree on, to be parts of one check.
type Provenance struct {
	Suite   Hash     `json:"suite"`
	Command string   `json:"command"`
	Build   Hash     `json:"build,omitzero"` // of the tool's files
	Inputs  Hash     `json:"inputs"`
	Only    []string `json:"only,omitempty"`
	Total   int      `json:"total"` // results in all shards, without the unowned files
}

type resultsHeader struct {
	versioned
	Provenance
	Shard  input.Shard `json:"shard,omitzero"`
	NotRun int         `json:"not_run,omitempty"`
	// Partial says that the unowned files are not those of all jobs together.
	Partial bool `json:"partial,omitempty"`
}

// Results is what a check found. Its store holds the parts that differ from the suite.
type Results struct {
	resultsHeader
	All   []Result // sorted by input
	suite *Suite
	store store
	// unmerged is the directory of a shard's results, which diff and accept do not see.
	unmerged string
	// remove, if set, removes a store that could not be kept.
	remove func()
}

const resultsFile = "results.jsonl"

func (s *Suite) lastCheck() *shelf { return newShelf(s.local("last-check"), s.local("")) }

func readResults(dir string, suite *Suite) (*Results, error) {
	r := &Results{suite: suite, store: store(dir)}
	var err error
	r.All, _, err = readLines[Result](filepath.Join(dir, resultsFile), "a check's results", &r.resultsHeader)
	if slices.ContainsFunc(r.All, func(result Result) bool {
		return !slices.Contains(verdicts, result.Verdict) || result.Actual == nil && (result.Verdict == Changed || result.Verdict == New)
	}) {
		return nil, fmt.Errorf("the results in %s are damaged", dir)
	}
	return r, err
}

// LastCheck returns the results of the last check or merge.
func (s *Suite) LastCheck() (*Results, error) {
	r, err := readResults(s.lastCheck().path, s)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s has no finished check yet: run golden check first", s.Dir)
	}
	if err != nil {
		return nil, err
	}
	for i := range r.All {
		result := &r.All[i]
		switch now := s.outcomes[result.Input].digest(); {
		case result.Verdict == Same && !result.InputChanged, now == result.Expected:
		case now == result.Actual.digest(): // accepted since
			*result = Result{Input: result.Input, Verdict: Same}
		case result.Verdict == Missing: // It may have lost a file to an input that was accepted.
		default:
			return nil, fmt.Errorf("the suite's record of %s has changed since the last check: run golden check again", result.name())
		}
	}
	return r, nil
}

func (r *Results) sort() {
	slices.SortFunc(r.All, func(a, b Result) int { return strings.Compare(string(a.Input), string(b.Input)) })
}

func (r *Results) save(to *shelf) error {
	r.Format = Format
	if err := writeLines(filepath.Join(string(r.store), resultsFile), r.resultsHeader, r.All); err != nil {
		return err
	}
	err := to.replace(r.store)
	r.store = store(to.path)
	return err
}

// Close releases results that could not be kept.
func (r *Results) Close() {
	if r.remove != nil {
		r.remove()
	}
}

// Passed reports whether every input ran and is the same.
func (r *Results) Passed() bool {
	return r.NotRun == 0 && !slices.ContainsFunc(r.All, func(result Result) bool { return result.Verdict != Same })
}

// AllSame reports whether none of some results differs.
func AllSame(results []*Result) bool {
	return !slices.ContainsFunc(results, func(result *Result) bool { return result.Verdict != Same })
}

// Select returns the results of some inputs and groups. With none named, it returns all that differ.
func (r *Results) Select(inputs []string, groups []int) (chosen []*Result, err error) {
	wanted := map[string]bool{}
	for _, name := range inputs {
		if name != "./"+Unowned {
			name = filepath.ToSlash(filepath.Clean(name))
		}
		wanted[name] = false
	}
	for i := range r.All {
		result := &r.All[i]
		_, named := wanted[inputName(result.Input)]
		if named {
			wanted[inputName(result.Input)] = true
		}
		if named || result.Group > 0 && slices.Contains(groups, result.Group) || len(inputs)+len(groups) == 0 && (result.Verdict != Same || result.InputChanged) {
			chosen = append(chosen, result)
		}
	}
	for name, found := range wanted {
		if !found {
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
