package golden

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
	"github.com/allcores/allcores/internal/sched"
)

// Accept makes results of the last check the suite's record. It reports whether it could take all that were chosen.
func Accept(ctx context.Context, con *ui.Console, dir string, inputs []string, groups []int) (all bool, err error) {
	unlock, lockErr := lock(dir)
	defer unlock()
	suite, err := Open(dir)
	if err != nil || lockErr != nil {
		return false, cmp.Or(err, lockErr)
	}
	results, err := suite.LastCheck()
	if err != nil {
		return false, err
	}
	chosen, err := results.Select(inputs, groups)
	if err != nil {
		return false, err
	}
	old := maps.Clone(suite.outcomes)
	newOwners := map[part]text.Exact{}
	accepted, refused := 0, []string(nil)
	for _, result := range chosen {
		switch {
		case result.Verdict == Flaky || result.Verdict == Timeout:
			refused = append(refused, fmt.Sprintf("%s: %s: %s", result.name(), result.Verdict, result.Detail))
		case result.Input == "" && results.Partial && result.Verdict != Same:
			refused = append(refused, Unowned+": only a check of all inputs together shows these files whole")
		case result.Verdict == Missing:
			delete(suite.outcomes, result.Input)
			accepted++
		case result.Actual != nil:
			suite.outcomes[result.Input] = result.Actual
			for _, file := range result.Actual.Files {
				newOwners[part{result.Actual.filesArea(), File{Path: file.Path}}] = result.Input
			}
			accepted++
		}
	}
	// A path has one owner, so an input that was renamed takes its output away from the old name.
	for name, outcome := range suite.outcomes {
		kept := *outcome
		kept.Files = slices.DeleteFunc(slices.Clone(kept.Files), func(file File) bool {
			owner, claimed := newOwners[part{outcome.filesArea(), File{Path: file.Path}}]
			return claimed && owner != name
		})
		suite.outcomes[name] = &kept
	}
	if accepted > 0 {
		if err := suite.rewrite(ctx, old, results.store); err != nil {
			return false, err
		}
	}
	if con.Notef("accepted %s", text.Count(accepted, "result")); refused != nil {
		con.Notef("these cannot be accepted:\n  %s", strings.Join(firstFew(refused, mostListed), "\n  "))
	}
	return refused == nil, nil
}

// rewrite replaces the suite on disk, taking the parts that it did not have from a check's store.
func (s *Suite) rewrite(ctx context.Context, old map[text.Exact]*Outcome, found store) error {
	shelf := s.shelf()
	defer shelf.discard()
	staged, err := shelf.stage()
	if err != nil {
		return err
	}
	outcomes := slices.Collect(maps.Values(s.outcomes))
	if err := allcores.For(ctx, len(outcomes), func(_ context.Context, i int) (err error) {
		for _, p := range outcomes[i].parts() {
			if s.HashOnly || err != nil {
				break
			}
			if !old[outcomes[i].Input].has(p) {
				err = staged.adopt(found, p)
			} else if err = staged.adopt(s.store(), p); errors.Is(err, fs.ErrNotExist) {
				err = nil // it was gone before, and its hash still serves
			}
		}
		return err
	}); err != nil {
		return sched.WithoutIndex(err)
	}
	return s.save(shelf, staged)
}
