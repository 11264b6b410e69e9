package store

import (
	"math"

	"golang.org/x/sys/windows"
)

// FreeSpace returns the bytes that are left on a directory's file system, or very many if that is not known.
func FreeSpace(dir string) int64 {
	name, err := windows.UTF16PtrFromString(dir)
	if err != nil {
		return math.MaxInt64
	}
	var free uint64
	if err := windows.GetDiskFreeSpaceEx(name, &free, nil, nil); err != nil {
		return math.MaxInt64
	}
	return int64(free)
}
