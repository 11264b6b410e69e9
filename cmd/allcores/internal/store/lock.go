package store

import (
	"context"
	"errors"
	"os"
	"time"
)

// ErrLocked says that another process holds a lock.
var ErrLocked = errors.New("another allcores is using it")

// A Lock keeps other allcores processes away from a file or directory.
type Lock struct {
	file *os.File // file is nil where the file system has no locks.
}

// WaitForLock is TryLock, but waits until the lock is free, or ctx has ended.
func WaitForLock(ctx context.Context, path string) (*Lock, error) {
	for {
		lock, err := TryLock(path)
		if !errors.Is(err, ErrLocked) {
			return lock, err
		}
		select {
		case <-ctx.Done():
			return nil, err
		case <-time.After(20 * time.Millisecond):
		}
	}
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
