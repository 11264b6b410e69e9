package sandbox

// A snapshot of the copy is taken before the first job. Comparing the copy with it after the last job finds the files
// that jobs have made, changed or deleted, and that no --output names.

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// A snapshot is all files of a sandbox, in order.
type snapshot []fileState

type fileState struct {
	name  string
	stamp store.Stamp
	// blob is without masks. For a symbolic link it is that of the link, and target is the hash of what that leads to.
	blob   suite.Blob
	target *suite.Hash
}

func (s snapshot) find(name string) *fileState {
	at, found := slices.BinarySearchFunc(s, name, func(state fileState, name string) int {
		return strings.Compare(state.name, name)
	})
	if !found {
		return nil
	}
	return &s[at]
}

// source returns the hash that an input had before any job, through any links.
func (s snapshot) source(name string) suite.Hash {
	state := s.find(name)
	switch {
	case state == nil: // It was unpacked through a link to a directory, and has another name there.
		return suite.Hash{}
	case state.target != nil:
		return *state.target
	default:
		return state.blob.Hash
	}
}

// SizeOf returns the bytes of an input.
func (s *Sandbox) SizeOf(name string) int64 {
	if state := s.before.find(name); state != nil {
		return state.blob.Size
	}
	return 0
}

// TreeHash identifies all the files that jobs can read.
func (s *Sandbox) TreeHash() suite.Hash {
	hash := xxh3.New()
	for _, state := range s.before {
		_, _ = fmt.Fprintf(hash, "%s\x00%x", state.name, state.blob.Hash) // A hash takes anything.
	}
	return hash.Sum128().Bytes()
}

func kindOf(mode fs.FileMode) suite.Kind {
	switch {
	case mode&fs.ModeSymlink != 0:
		return suite.Link
	case !mode.IsRegular():
		return suite.Special
	case mode&0o100 != 0:
		return suite.Executable
	default:
		return suite.Plain
	}
}

func (s *Sandbox) content(name string, mode fs.FileMode) content {
	return func() (io.ReadCloser, error) {
		switch kindOf(mode) {
		case suite.Link:
			target, err := s.root.Readlink(name)
			return io.NopCloser(strings.NewReader(target)), err
		case suite.Special: // Opening a pipe would hang.
			return io.NopCloser(strings.NewReader("")), nil
		default:
			return s.root.Open(name)
		}
	}
}

// walk visits all below a directory of the copy, except directories.
func (s *Sandbox) walk(dir string, visit func(name string, info fs.FileInfo) error) error {
	return input.Walk(filepath.Join(s.dir, dir), func(name string, entry fs.DirEntry) error {
		if entry.IsDir() {
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		return visit(path.Join(dir, name), info)
	})
}

// list returns a snapshot without hashes.
func (s *Sandbox) list() (snapshot, error) {
	var states snapshot
	err := s.walk(".", func(name string, info fs.FileInfo) error {
		states = append(states, fileState{name: name, stamp: store.StampOf(info)})
		return nil
	})
	slices.SortFunc(states, func(a, b fileState) int { return strings.Compare(a.name, b.name) })
	return states, err
}

func (s *Sandbox) hash(state *fileState) error {
	var unmasked masker
	var err error
	state.blob, err = unmasked.digest(s.content(state.name, state.stamp.Mode))
	if err != nil || kindOf(state.stamp.Mode) != suite.Link {
		return err
	}
	if _, isInput := slices.BinarySearch(s.Inputs, state.name); isInput {
		target, err := unmasked.digest(s.content(state.name, 0))
		state.target = &target.Hash
		return err
	}
	return nil
}

// takeSnapshot removes stale outputs, also of inputs that will not run, and hashes the rest.
func (s *Sandbox) takeSnapshot(ctx context.Context) error {
	states, err := s.list()
	if err != nil {
		return err
	}
	s.before = states[:0]
	for _, state := range states {
		owner, _ := s.owners.find(state.name)
		if owner == "" || owner == state.name {
			s.before = append(s.before, state)
		} else if err := s.root.Remove(state.name); err != nil {
			return err
		}
	}
	err = allcores.For(ctx, len(s.before), func(_ context.Context, i int) error { return s.hash(&s.before[i]) })
	return input.CauseOf(err)
}

// Unowned returns what jobs have done to files that are nobody's output.
func (s *Sandbox) Unowned(ctx context.Context, keep Keep) (*suite.Outcome, error) {
	now, err := s.list()
	if err != nil {
		return nil, err
	}
	outcome := &suite.Outcome{Input: suite.Unowned}
	for _, old := range s.before {
		if now.find(old.name) == nil && !s.owners.editsItself(old.name) {
			outcome.Files = append(outcome.Files, suite.File{Path: text.Exact(old.name), Kind: suite.Deleted})
		}
	}
	touched := slices.DeleteFunc(now, func(state fileState) bool {
		old := s.before.find(state.name)
		return old != nil && old.stamp == state.stamp || s.owners.editsItself(state.name)
	})
	c := s.newCapture(keep, suite.Unowned)
	files, err := allcores.Map(ctx, touched, func(_ context.Context, state fileState) (*suite.File, error) {
		wasWritten, err := s.wasWritten(state)
		if err != nil || !wasWritten {
			return nil, err
		}
		file, err := c.file(suite.UnownedArea, state.name, state.stamp.Mode)
		return &file, err
	})
	if err != nil {
		return nil, input.CauseOf(err)
	}
	for _, file := range files {
		if file != nil {
			outcome.Files = append(outcome.Files, *file)
		}
	}
	slices.SortFunc(outcome.Files, suite.ByPath)
	return outcome, s.checkNotMade(outcome.Files)
}

// wasWritten is false for a file of which only the attributes have changed, as by a hard link to it. A file that was
// written counts even with its old bytes, or a stale one could stand in for it.
func (s *Sandbox) wasWritten(now fileState) (bool, error) {
	old := s.before.find(now.name)
	if old == nil || kindOf(old.stamp.Mode) != kindOf(now.stamp.Mode) || old.stamp.Modified != now.stamp.Modified {
		return true, nil
	}
	if err := s.hash(&now); err != nil {
		return false, err
	}
	return now.blob != old.blob, nil
}
