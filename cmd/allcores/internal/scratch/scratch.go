// Package scratch provides temporary directories, and buffers that spill into them.
package scratch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/machine"
)

// disposable starts the name of a directory that holds nothing of worth once its process has gone.
const disposable = "allcores-scratch-"

// A Dir is a temporary directory that is made when first needed.
type Dir struct {
	// Parent is where it goes; by default, the system's place for temporary files.
	Parent string

	once sync.Once
	path string
	err  error
	lock *os.File
}

// Path returns the directory, without symbolic links.
func (d *Dir) Path() (string, error) {
	d.once.Do(func() {
		if d.path, d.err = Make(d.Parent, disposable); d.err == nil {
			d.lock, _ = Lock(d.path) // without it, the directory is only not swept
			sweep(filepath.Dir(d.path))
		}
	})
	return d.path, d.err
}

// Remove removes the directory if it was made.
func (d *Dir) Remove() error {
	if d.path == "" {
		return nil
	}
	defer d.lock.Close()
	return RemoveAll(d.path)
}

// Make makes a private directory that nothing removes by itself.
func Make(parent, prefix string) (string, error) {
	if parent == "" {
		parent = os.TempDir()
	}
	resolved, err := Resolve(parent)
	if err == nil {
		resolved, err = os.MkdirTemp(resolved, prefix)
	}
	if err != nil {
		return "", fmt.Errorf("cannot use %s for scratch files (TMPDIR chooses the place): %w", parent, errors.Unwrap(err))
	}
	return resolved, nil
}

// Resolve returns an absolute path without symbolic links.
func Resolve(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// sweep removes what processes that were killed outright have left.
func sweep(parent string) {
	names, _ := fs.Glob(os.DirFS(parent), disposable+"*")
	for _, name := range names {
		dir := filepath.Join(parent, name)
		// A new one is not locked yet. On a network, the lock may be another machine's, and invisible.
		if info, err := os.Lstat(dir); err != nil || time.Since(info.ModTime()) < time.Minute || !isOwnAndLocal(dir, info) {
			continue
		}
		if lock, err := Lock(dir); err == nil && lock != nil {
			_ = RemoveAll(dir) // the next run tries again
			_ = lock.Close()
		}
	}
}

// RemoveAll is os.RemoveAll, also for read-only directories.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // RemoveAll reports what is still in the way
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// InMemory returns a place in memory for inputs of this size, if the user has chosen no place and they surely fit
// together with what jobs make of them. Otherwise it returns "".
func InMemory(size int64) string {
	const dir = "/dev/shm"
	if need := 8*size + 256<<20; os.Getenv("TMPDIR") == "" && size >= 0 && allowsPrograms(dir) && need <= min(FreeSpace(dir), machine.FreeMemory()) {
		return dir
	}
	return ""
}

// A Stamp changes whenever a file does.
type Stamp struct {
	Mode                    fs.FileMode
	Size, Modified, Changed int64
}

// StampOf returns a file's stamp.
func StampOf(info fs.FileInfo) Stamp {
	return Stamp{info.Mode(), info.Size(), info.ModTime().UnixNano(), changeTime(info)}
}

// ErrLocked says that another process holds a lock.
var ErrLocked = errors.New("another allcores is using it")
