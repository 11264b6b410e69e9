package sandbox

import (
	"context"
	"encoding/hex"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/mask"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
)

// A snapshot of the copy is taken before the first job. Comparing the copy with it finds all that jobs have made,
// changed or deleted.

// A snapshot is all files and directories of a sandbox, in order.
type snapshot []fileState

// A fileState is small, since there may be millions. Its fields are exported for the cache.
type fileState struct {
	Name string
	Mode fs.FileMode
	// Stamp is the hash of a store.Stamp, and Origin stands for the file in the source.
	Stamp, Origin uint64
	// Size and Hash describe the file's unmasked bytes. A symbolic link's bytes are its target.
	Size int64
	Hash suite.Hash
	// captured is the Stamp that the file had when it was captured as the output of a job, or else 0.
	captured uint64
}

// stampOfNothing is the captured stamp of a file that its job has deleted.
const stampOfNothing = 1

func (s snapshot) position(name string) (int, bool) {
	return sort.Find(len(s), func(i int) int { return strings.Compare(name, s[i].Name) })
}

func (s snapshot) find(name string) *fileState {
	if at, found := s.position(name); found {
		return &s[at]
	}
	return nil
}

// findFile is find without the directories.
func (s snapshot) findFile(name string) *fileState {
	if state := s.find(name); state != nil && !state.Mode.IsDir() {
		return state
	}
	return nil
}

// stampOf leaves out a directory's times, which change with each output in it.
func stampOf(info fs.FileInfo) uint64 {
	if info.IsDir() {
		return store.Stamp{Mode: info.Mode()}.Hash()
	}
	return store.StampOf(info).Hash()
}

// sourceOf returns the hash that an input had before any job, through any links.
func (s *Sandbox) sourceOf(name string) suite.Hash {
	if hash, isLink := s.LinkedInputs[name]; isLink {
		return hash
	}
	if state := s.Files.find(name); state != nil {
		return state.Hash
	}
	return suite.Hash{} // It was unpacked through a link to a directory, and has another name there.
}

// SizeOf returns an input's size in bytes.
func (s *Sandbox) SizeOf(name string) int64 {
	if state := s.Files.find(name); state != nil {
		return state.Size
	}
	return 0
}

// TreeHash identifies all the files that jobs can read.
func (s *Sandbox) TreeHash() suite.Hash {
	hash := xxh3.New()
	var entry []byte
	for _, state := range s.Files {
		if !state.Mode.IsDir() {
			entry = append(append(entry[:0], state.Name...), 0)
			_, _ = hash.Write(hex.AppendEncode(entry, state.Hash[:])) // A hash takes anything.
		}
	}
	return hash.Sum128().Bytes()
}

// listCopy returns the names of all files and directories in the copy. Before the first snapshot, which keeps these
// names, it reuses the strings of Inputs to save memory.
func (s *Sandbox) listCopy() ([]string, error) {
	names := make([]string, 0, max(len(s.Files), len(s.Inputs)))
	err := input.WalkUnsorted(s.dir, func(name string, _ fs.DirEntry) error {
		if s.Files == nil {
			if at, isInput := slices.BinarySearch(s.Inputs, name); isInput {
				name = s.Inputs[at]
			}
		}
		names = append(names, name)
		return nil
	})
	return names, err
}

// takeSnapshot removes stale outputs, also of inputs that will not run, and hashes the files that it does not know.
func (s *Sandbox) takeSnapshot(ctx context.Context, owners *suite.Owners) error {
	names, err := s.listCopy()
	if err != nil {
		return err
	}
	slices.Sort(names)
	files := make(snapshot, 0, len(names))
	for _, name := range names {
		if owner, _ := owners.Find(name); owner == "" || owner == name {
			files = append(files, fileState{Name: name})
		} else if err := s.remove(name); err != nil {
			return err
		}
	}
	err = allcores.For(ctx, len(files), func(_ context.Context, i int) error { return s.describe(&files[i]) })
	if err != nil {
		return input.CauseOf(err)
	}
	s.Files = files
	return s.hashLinkedInputs()
}

func (s *Sandbox) describe(state *fileState) error {
	full := filepath.Join(s.dir, state.Name) // No job is running, so this path is what the listing has shown.
	info, err := os.Lstat(full)
	if err != nil {
		return err
	}
	state.Mode = info.Mode()
	state.Stamp = stampOf(info)
	var blob suite.Blob
	switch old := s.Files.find(state.Name); {
	case info.IsDir():
	case old != nil && old.Stamp == state.Stamp:
		blob = suite.Blob{Size: old.Size, Hash: old.Hash}
	case info.Mode().IsRegular():
		blob, err = suite.HashFile(full)
	default:
		blob, err = mask.Masker{}.Digest(s.content(state.Name, state.Mode))
	}
	state.Size = blob.Size
	state.Hash = blob.Hash
	return err
}

func (s *Sandbox) hashLinkedInputs() error {
	s.LinkedInputs = map[string]suite.Hash{}
	for _, state := range s.Files {
		if kindOf(state.Mode) != suite.Link {
			continue
		}
		if _, isInput := slices.BinarySearch(s.Inputs, state.Name); isInput {
			target, err := mask.Masker{}.Digest(s.content(state.Name, 0))
			if err != nil {
				return err
			}
			s.LinkedInputs[state.Name] = target.Hash
		}
	}
	return nil
}

// A difference is a file or directory that is not as the snapshot says. before is nil for a new one.
type difference struct {
	name   string
	before *fileState
	isGone bool
	now    store.Stamp
}

// isCaptured reports whether the difference has already been captured as a job's output.
func (d difference) isCaptured() bool {
	return d.before != nil && (d.before.captured == d.now.Hash() || d.isGone && d.before.captured == stampOfNothing)
}

// compare returns the differences, in order. No job may be running.
func (s *Sandbox) compare(ctx context.Context) ([]difference, error) {
	names, err := s.listCopy()
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	var differences []difference
	isSeen := make([]bool, len(s.Files))
	err = allcores.For(ctx, len(names), func(_ context.Context, i int) error {
		info, err := os.Lstat(s.dir + string(filepath.Separator) + names[i])
		if err != nil {
			return err
		}
		d := difference{name: names[i], now: store.StampOf(info)}
		if at, isKnown := s.Files.position(d.name); isKnown {
			isSeen[at] = true
			d.before = &s.Files[at]
		}
		if d.before == nil || d.before.Stamp != stampOf(info) {
			mu.Lock()
			defer mu.Unlock()
			differences = append(differences, d)
		}
		return nil
	})
	if err != nil {
		return nil, input.CauseOf(err)
	}
	for i := range s.Files {
		if !isSeen[i] {
			differences = append(differences, difference{name: s.Files[i].Name, before: &s.Files[i], isGone: true})
		}
	}
	slices.SortFunc(differences, func(a, b difference) int { return strings.Compare(a.name, b.name) })
	s.isPristine = len(differences) == 0
	return differences, nil
}
