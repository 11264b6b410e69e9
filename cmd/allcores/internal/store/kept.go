package store

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/zeebo/xxh3"
)

const (
	// keptPrefix starts the name of a directory that is kept between runs.
	keptPrefix = "allcores-kept-"
	// keptFor is how long such a directory lasts unused, before a later run removes it.
	keptFor = 24 * time.Hour
)

// A KeptDir is a directory among the temporary files that a later run can use again. A run takes it away by renaming
// it, so no two runs have it at once, and one that is killed leaves nothing half done.
type KeptDir struct{ path string }

// KeptIn returns this user's directory for a key. It need not exist.
func KeptIn(parent, key string) KeptDir {
	name := fmt.Sprintf("%s%d-%016x", keptPrefix, os.Getuid(), xxh3.HashString(key))
	return KeptDir{path: filepath.Join(parent, name)}
}

// Take moves the directory to a new path on its file system, and reports whether it was there.
func (d KeptDir) Take(to string) bool {
	info, err := os.Lstat(d.path)
	if err != nil || !info.IsDir() || !isOwn(info) {
		return false
	}
	return os.Rename(d.path, to) == nil
}

// Keep moves a directory here, unless another run has been faster.
func (d KeptDir) Keep(from string) {
	// After any failure the directory stays where it is, and is removed with the run's other files.
	if err := os.Chmod(from, 0o700); err != nil {
		return
	}
	now := time.Now()
	if err := os.Chtimes(from, now, now); err != nil {
		return
	}
	_ = os.Rename(from, d.path)
}

// sweepKept moves kept directories that have been unused for keptFor into temp, so that they are removed with it.
func sweepKept(temp string) {
	parent := filepath.Dir(temp)
	names, _ := fs.Glob(os.DirFS(parent), keptPrefix+"*")
	for _, name := range names {
		kept := KeptDir{path: filepath.Join(parent, name)}
		if info, err := os.Lstat(kept.path); err == nil && time.Since(info.ModTime()) > keptFor {
			kept.Take(filepath.Join(temp, name))
		}
	}
}
