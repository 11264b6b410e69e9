package verdict

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"sort"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// In format 2, a result may be in several groups, and all files lie in one directory.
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
	// InTurn says that the inputs were assigned to the shards round-robin, and not by their hashes.
	InTurn bool `json:"in_turn,omitempty"`
	// Records is the sum of the short digests of the records that a shard's passing inputs matched.
	Records uint64 `json:"records,omitempty,string"`
	// Tool is the stamp of the tool.
	Tool string `json:"tool,omitempty"`
	// Programs has the stamp of each of the tool's programs, by its path. It is absent from a shard's results.
	Programs map[string]uint64 `json:"programs,omitempty"`
	// NotRun counts the inputs that were left when the check was halted.
	NotRun int `json:"not_run,omitempty"`
	// WasStopped says that a signal ended the check, so that no difference has been confirmed. Running has the inputs
	// whose jobs it stopped.
	WasStopped bool         `json:"stopped,omitempty"`
	Running    []text.Exact `json:"running,omitempty"`
	// Partial says that only some inputs were chosen, so the unowned files may be incomplete.
	Partial bool `json:"partial,omitempty"`
	// OnlyFailed says that the chosen inputs were those that had failed before.
	OnlyFailed bool `json:"only_failed,omitempty"`
}

type header struct {
	store.Versioned
	Scope
	ID       string  `json:"id,omitempty"`
	Causes   []Cause `json:"causes,omitempty"`
	Unlisted int     `json:"unlisted,omitempty"`
}

// Passed is all that is kept of an input that is the same, since there may be millions.
type Passed struct {
	Input   text.Exact
	Seconds float64
}

// Results is what a check has found.
type Results struct {
	Scope Scope
	// Same and Findings are sorted by input. Findings has every result but those that are plainly the same. The suite
	// stores only the Findings of its last check, and counts the other inputs as Unlisted.
	Same     []Passed
	Findings []*Result
	Unlisted int
	// Causes has the cause of each group, in the order of the groups' numbers.
	Causes []Cause
	// ID names the findings in a hint, so that it cannot come to mean others. It is "" if they have not been kept.
	ID string
	// Earlier counts the failures from earlier checks that are kept beside these.
	Earlier int

	Suite *suite.Suite
	// Store holds the parts that differ from the suite.
	Store suite.Store
}

// ShardDir is where a check puts its results under --results.
func ShardDir(resultsDir string, shard input.Shard) store.AtomicDir {
	name := fmt.Sprintf("shard-%d-of-%d", max(1, shard.Index), max(1, shard.Count))
	return store.AtomicDir{Path: filepath.Join(resultsDir, name), WorkDir: resultsDir}
}

// read returns results without their Recorded outcomes.
func read(dir string, s *suite.Suite) (*Results, error) {
	lines, _, err := store.ReadLines[header, Result](filepath.Join(dir, resultsFile), format)
	if err != nil {
		return nil, err
	}
	first := lines.Header
	r := &Results{Scope: first.Scope, ID: first.ID, Causes: first.Causes, Unlisted: first.Unlisted, Suite: s}
	r.Store = suite.Store{Dir: dir, IsFormat1: first.Format == 1}
	for _, result := range lines.Entries {
		if result.Group > 0 && result.Group <= len(lines.Entries) {
			result.Groups = []int{result.Group}
			r.Causes = append(r.Causes, make([]Cause, max(0, result.Group-len(r.Causes)))...)
			result.Group = 0
		}
		needsActual := result.Verdict != Missing && (result.Verdict != Same || result.InputChanged)
		isNoGroup := func(group int) bool { return group < 1 || group > len(r.Causes) }
		if !slices.Contains(All, result.Verdict) || needsActual && result.Actual == nil ||
			slices.ContainsFunc(result.Groups, isNoGroup) {
			return nil, fmt.Errorf("the results in %s are damaged", dir)
		}
		r.Add(&result)
	}
	return r, nil
}

// Add takes one more result. Sort must follow.
func (r *Results) Add(result *Result) {
	if result.Verdict == Same && !result.InputChanged {
		r.Same = append(r.Same, Passed{Input: result.Input, Seconds: result.Seconds})
	} else {
		r.Findings = append(r.Findings, result)
	}
}

func byInput(a, b *Result) int { return cmp.Compare(a.Input, b.Input) }

// Sort puts the results in order.
func (r *Results) Sort() {
	slices.SortFunc(r.Same, func(a, b Passed) int { return cmp.Compare(a.Input, b.Input) })
	slices.SortFunc(r.Findings, byInput)
}

// Find returns an input's finding, or nil.
func (r *Results) Find(name text.Exact) *Result {
	if at, found := slices.BinarySearchFunc(r.Findings, &Result{Input: name}, byInput); found {
		return r.Findings[at]
	}
	return nil
}

// covers reports whether there is a result for an input.
func (r *Results) covers(name text.Exact) bool {
	_, isSame := sort.Find(len(r.Same), func(i int) int { return cmp.Compare(name, r.Same[i].Input) })
	return isSame || r.Find(name) != nil
}

// All yields every result, in order.
func (r *Results) All() iter.Seq[*Result] {
	return func(yield func(*Result) bool) {
		for same, findings := r.Same, r.Findings; len(same)+len(findings) > 0; {
			var next *Result
			if len(same) == 0 || len(findings) > 0 && findings[0].Input < same[0].Input {
				next = findings[0]
				findings = findings[1:]
			} else {
				next = &Result{Input: same[0].Input, Verdict: Same, Seconds: same[0].Seconds}
				same = same[1:]
			}
			if !yield(next) {
				return
			}
		}
	}
}

// Failures returns the results that fail the check.
func (r *Results) Failures() []*Result {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(result *Result) bool { return !result.Verdict.Fails() })
}

// Passed reports whether every input has run, and none fails.
func (r *Results) Passed() bool {
	return r.Scope.NotRun == 0 && !r.Scope.WasStopped && len(r.Failures()) == 0
}

// SaveShard commits the draft that is the results' Store, which then lies at path.
func (r *Results) SaveShard(draft *store.Draft, path string) error {
	first := header{Format: format.Version, Scope: r.Scope, Causes: r.Causes}
	if err := store.WriteLines(filepath.Join(draft.Path, resultsFile), first, r.All()); err != nil {
		return err
	}
	r.Store.Dir = path
	return draft.Commit()
}

// loadRecorded sets the Recorded outcome of each finding. It marks a finding as outdated if its record has changed
// since the check.
func (r *Results) loadRecorded(ctx context.Context) error {
	return input.CauseOf(allcores.For(ctx, len(r.Findings), func(_ context.Context, i int) error {
		result := r.Findings[i]
		recorded, err := r.Suite.Load(result.Input)
		if err != nil {
			return err
		}
		result.Recorded = recorded.WithFiles(result.Orphans)
		// A missing input may have lost a file to one that was accepted.
		if result.Verdict == Missing || result.Expected == recorded.Format1Digest() {
			result.Expected = result.Recorded.Digest()
		}
		result.IsOutdated = result.IsOutdated || result.Expected != result.Recorded.Digest()
		return nil
	}))
}

// AddOrphans fails a check of all inputs if the suite stores files that are no input's.
func (r *Results) AddOrphans(ctx context.Context) error {
	inputs := make([]string, 0, len(r.Same)+len(r.Findings))
	isWritten := map[text.Exact]bool{}
	for result := range r.All() {
		if result.Input != suite.Unowned {
			inputs = append(inputs, string(result.Input))
		}
		for _, part := range result.Actual.Parts() {
			isWritten[part.Path] = isWritten[part.Path] || !part.IsStream()
		}
	}
	orphans, err := r.Suite.Orphans(ctx, inputs)
	// An orphan that a job writes already shows as a change of that job's input.
	orphans = slices.DeleteFunc(orphans, func(file suite.File) bool { return isWritten[file.Path] })
	if len(orphans) == 0 || err != nil {
		return err
	}
	unowned := r.Find(suite.Unowned)
	if unowned == nil {
		recorded, err := r.Suite.Load(suite.Unowned)
		if err != nil {
			return err
		}
		unowned = &Result{Verdict: Changed, Recorded: recorded, Actual: recorded}
		r.Same = slices.DeleteFunc(r.Same, func(same Passed) bool { return same.Input == suite.Unowned })
		r.Findings = slices.Insert(r.Findings, 0, unowned)
	}
	unowned.Orphans = orphans
	unowned.Recorded = unowned.Recorded.WithFiles(orphans)
	unowned.Expected = unowned.Recorded.Digest()
	return nil
}
