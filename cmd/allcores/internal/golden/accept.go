package golden

import (
	"context"
	"errors"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/verdict"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// Accepted is what Accept has done.
type Accepted struct {
	Results *verdict.Results
	Count   int
	// Refused has the chosen results that could not be accepted, and Crashes those that were not named.
	Refused, Crashes []*verdict.Result
}

// Accept makes some results of the last check the suite's record. With no input or group named, it takes all.
func Accept(ctx context.Context, dir suite.Dir, inputs []string, groups []int) (Accepted, error) {
	lock, err := dir.Lock()
	if err != nil {
		return Accepted{}, err
	}
	defer lock.Release()
	s, err := suite.Open(dir)
	if err != nil {
		return Accepted{}, err
	}
	results, err := verdict.LastCheck(s)
	if err != nil {
		return Accepted{}, err
	}
	if results.Scope.WasStopped {
		return Accepted{}, errors.New("the last check was stopped before it had confirmed its differences: run it again")
	}
	chosen, err := results.Select(inputs, groups)
	if err != nil {
		return Accepted{}, err
	}

	isNamed := map[string]bool{}
	for _, name := range inputs {
		isNamed[verdict.CleanName(name)] = true
	}
	accepted := Accepted{Results: results}
	updates := map[text.Exact]*suite.Outcome{}
	for _, result := range chosen {
		isIncomplete := result.Input == suite.Unowned && results.Scope.Partial && result.Verdict != verdict.Same
		switch {
		case !result.IsAcceptable() || isIncomplete:
			accepted.Refused = append(accepted.Refused, result)
		case result.IsNewCrash(s.Outcomes[result.Input]) && !isNamed[suite.NameOf(result.Input)]:
			accepted.Crashes = append(accepted.Crashes, result)
		case result.Verdict == verdict.Missing || result.Actual != nil:
			updates[result.Input] = result.Actual
		}
	}
	accepted.Count = len(updates)
	if accepted.Count == 0 {
		return accepted, nil
	}
	return accepted, s.Update(ctx, updates, results.Store)
}

// Merge joins the results of all shards into the suite's last check. With anyBuild, the tool's files may differ.
func Merge(ctx context.Context, s *suite.Suite, dirs []string, anyBuild bool) (*verdict.Results, error) {
	if err := s.Dir.MakeLocal(); err != nil {
		return nil, err
	}
	if err := DropLastCheck(s.Dir); err != nil {
		return nil, err
	}
	target := verdict.LastCheckDir(s.Dir)
	draft, err := target.NewDraft()
	if err != nil {
		return nil, err
	}
	defer draft.Discard()
	merged, err := verdict.Merge(ctx, s, dirs, anyBuild, suite.Store(draft.Path))
	if err != nil {
		return nil, err
	}
	past := readHistory(s.Dir)
	past.add(merged.All)
	past.save(s.Dir)
	return merged, merged.Save(draft, target.Path)
}
