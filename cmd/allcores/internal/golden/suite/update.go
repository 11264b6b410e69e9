package suite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// An Update gives an input a new outcome, or with a nil New removes it. Old is what the suite has now.
type Update struct {
	Input    text.Exact
	Old, New *Outcome
}

// A Revision is a change of a suite.
type Revision struct {
	Settings Settings
	Updates  []Update
	// Found has the parts of the new outcomes that the old ones lack.
	Found Store
	// Gone has inputs that are no longer there. A renamed input may take a file from one of those.
	Gone map[text.Exact]bool
}

// Revise replaces the suite on disk in one step, with one of format 2. The caller must hold the lock, and open the
// suite anew afterwards.
func (s *Suite) Revise(ctx context.Context, revision Revision) error {
	isUpdated := map[text.Exact]bool{}
	for _, update := range revision.Updates {
		isUpdated[update.Input] = true
	}
	names, err := s.Names()
	if err != nil {
		return err
	}
	others := slices.DeleteFunc(names, func(name string) bool { return isUpdated[text.Exact(name)] })
	owners, err := s.Owners(ctx, others)
	if err != nil {
		return err
	}
	if err := checkOneOwner(revision, owners); err != nil {
		return err
	}

	draft, err := NewDraft(s.Dir, revision.Settings)
	if err != nil {
		return err
	}
	defer draft.Discard()
	if s.listed != nil {
		err = s.migrateInto(ctx, draft, func(name text.Exact) bool { return !isUpdated[name] })
	} else {
		err = s.shareAll(ctx, draft.Store, s.replacedBy(revision.Updates, owners))
	}
	if err != nil {
		return err
	}
	err = allcores.For(ctx, len(revision.Updates), func(_ context.Context, i int) error {
		return s.apply(draft, revision.Updates[i], revision.Found)
	})
	if err != nil {
		return input.CauseOf(err)
	}
	return draft.Commit()
}

// checkOneOwner refuses to give an input a file that another one has.
func checkOneOwner(revision Revision, others *Owners) error {
	takenBy := map[text.Exact]text.Exact{}
	for _, update := range revision.Updates {
		for _, part := range update.New.Parts() {
			if part.IsStream() {
				continue
			}
			owner, _ := others.Find(string(part.Path))
			if earlier, isTaken := takenBy[part.Path]; isTaken {
				owner = NameOf(earlier)
			}
			if owner != "" && !revision.Gone[text.Exact(owner)] && !update.Old.Has(part) {
				return fmt.Errorf("%s now writes %s, which the suite has as an output of %s: check and accept both",
					NameOf(update.Input), part.Path, owner)
			}
			takenBy[part.Path] = update.Input
		}
	}
	return nil
}

// replacedBy returns the stored files that do not go into the new version as they are.
func (s *Suite) replacedBy(updates []Update, others *Owners) map[string]bool {
	replaced := map[string]bool{filepath.Join(s.Store.Dir, manifestFile): true}
	for name := range ownFiles {
		replaced[filepath.Join(s.Store.Dir, name)] = true
	}
	for _, update := range updates {
		replaced[s.Store.statusPath(update.Input)] = true
		replaced[s.Store.Path(Part{StdoutArea, File{Path: update.Input}})] = true
		replaced[s.Store.Path(Part{StderrArea, File{Path: update.Input}})] = true
		old := &Outcome{Input: update.Input}
		if update.Old != nil {
			old.Files = update.Old.Files
		} else {
			_ = s.addDeclared(old) // Its status may have been deleted by hand. shareAll reports what cannot be read.
		}
		for _, part := range old.Parts() {
			if owner, _ := others.Find(string(part.Path)); owner == "" {
				replaced[s.Store.Path(part)] = true
			}
		}
	}
	return replaced
}

// shareAll links or copies the suite's files into a store, except those in leaveOut. It includes files that are no
// part of any outcome, because they may be someone's unfinished work.
func (s *Suite) shareAll(ctx context.Context, into Store, leaveOut map[string]bool) error {
	var names []string
	err := s.Store.walk("", ".", func(name string) error {
		if !leaveOut[filepath.Join(s.Store.Dir, name)] {
			names = append(names, name)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return input.CauseOf(allcores.For(ctx, len(names), func(_ context.Context, i int) error {
		return share(filepath.Join(s.Store.Dir, names[i]), filepath.Join(into.Dir, names[i]))
	}))
}

// apply writes one new outcome into a draft that has all the others.
func (s *Suite) apply(draft *Draft, update Update, found Store) error {
	if update.New == nil {
		return nil
	}
	storeOf := func(part Part) Store {
		if update.Old.Has(part) {
			return s.Store
		}
		return found
	}
	for _, part := range update.New.Parts() {
		if s.HashOnly || part.Kind == Deleted {
			continue
		}
		// What goes into the suite is from then on the expectation, so it must be what the user was shown.
		source := storeOf(part).Path(part)
		if blob, err := HashFile(source); err != nil || blob != part.Blob {
			return fmt.Errorf("%s is missing, or was changed after the check: run golden check again", source)
		}
		if !part.IsStream() {
			_ = os.Remove(draft.Store.Path(part)) // An input that is gone may have had a file there.
		}
	}
	err := draft.Add(update.New, storeOf)
	if errors.Is(err, fs.ErrExist) || errors.Is(err, syscall.ENOTDIR) {
		return fmt.Errorf("%s needs a path that is a file in one result and a directory in another: "+
			"accept both together", NameOf(update.Input))
	}
	return err
}
