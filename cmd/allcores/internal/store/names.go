package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// DistinctNames finds two names that a directory's file system takes for one. Those of macOS and Windows usually
// ignore letter case, and those of macOS also how an accent is encoded.
type DistinctNames struct {
	dir      string
	byFolded map[string]string
}

// NewDistinctNames returns an empty set, for files below a directory that can be written.
func NewDistinctNames(dir string) *DistinctNames {
	return &DistinctNames{dir: dir, byFolded: map[string]string{}}
}

// Add takes a relative path. It fails if another one in the set would be the same file.
func (d *DistinctNames) Add(name string) error {
	folded := strings.ToLower(norm.NFC.String(name))
	earlier, isAlike := d.byFolded[folded]
	if !isAlike {
		d.byFolded[folded] = name
		return nil
	}
	if earlier == name {
		return nil
	}
	isSameFile, err := d.isSameFile(earlier, name)
	if err != nil {
		return err
	}
	if isSameFile {
		return fmt.Errorf("%q and %q would be one file, since the file system of %s does not tell such names apart",
			earlier, name, d.dir)
	}
	return nil
}

// isSameFile tries out whether two names lead to one file, since no system has a reliable way to ask.
func (d *DistinctNames) isSameFile(first, second string) (bool, error) {
	trial, err := os.MkdirTemp(d.dir, ".allcores-names-")
	if err != nil {
		return false, err
	}
	defer RemoveAll(trial) //nolint:errcheck // It holds only empty directories.
	if err := os.MkdirAll(filepath.Join(trial, first), 0o700); err != nil {
		return false, err
	}
	_, err = os.Lstat(filepath.Join(trial, second))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}
