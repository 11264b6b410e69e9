package verdict

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// A suite keeps the findings of its last check, for diff and accept. A check of some inputs replaces only theirs, and
// leaves the groups their numbers. So that a printed hint accepts nothing but what was printed with it, each report
// has an ID, and each finding knows the reports that it was in.

const (
	// supersededFile marks the last results from the start of a later check until that check has saved its own.
	supersededFile = "superseded"
	// mostShownAs is how many report IDs a finding remembers. The hints of older reports stop working.
	mostShownAs = 16
)

// LastCheckDir is where a suite keeps the results of its last check or merge.
func LastCheckDir(dir suite.Dir) store.AtomicDir {
	return store.AtomicDir{Path: dir.Local("last-check"), WorkDir: dir.Local("")}
}

// Supersede marks the last results as replaced. If the new check never finishes, they are then not mistaken for its
// results.
func Supersede(dir suite.Dir) error {
	last := LastCheckDir(dir).Path
	err := os.WriteFile(filepath.Join(last, supersededFile), nil, 0o666)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := dir.MakeLocal(); err != nil {
		return nil //nolint:nilerr // The suite is read-only, so its old results cannot be accepted.
	}
	return store.RemoveAll(last)
}

func readLast(s *suite.Suite) (*Results, error) {
	r, err := read(LastCheckDir(s.Dir).Path, s)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s has no finished check yet: run golden check first", s.Dir)
	}
	if err != nil {
		return nil, err
	}
	// In format 1, the manifest changed with each outcome, and not only with the settings.
	if r.Scope.Suite != s.Digest && !r.Store.IsFormat1 {
		for _, result := range r.Findings {
			result.IsOutdated = true
		}
	}
	return r, nil
}

// LastFailures returns the inputs that failed when they were last checked.
func LastFailures(s *suite.Suite) (map[text.Exact]bool, error) {
	r, err := readLast(s)
	if err != nil {
		return nil, err
	}
	failed := map[text.Exact]bool{}
	for _, result := range r.Failures() {
		failed[result.Input] = true
	}
	return failed, nil
}

// LastCheck returns all findings that have not been accepted. If id is set, shown has only the findings of the report
// with that ID. Otherwise, shown is the same as all.
func LastCheck(ctx context.Context, s *suite.Suite, id string) (all, shown *Results, err error) {
	all, err = readLast(s)
	if err != nil {
		return nil, nil, err
	}
	if _, err := os.Stat(filepath.Join(all.Store.Dir, supersededFile)); err == nil && id == "" {
		return nil, nil, fmt.Errorf("the last check of %s is still running, has failed, or has kept its results "+
			"elsewhere: run golden check again, or merge those", s.Dir)
	}
	if err := all.loadRecorded(ctx); err != nil {
		return nil, nil, err
	}
	all.Drop(func(result *Result) bool {
		isAccepted := result.IsOutdated && result.IsRepeatable() && result.Recorded.Digest() == result.Actual.Digest()
		return isAccepted && result.Verdict != Missing
	})
	if id == "" {
		return all, all, nil
	}
	part := *all
	part.ID = id
	part.Findings = slices.DeleteFunc(slices.Clone(all.Findings), func(result *Result) bool {
		return !slices.Contains(result.ShownAs, id)
	})
	if len(part.Findings) == 0 {
		return nil, nil, fmt.Errorf("the results of check %s have been accepted, or replaced by a later check's: "+
			"golden diff shows those that there are now", id)
	}
	return all, &part, nil
}

// Drop removes the accepted findings, and counts their inputs as the same.
func (r *Results) Drop(isAccepted func(*Result) bool) {
	before := len(r.Findings)
	r.Findings = slices.DeleteFunc(r.Findings, isAccepted)
	r.Unlisted += before - len(r.Findings)
}

// SaveAsLast numbers the groups, and commits the draft that is the results' Store. Findings of earlier checks stay
// where this one has no result.
func (r *Results) SaveAsLast(ctx context.Context, draft *store.Draft) error {
	lock, err := r.Suite.Dir.Lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Release()
	if err := r.Suite.CheckNotReplaced(); err != nil {
		return err
	}
	previous, err := readLast(r.Suite)
	if err != nil {
		previous = new(Results) // What cannot be read has nothing to keep.
	}
	kept := r.keepFrom(previous)
	if r.contradicts(previous) {
		for _, result := range previous.Findings {
			result.Tool = ""
		}
	}
	if slices.ContainsFunc(kept, func(result *Result) bool { return result.Groups != nil }) {
		r.Causes = previous.Causes
	}
	r.continueFrom(previous)
	r.ID = markShown(r.Findings)

	whole := *r
	whole.Findings = slices.Concat(r.Findings, kept)
	slices.SortFunc(whole.Findings, byInput)
	whole.ID = markShown(whole.Findings)
	if err := whole.writeFindings(); err != nil {
		return err
	}
	r.Store.Dir = LastCheckDir(r.Suite.Dir).Path
	return draft.Commit()
}

// keepFrom returns the earlier findings that this check does not replace, and takes their parts.
func (r *Results) keepFrom(previous *Results) []*Result {
	if !r.Scope.Partial && r.Scope.NotRun == 0 && !r.Scope.WasStopped {
		return nil
	}
	var kept []*Result
	for _, result := range previous.Failures() {
		if r.covers(result.Input) {
			continue
		}
		for _, part := range result.Actual.Parts() {
			_ = r.Store.Adopt(previous.Store, part) // Most parts are in the suite. Accept verifies those it needs.
		}
		kept = append(kept, result)
	}
	r.Earlier = len(kept)
	return kept
}

// contradicts reports whether an input has a new result from what seems the same build. The tool has then changed in a
// way that its stamp does not show, as by a shared library.
func (r *Results) contradicts(previous *Results) bool {
	return slices.ContainsFunc(previous.Failures(), func(earlier *Result) bool {
		if earlier.Tool != r.Scope.Tool || !earlier.IsRepeatable() || !r.covers(earlier.Input) {
			return false
		}
		now := r.Find(earlier.Input)
		return now == nil || now.Actual.Digest() != earlier.Actual.Digest()
	})
}

// continueFrom numbers the groups. A finding that has not changed since the previous check keeps its report IDs, so
// that earlier hints still work. If the build is the same, it also keeps its accepted causes.
func (r *Results) continueFrom(previous *Results) {
	keepsNumbers := r.Causes != nil
	unchanged := map[*Result]*Result{}
	for _, result := range r.Findings {
		result.Tool = r.Scope.Tool
		result.IsUnconfirmed = r.Scope.WasStopped
		earlier := previous.Find(result.Input)
		if earlier != nil && earlier.Expected == result.Expected && earlier.Actual.Digest() == result.Actual.Digest() {
			unchanged[result] = earlier
			if earlier.Tool == result.Tool {
				result.keepApproved(earlier.Approved)
			}
		}
	}
	r.NumberGroups()
	for result, earlier := range unchanged {
		if keepsNumbers && slices.Equal(result.Groups, earlier.Groups) {
			result.ShownAs = earlier.ShownAs
		}
	}
}

// markShown computes the ID of a report with these findings, adds it to each of them, and returns it. Equal reports
// have the same ID.
func markShown(findings []*Result) string {
	hash := xxh3.New()
	for _, result := range findings {
		_, _ = fmt.Fprintf(hash, "%q %s %x %x %d", // A hash takes anything.
			result.Input, result.Verdict, result.Expected, result.Actual.Digest(), result.Groups)
	}
	id := fmt.Sprintf("%08x", uint32(hash.Sum64()))
	for _, result := range findings {
		if !slices.Contains(result.ShownAs, id) {
			result.ShownAs = append(result.ShownAs[max(0, len(result.ShownAs)+1-mostShownAs):], id)
		}
	}
	return id
}

// writeFindings replaces the list of results in their Store.
func (r *Results) writeFindings() error {
	first := header{
		Format:   format.Version,
		Scope:    r.Scope,
		ID:       r.ID,
		Causes:   r.Causes,
		Unlisted: r.Unlisted + len(r.Same),
	}
	return store.WriteLines(filepath.Join(r.Store.Dir, resultsFile), first, slices.Values(r.Findings))
}

// SaveProgress notes in the last results what has been accepted. revised is the suite as it is now.
func (r *Results) SaveProgress(revised *suite.Suite) error {
	if unowned := r.Find(suite.Unowned); unowned != nil && r.Store.IsFormat1 {
		for _, part := range unowned.Actual.Parts() {
			_ = suite.Store{Dir: r.Store.Dir}.Adopt(r.Store, part) // Accept verifies the parts that it needs.
		}
	}
	r.Scope.Suite = revised.Digest
	return r.writeFindings()
}
