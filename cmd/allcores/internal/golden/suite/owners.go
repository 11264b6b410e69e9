package suite

import (
	"context"
	"path"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// Owners says which input each file belongs to. It holds hashes in place of paths, since there may be millions.
type Owners struct {
	inputs []string
	byPath map[uint64]int32
}

// NewOwners returns a table in which no path belongs to any of some inputs yet.
func NewOwners(inputs []string) *Owners {
	return &Owners{inputs: inputs, byPath: make(map[uint64]int32, len(inputs))}
}

// Give assigns a path, and all below it, to the input at a position. It returns the earlier owner, or "".
func (o *Owners) Give(path string, position int) string {
	key := xxh3.HashString(path)
	earlier, isTaken := o.byPath[key]
	o.byPath[key] = int32(position)
	if !isTaken {
		return ""
	}
	return o.inputs[earlier]
}

// Find returns the input that owns a file, and the path that it was given: the file, or a directory above it. Both
// are "" if the file has no owner.
func (o *Owners) Find(file string) (input, by string) {
	for by = file; by != "." && by != "/" && len(o.byPath) > 0; by = path.Dir(by) {
		if position, isTaken := o.byPath[xxh3.HashString(by)]; isTaken {
			return o.inputs[position], by
		}
	}
	return "", ""
}

// Owners reads which files some inputs have, by their status or by --output.
func (s *Suite) Owners(ctx context.Context, inputs []string) (*Owners, error) {
	owners := NewOwners(inputs)
	var mu sync.Mutex
	err := allcores.For(ctx, len(inputs), func(_ context.Context, i int) error {
		paths, err := s.pathsOf(text.Exact(inputs[i]))
		mu.Lock()
		defer mu.Unlock()
		for _, path := range paths {
			owners.Give(path, i)
		}
		return err
	})
	return owners, input.CauseOf(err)
}

// pathsOf returns the files and directories that belong to an input.
func (s *Suite) pathsOf(name text.Exact) ([]string, error) {
	var paths []string
	if name != Unowned {
		paths = s.outputs.Of(string(name))
	}
	outcome := s.listed[name]
	if s.listed == nil {
		var err error
		outcome, err = s.readStatus(name)
		if err != nil {
			return nil, err
		}
	}
	if outcome != nil {
		for _, file := range outcome.Files {
			paths = append(paths, string(file.Path))
		}
	}
	return paths, nil
}

// Orphans returns the stored files that are neither listed as unowned nor belong to any of some inputs, which must be
// in order. They count as expected, or a file could lie in the suite with no check ever looking at it.
func (s *Suite) Orphans(ctx context.Context, inputs []string) ([]File, error) {
	if s.listed != nil {
		return nil, nil
	}
	unowned, err := s.pathsOf(Unowned)
	if err != nil {
		return nil, err
	}
	// Most files are named by --output. The status files are read only once a file turns up that is not.
	owners := NewOwners(inputs)
	for i, name := range inputs {
		for _, output := range s.outputs.Of(name) {
			owners.Give(output, i)
		}
	}
	hasRead := false
	var orphans []File
	err = s.Store.walk(FilesArea, ".", func(stored string) error {
		path, isWhole := unescapePath(stored)
		if _, isUnowned := slices.BinarySearch(unowned, path); !isWhole || isUnowned {
			return nil
		}
		owner, _ := owners.Find(path)
		if owner == "" && !hasRead {
			hasRead = true
			var err error
			owners, err = s.Owners(ctx, inputs)
			if err != nil {
				return err
			}
			owner, _ = owners.Find(path)
		}
		if owner == "" {
			orphans = append(orphans, File{Path: text.Exact(path)})
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(orphans, ByPath)
	return s.withBlobs(orphans)
}
