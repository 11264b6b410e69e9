package suite

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
)

// A Store is a directory of parts, as plain files named after the input or the output. allcores never writes a stored
// file again, so two stores can share it.
type Store struct {
	Dir string
	// IsFormat1 says that the unowned files lie apart from the others.
	IsFormat1 bool
}

// Path returns where a part is stored.
func (s Store) Path(part Part) string {
	area := part.Area
	if area == UnownedArea && !s.IsFormat1 {
		area = FilesArea
	}
	return filepath.Join(s.Dir, string(area), escapePath(string(part.Path), storedName))
}

// Write stores a part whose bytes come from fill. It fails if the store has a file in that place.
func (s Store) Write(part Part, fill func(io.Writer) error) error { return create(s.Path(part), fill) }

func create(path string, fill func(io.Writer) error) error {
	var file *os.File
	err := withParent(path, func() error {
		var err error
		file, err = store.CreatePlain(path)
		return err
	})
	if err != nil {
		return explainClash(err)
	}
	defer file.Close()
	if err := fill(file); err != nil {
		return err
	}
	return file.Close()
}

func createWith(path string, content []byte) error {
	return create(path, func(to io.Writer) error {
		_, err := to.Write(content)
		return err
	})
}

// Adopt takes a part from another store.
func (s Store) Adopt(from Store, part Part) error {
	if part.Kind == Deleted {
		return nil
	}
	return share(from.Path(part), s.Path(part))
}

// share makes a hard link where the file system allows that, and otherwise a copy.
func share(source, target string) error {
	if err := withParent(target, func() error { return os.Link(source, target) }); err == nil {
		return nil
	}
	return explainClash(store.CopyFile(source, target))
}

// explainClash adds the likely cause if a new file's name is taken. errors.Is still finds fs.ErrExist in the result.
func explainClash(err error) error {
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%w (this file system may not tell apart two names that differ only in letter case)", err)
	}
	return err
}

// withParent makes a file's directory only if create finds it missing, which is rare.
func withParent(path string, create func() error) error {
	err := create()
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return create()
}

// walk visits the stored name of each file that an area has at a path, or below it.
func (s Store) walk(area Area, top string, visit func(stored string) error) error {
	if top != "." {
		top = escapePath(top, storedName)
	}
	full := filepath.Join(s.Dir, string(area), top)
	info, err := os.Lstat(full)
	if isAbsent(err) {
		return nil
	}
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return visit(top)
	}
	return input.WalkUnsorted(full, func(name string, entry fs.DirEntry) error {
		if entry.IsDir() {
			return nil
		}
		return visit(path.Join(top, name))
	})
}
