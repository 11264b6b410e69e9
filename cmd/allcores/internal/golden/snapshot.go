package golden

import (
	"cmp"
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
	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/scratch"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/internal/sched"
)

// A fileState is a file of a sandbox at some time.
type fileState struct {
	name  string
	stamp scratch.Stamp
	blob  Blob // without masks
}

func kindOf(mode fs.FileMode) Kind {
	switch {
	case mode&fs.ModeSymlink != 0:
		return Link
	case !mode.IsRegular():
		return "special"
	case mode&0o100 != 0:
		return Executable
	}
	return ""
}

func (b *sandbox) content(name string, mode fs.FileMode) content {
	return func(use func(io.Reader) error) error {
		if mode&fs.ModeSymlink != 0 {
			target, err := b.root.Readlink(name)
			if err != nil {
				return err
			}
			return use(strings.NewReader(target))
		}
		if !mode.IsRegular() { // opening a pipe would hang
			return use(strings.NewReader(""))
		}
		file, err := b.root.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		return use(file)
	}
}

// walk visits all but directories.
func (b *sandbox) walk(dir string, visit func(name string, info fs.FileInfo) error) error {
	return input.Walk(filepath.Join(b.command.Dir, dir), func(name string, entry fs.DirEntry) error {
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

func (b *sandbox) list() (states []fileState, err error) {
	err = b.walk(".", func(name string, info fs.FileInfo) error {
		states = append(states, fileState{name: name, stamp: scratch.StampOf(info)})
		return nil
	})
	slices.SortFunc(states, func(a, b fileState) int { return strings.Compare(a.name, b.name) })
	return states, err
}

func find(states []fileState, name string) *fileState {
	if at, found := slices.BinarySearchFunc(states, name, func(s fileState, name string) int { return strings.Compare(s.name, name) }); found {
		return &states[at]
	}
	return nil
}

func (b *sandbox) hash(s *fileState) (err error) {
	s.blob, err = new(masker).digest(b.content(s.name, s.stamp.Mode))
	return err
}

// takeSnapshot removes stale outputs, also of inputs that will not run, and hashes the rest.
func (b *sandbox) takeSnapshot(ctx context.Context) error {
	states, err := b.list()
	for _, s := range states {
		if owner, _ := b.owners.owner(s.name); owner == "" || owner == s.name {
			b.before = append(b.before, s)
		} else if err == nil {
			err = b.root.Remove(s.name)
		}
	}
	if err != nil {
		return err
	}
	return sched.WithoutIndex(allcores.For(ctx, len(b.before), func(_ context.Context, i int) error { return b.hash(&b.before[i]) }))
}

// source returns the hash of an input, through any links.
func (b *sandbox) source(name string) (Hash, error) {
	if s := find(b.before, name); s != nil && s.stamp.Mode.IsRegular() {
		return s.blob.Hash, nil
	}
	blob, err := new(masker).digest(b.content(name, 0))
	return blob.Hash, err
}

// treeHash identifies all the files that jobs can read.
func (b *sandbox) treeHash() Hash {
	hash := xxh3.New()
	for _, s := range b.before {
		_, _ = fmt.Fprintf(hash, "%s\x00%x", s.name, s.blob.Hash) // a hash takes anything
	}
	return hash.Sum128().Bytes()
}

// unowned returns what jobs have done to files that are nobody's output.
func (b *sandbox) unowned(ctx context.Context, keep keeper) (*Outcome, error) {
	now, err := b.list()
	if err != nil {
		return nil, err
	}
	editsItself := func(name string) bool { return b.owners.byPath[name] == name }
	o := new(Outcome)
	for _, s := range b.before {
		if find(now, s.name) == nil && !editsItself(s.name) {
			o.Files = append(o.Files, File{Path: text.Exact(s.name), Kind: Deleted})
		}
	}
	touched := slices.DeleteFunc(now, func(s fileState) bool {
		old := find(b.before, s.name)
		return old != nil && old.stamp == s.stamp || editsItself(s.name)
	})
	files, err := allcores.Map(ctx, touched, func(_ context.Context, s fileState) (File, error) {
		// A file that was written counts even with its old bytes, or a stale one could stand in for it.
		if old := find(b.before, s.name); old != nil && kindOf(old.stamp.Mode) == kindOf(s.stamp.Mode) && old.stamp.Modified == s.stamp.Modified {
			if err := b.hash(&s); err != nil || s.blob == old.blob {
				return File{}, err
			}
		}
		return b.captureFile(unownedArea, s.name, s.stamp.Mode, keep)
	})
	o.Files = append(o.Files, slices.DeleteFunc(files, func(f File) bool { return f.Path == "" })...)
	slices.SortFunc(o.Files, byPath)
	return o, cmp.Or(sched.WithoutIndex(err), b.checkNotMade(o.Files))
}
