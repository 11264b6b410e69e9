package store

import (
	"io/fs"
	"os"
)

// TryLock returns a Lock that is not held, since directories cannot be locked here.
func TryLock(path string) (*Lock, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	return &Lock{}, nil
}

// copyOwner does nothing, since a new file inherits its rights from the directory here.
func copyOwner(*os.File, fs.FileInfo) {}

// isOwn is true, since each user has their own place for temporary files here.
func isOwn(fs.FileInfo) bool { return true }

func openPlain(path string, flags int) (*os.File, error) { return os.OpenFile(path, flags, 0o666) }
