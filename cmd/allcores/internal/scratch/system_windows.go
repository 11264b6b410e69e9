package scratch

import (
	"math"
	"os"

	"golang.org/x/sys/windows"
)

// FreeSpace returns the bytes that are left on a directory's file system; if that is not known, very many.
func FreeSpace(dir string) int64 {
	var free uint64
	if name, err := windows.UTF16PtrFromString(dir); err != nil || windows.GetDiskFreeSpaceEx(name, &free, nil, nil) != nil {
		return math.MaxInt64
	}
	return int64(free)
}

// Lock returns nil: directories cannot be locked here.
func Lock(string) (*os.File, error) { return nil, nil }
