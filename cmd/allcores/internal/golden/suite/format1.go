package suite

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// In format 1, the manifest had a line for each outcome, with the hash of each part. Such a suite is read as it is,
// and becomes one of format 2 when it is first changed.

// A format1Line is an input's outcome, or one unowned file.
type format1Line struct {
	Unowned *File `json:"unowned,omitempty"`
	Outcome
}

func (s *Suite) readFormat1(lines []format1Line) error {
	unowned := new(Outcome)
	s.listed = map[text.Exact]*Outcome{Unowned: unowned}
	for i := range lines {
		line := &lines[i]
		switch {
		case line.Unowned != nil:
			unowned.Files = append(unowned.Files, *line.Unowned)
		case line.Input == Unowned && line.Flaky:
			unowned.Flaky = true
		case s.listed[line.Input] != nil || line.Status == Status{}:
			return fmt.Errorf("%s is damaged: entry %d repeats an input, or lacks its input or status",
				s.Dir.manifest(), i+2)
		default:
			s.listed[line.Input] = &line.Outcome
		}
	}
	slices.SortFunc(unowned.Files, ByPath)
	return nil
}

// loadFormat1 verifies the stored files. Where one disagrees with the manifest, there is no telling which of the two is
// meant. The outcome then describes the file, which is what a diff shows, and is marked as damaged.
func (s *Suite) loadFormat1(name text.Exact) (*Outcome, error) {
	listed := s.listed[name]
	if listed == nil || s.HashOnly {
		return listed, nil
	}
	outcome := &Outcome{Input: name, Source: listed.Source, Status: listed.Status, Flaky: listed.Flaky}
	for _, part := range listed.Parts() {
		if part.Kind == Deleted {
			outcome.Add(part)
			continue
		}
		blob, isStored, err := s.blobOf(part)
		if err != nil {
			return nil, err
		}
		if blob != part.Blob || !isStored {
			outcome.Damage = &Damage{Kind: NotAsListed, Path: s.Store.Path(part)}
		}
		if isStored {
			part.Blob = blob
			outcome.Add(part)
		}
	}
	return outcome, nil
}

// Format1Digest is the Digest by which results of format 1 know an outcome.
func (o *Outcome) Format1Digest() Hash {
	if o == nil || o.Input == Unowned && len(o.Files) == 0 {
		return Hash{}
	}
	encoded, _ := json.Marshal(o) // It has nothing that could fail.
	return xxh3.Hash128(encoded).Bytes()
}

// migrateInto writes the outcomes that keep chooses into a draft of format 2.
func (s *Suite) migrateInto(ctx context.Context, draft *Draft, keep func(text.Exact) bool) error {
	names := slices.Sorted(maps.Keys(s.listed))
	return input.CauseOf(allcores.For(ctx, len(names), func(_ context.Context, i int) error {
		if !keep(names[i]) {
			return nil
		}
		outcome, err := s.Load(names[i])
		if err != nil {
			return err
		}
		if outcome.Damage != nil {
			return fmt.Errorf("the suite cannot move to format 2, since %s is missing or does not have the hash "+
				"that the manifest gives: restore that file, or check and accept %s too",
				outcome.Damage.Path, NameOf(outcome.Input))
		}
		return draft.Add(outcome, func(Part) Store { return s.Store })
	}))
}
