package suite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

const (
	recordedDir  = "recorded"
	manifestFile = "manifest.jsonl"
	// localDir holds what belongs to one checkout.
	localDir = ".local"
)

// A Dir is the directory of a suite, which need not exist yet.
type Dir string

// Local returns a path in the part of the suite that git ignores.
func (d Dir) Local(name string) string { return filepath.Join(string(d), localDir, name) }

func (d Dir) manifest() string { return filepath.Join(string(d), recordedDir, manifestFile) }

func (d Dir) recorded() store.AtomicDir {
	return store.AtomicDir{Path: filepath.Join(string(d), recordedDir), WorkDir: d.Local("")}
}

// MakeLocal makes the directory that git ignores. It fails if that cannot be written to.
func (d Dir) MakeLocal() error {
	if err := os.MkdirAll(d.Local(""), 0o777); err != nil {
		return err
	}
	probe, err := os.MkdirTemp(d.Local(""), "probe-")
	if err != nil {
		return err
	}
	if err := os.Remove(probe); err != nil {
		return err
	}
	if exists(d.Local(".gitignore")) {
		return nil
	}
	return os.WriteFile(d.Local(".gitignore"), []byte("*\n"), 0o666)
}

// Lock waits for the suite's lock, which keeps two changes of a suite or its last results from undoing each other.
func (d Dir) Lock(ctx context.Context) (*store.Lock, error) {
	lock, err := store.WaitForLock(ctx, string(d))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, d.notASuite()
	}
	return lock, err
}

func (d Dir) notASuite() error {
	return fmt.Errorf("%s is not a suite: it has no %s/%s, which golden record writes", d, recordedDir, manifestFile)
}

// CheckRecordable refuses a directory in which recording would replace something, unless force allows that.
func (d Dir) CheckRecordable(force bool) (isNew bool, err error) {
	d.recorded().Recover()
	entries, err := os.ReadDir(string(d))
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil
	}
	if err != nil {
		return false, err
	}
	hasManifest := exists(d.manifest())
	switch {
	case exists(d.recorded().Path) && !hasManifest:
		return false, fmt.Errorf("%s is not part of a suite, and is in the way", d.recorded().Path)
	case force:
		return false, nil
	case hasManifest:
		return false, fmt.Errorf("%s is a suite already: --force replaces it, and check and accept update it", d)
	case slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return entry.Name() != localDir }):
		return false, fmt.Errorf("%s is not empty, and is not a suite: "+
			"choose another directory, or add the suite to it with --force", d)
	}
	return false, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Relative returns a path as the suite stores it. The suite's directory must exist.
func (d Dir) Relative(path string) (text.Exact, error) {
	dir, err := store.Resolve(string(d))
	if err != nil {
		return "", err
	}
	// The last element is not resolved. It may be a link beside the suite, whose target differs between checkouts.
	path = filepath.Clean(path)
	parent, err := store.Resolve(filepath.Dir(path))
	if err != nil {
		return "", err
	}
	path = filepath.Join(parent, filepath.Base(path))
	if relative, err := filepath.Rel(dir, path); err == nil { // It fails between the drives of Windows.
		path = relative
	}
	return text.Exact(filepath.ToSlash(path)), nil
}

// Absolute is the reverse of Relative.
func (d Dir) Absolute(stored text.Exact) (string, error) {
	path := filepath.FromSlash(string(stored))
	if filepath.IsAbs(path) {
		return path, nil
	}
	dir, err := store.Resolve(string(d))
	return filepath.Join(dir, path), err
}
