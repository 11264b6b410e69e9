package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
)

// copyName is the name of the copy's directory inside the sandbox's home.
const copyName = "in"

// unpack adds the files that the copy lacks, and takes the snapshot. The files that are already there must match the
// previous snapshot.
func (s *Sandbox) unpack(ctx context.Context, tree *input.Tree) error {
	to := input.Unpacking{Dir: s.dir, Confine: true, Time: fixedTime, KeepExisting: s.Files != nil}
	listing, err := tree.Unpack(ctx, to)
	if err != nil {
		return err
	}
	chosen := listing.Where(s.Settings.Filter().Chooses)
	if len(chosen.Files) == 0 {
		return fmt.Errorf("no input matches: %s has %d files, and none is chosen", tree.Name, len(listing.Files))
	}
	s.Inputs, err = s.withoutStdins(chosen.Files)
	if err != nil {
		return err
	}
	s.BrokenLinks = chosen.BrokenLinks
	s.ReachesOutside = listing.ReachesOutside
	if !s.KeepsCopy {
		tree.Close() // Its memory is free for the snapshot.
	}
	owners, err := assignOutputs(s.outputs, s.Inputs)
	if err != nil {
		return err
	}
	if err := s.takeSnapshot(ctx, owners); err != nil {
		return err
	}
	s.isPristine = true
	if s.KeepsCopy {
		s.noteOrigins(tree)
	}
	return nil
}

// restore returns the copy to its state before the first job. It reads the source only if jobs have changed or deleted
// files that came from it.
func (s *Sandbox) restore(ctx context.Context) error {
	isWhole, err := s.undo(ctx)
	if isWhole || err != nil {
		return err
	}
	before := s.TreeHash()
	tree, err := s.openTree()
	if err != nil {
		return err
	}
	defer tree.Close()
	if err := s.update(ctx, tree); err != nil {
		return err
	}
	if s.TreeHash() != before {
		return errors.New("the inputs changed while the jobs ran")
	}
	return nil
}

// update makes a copy that undo has cleaned equal to a tree.
func (s *Sandbox) update(ctx context.Context, tree *input.Tree) error {
	s.Version = 0
	var err error
	if s.ReachesOutside {
		err = s.empty()
	} else if s.KeepsCopy {
		err = s.removeOutdated(tree)
	}
	if err != nil {
		return err
	}
	return s.unpack(ctx, tree)
}

func (s *Sandbox) empty() error {
	s.closeCopy()
	s.Contents = Contents{}
	if err := store.RemoveAll(s.dir); err != nil {
		return err
	}
	return s.openCopy()
}

// undo removes every file that differs from the snapshot. It reports whether the copy is still complete.
func (s *Sandbox) undo(ctx context.Context) (isWhole bool, err error) {
	if s.isPristine {
		return true, nil
	}
	differences, err := s.compare(ctx)
	if err != nil {
		return false, err
	}
	isWhole = true
	for _, d := range differences {
		switch {
		case d.isGone:
			isWhole = false
		case d.before != nil && d.before.Mode.IsDir() && d.now.Mode.IsDir():
			err = s.root.Chmod(d.name, d.before.Mode)
		default:
			isWhole = isWhole && d.before == nil
			err = s.remove(d.name)
		}
		if err != nil {
			return false, err
		}
	}
	for i := range s.Files {
		s.Files[i].captured = 0
	}
	s.isPristine = isWhole
	return isWhole, nil
}

func (s *Sandbox) remove(name string) error { return store.RemoveIn(s.root, name) }

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
