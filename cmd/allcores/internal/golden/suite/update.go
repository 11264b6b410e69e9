package suite

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// Update gives some inputs new outcomes, or with nil removes them, and replaces the suite on disk in one step. The
// parts that the suite does not have yet must be in found.
func (s *Suite) Update(ctx context.Context, updates map[text.Exact]*Outcome, found Store) error {
	old := maps.Clone(s.Outcomes)
	claims := claimsOf(updates)
	for name, outcome := range old {
		if _, isUpdated := updates[name]; !isUpdated {
			s.Outcomes[name] = claims.takeFrom(outcome)
		}
	}
	for name, outcome := range updates {
		s.Outcomes[name] = outcome
		if outcome == nil {
			delete(s.Outcomes, name)
		}
	}
	draft, err := s.NewDraft()
	if err != nil {
		return err
	}
	defer draft.Discard()
	if !s.HashOnly {
		if err := s.fill(ctx, Store(draft.Path), old, found); err != nil {
			return err
		}
	}
	return s.Save(draft)
}

func (s *Suite) fill(ctx context.Context, draft Store, old map[text.Exact]*Outcome, found Store) error {
	outcomes := slices.Collect(maps.Values(s.Outcomes))
	err := allcores.For(ctx, len(outcomes), func(_ context.Context, i int) error {
		for _, part := range outcomes[i].Parts() {
			if !old[outcomes[i].Input].Has(part) {
				if err := draft.Adopt(found, part); err != nil {
					return err
				}
				continue
			}
			// A stored file that was gone before stays gone, and its hash still serves.
			if err := draft.Adopt(s.Dir.Store(), part); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		return nil
	})
	return input.CauseOf(err)
}

// claims are the places that new outcomes take. A place has one owner, so an input that was renamed takes its output
// away from its old name, whose record may stay in the suite for now.
type claims struct{ files, dirs map[place]bool }

func claimsOf(updates map[text.Exact]*Outcome) claims {
	c := claims{files: map[place]bool{}, dirs: map[place]bool{}}
	for _, outcome := range updates {
		for _, part := range outcome.Parts() {
			c.files[part.place()] = true
			for _, dir := range part.place().parents() {
				c.dirs[dir] = true
			}
		}
	}
	return c
}

func (p place) parents() []place {
	var parents []place
	for dir := path.Dir(string(p.path)); dir != "." && dir != "/"; dir = path.Dir(dir) {
		parents = append(parents, place{p.area, text.Exact(dir)})
	}
	return parents
}

// collide is also true if a file would lie where a directory is needed, or the other way round.
func (c claims) collide(p place) bool {
	return c.files[p] || c.dirs[p] || slices.ContainsFunc(p.parents(), func(dir place) bool { return c.files[dir] })
}

// takeFrom returns an outcome without the parts whose places are claimed.
func (c claims) takeFrom(outcome *Outcome) *Outcome {
	rest := *outcome
	if c.collide(place{StdoutArea, outcome.Input}) {
		rest.Stdout = Blob{}
	}
	if c.collide(place{StderrArea, outcome.Input}) {
		rest.Stderr = Blob{}
	}
	rest.Files = slices.DeleteFunc(slices.Clone(rest.Files), func(file File) bool {
		return c.collide(place{outcome.filesArea(), file.Path})
	})
	return &rest
}
