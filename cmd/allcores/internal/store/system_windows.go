package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/windows"
)

// TryLock locks a file or directory, or fails at once with ErrLocked.
func TryLock(path string) (*Lock, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	lock := lockFile
	if info.IsDir() {
		lock = lockName
	}
	handle, err := lock(path)
	if errors.Is(err, ErrLocked) {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if err != nil {
		return &Lock{}, nil //nolint:nilerr // As on any file system without locks.
	}
	return &Lock{file: os.NewFile(uintptr(handle), path)}, nil
}

func lockFile(path string) (windows.Handle, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return 0, err
	}
	const shareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	file, err := windows.CreateFile(name, windows.GENERIC_READ, shareAll, nil, windows.OPEN_EXISTING, 0, 0)
	if err != nil {
		return 0, err
	}
	// Locked bytes cannot be read or written by others, so the one that is locked lies far past the end.
	farAway := &windows.Overlapped{OffsetHigh: 1 << 30}
	err = windows.LockFileEx(file, windows.LOCKFILE_EXCLUSIVE_LOCK|windows.LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, farAway)
	if err == nil {
		return file, nil
	}
	_ = windows.CloseHandle(file)
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return 0, ErrLocked
	}
	return 0, err
}

// lockName is for a directory, which cannot be locked. It makes a named object, which exists while its maker has it
// open, and so keeps away only the processes of this machine.
func lockName(path string) (windows.Handle, error) {
	resolved, err := Resolve(path)
	if err != nil {
		return 0, err
	}
	name := fmt.Sprintf(`Global\allcores-%016x`, xxh3.HashString(strings.ToLower(resolved)))
	event, err := windows.CreateEvent(nil, 0, 0, windows.StringToUTF16Ptr(name))
	if errors.Is(err, windows.ERROR_ALREADY_EXISTS) {
		_ = windows.CloseHandle(event)
		return 0, ErrLocked
	}
	if errors.Is(err, windows.ERROR_ACCESS_DENIED) { // It is another user's.
		return 0, ErrLocked
	}
	return event, err
}

// copyOwner does nothing, since a new file inherits its rights from the directory here.
func copyOwner(*os.File, fs.FileInfo) {}

// isOwn is true, since each user has their own place for temporary files here.
func isOwn(fs.FileInfo) bool { return true }

func openPlain(path string, flags int) (*os.File, error) { return os.OpenFile(path, flags, 0o666) }
