package store

import (
	"errors"
	"os"
)

// ErrLocked says that another process holds a lock.
var ErrLocked = errors.New("another allcores is using it")

// A Lock keeps other allcores processes away from a file or directory.
type Lock struct {
	file *os.File // file is nil where the file system has no locks.
}

// IsHeld is false where the file system has no locks, so that the Lock keeps nobody away.
func (l *Lock) IsHeld() bool { return l.file != nil }

// File returns the open file that holds the lock, or nil. The lock lasts while any process has that file open.
func (l *Lock) File() *os.File { return l.file }

// Release gives the lock up.
func (l *Lock) Release() {
	if l.file != nil {
		_ = l.file.Close() // Nothing was written to it.
	}
}
