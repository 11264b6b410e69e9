package golden

import (
	"context"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/verdict"
)

// Merge joins the results of all shards into the suite's last check. With anyBuild, the tool's files may differ.
func Merge(ctx context.Context, s *suite.Suite, dirs []string, anyBuild bool) (*verdict.Results, error) {
	if err := s.Dir.MakeLocal(); err != nil {
		return nil, err
	}
	if err := verdict.Supersede(s.Dir); err != nil {
		return nil, err
	}
	ForgetCommand(s.Dir)
	draft, err := verdict.LastCheckDir(s.Dir).NewDraft()
	if err != nil {
		return nil, err
	}
	defer draft.Discard()
	merged, err := verdict.Merge(ctx, s, dirs, anyBuild, suite.Store{Dir: draft.Path})
	if err != nil {
		return nil, err
	}
	past := readHistory(s.Dir)
	var entries []historyEntry
	for result := range merged.All() {
		entry := past.of(string(result.Input))
		entry.Seconds = float32(result.Seconds)
		entry.Failed = result.Verdict.Fails()
		entries = append(entries, entry)
	}
	past.saveWith(s.Dir, entries)
	return merged, merged.SaveAsLast(ctx, draft)
}
