package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/allcores/allcores"
)

// disposablePrefix starts the name of a directory that holds nothing of worth once its process has gone.
const disposablePrefix = "allcores-scratch-"

// A TempDir is a temporary directory that is made when it is first needed. If its process is killed, a later one
// removes it. The zero TempDir goes to the system's place for temporary files.
type TempDir struct {
	Parent string

	once sync.Once
	path string
	err  error
	lock *Lock
}

// Path returns the directory, without symbolic links.
func (d *TempDir) Path() (string, error) {
	d.once.Do(func() {
		d.path, d.err = MakeDir(d.Parent, disposablePrefix)
		if d.err != nil {
			return
		}
		d.lock, d.err = TryLock(d.path)
		sweep(filepath.Dir(d.path))
		sweepKept(d.path)
	})
	return d.path, d.err
}

// Remove removes the directory if it was made.
func (d *TempDir) Remove() error {
	if d.path == "" {
		return nil
	}
	if d.lock != nil {
		defer d.lock.Release()
	}
	return RemoveAll(d.path)
}

// sweep removes the directories of processes that were killed outright, which nobody has locked.
func sweep(parent string) {
	names, _ := fs.Glob(os.DirFS(parent), disposablePrefix+"*")
	for _, name := range names {
		dir := filepath.Join(parent, name)
		info, err := os.Lstat(dir)
		// A new directory is not locked yet. On a network, the lock may be another machine's, and invisible.
		if err != nil || time.Since(info.ModTime()) < time.Minute || !isOwnAndLocal(dir, info) {
			continue
		}
		lock, err := TryLock(dir)
		if err == nil && lock.IsHeld() {
			_ = RemoveAll(dir) // The next run tries again.
			lock.Release()
		}
	}
}

// MakeDir makes a private directory that nothing removes by itself. An empty parent means the system's place for
// temporary files.
func MakeDir(parent, prefix string) (string, error) {
	if parent == "" {
		parent = os.TempDir()
	}
	dir, err := Resolve(parent)
	if err == nil {
		dir, err = os.MkdirTemp(dir, prefix)
	}
	if err != nil {
		return "", fmt.Errorf("cannot use %s for scratch files (TMPDIR chooses the place): %w",
			parent, withoutPath(err))
	}
	return dir, nil
}

// Resolve returns an absolute path without symbolic links.
func Resolve(path string) (string, error) {
	// filepath.Abs would take "../x" from $PWD, which may lead through a link to some other parent.
	if !filepath.IsAbs(path) && filepath.Separator == '/' {
		here, err := os.Getwd()
		if err != nil {
			return "", err
		}
		return filepath.EvalSymlinks(here + "/" + path)
	}
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// RemoveAll is os.RemoveAll, also for what is read-only.
func RemoveAll(dir string) error {
	removeInParallel(context.Background(), dir)
	if err := os.RemoveAll(dir); err == nil {
		return nil
	}
	var paths []string
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // The last removal reports what is still in the way.
		}
		paths = append(paths, path)
		return nil
	})
	// On Windows, os.Remove knows more ways to delete a file than os.RemoveAll does.
	for _, path := range slices.Backward(paths) {
		_ = os.Remove(path)
	}
	return os.RemoveAll(dir)
}

// removeInParallel removes the files below a directory on all CPUs, as far as it can. Most of the time for a small file
// goes into freeing it, which the kernel does outside the directory's lock.
func removeInParallel(ctx context.Context, dir string) {
	const entriesAtOnce = 4096
	info, err := os.Lstat(dir)
	if err != nil || !info.IsDir() {
		return
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return
	}
	defer root.Close()
	listing, err := root.Open(".")
	if err != nil {
		return
	}
	defer listing.Close()
	for {
		names, err := listing.Readdirnames(entriesAtOnce)
		if err != nil {
			return
		}
		// RemoveAll meets whatever fails here again, and reports it.
		_ = allcores.For(ctx, len(names), func(ctx context.Context, i int) error {
			if err := root.Remove(names[i]); err != nil {
				removeInParallel(ctx, filepath.Join(dir, names[i]))
			}
			return nil
		})
	}
}

// RemoveIn is RemoveAll for a name below root. It follows no link out of root.
func RemoveIn(root *os.Root, name string) error {
	err := root.Remove(name) // This one system call is nearly always enough.
	if err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	if err := root.RemoveAll(name); err == nil {
		return nil
	}
	if _, err := root.Lstat(name); err != nil && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	_ = root.Chmod(filepath.Dir(name), 0o755) // A tool may make its directories read-only.
	return RemoveAll(filepath.Join(root.Name(), name))
}
