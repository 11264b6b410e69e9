package store

import (
	"math"

	"golang.org/x/sys/windows"
)

// RoomIn returns what is left on a directory's file system.
func RoomIn(dir string) Room {
	name, err := windows.UTF16PtrFromString(dir)
	if err != nil {
		return unknownRoom
	}
	var free uint64
	if err := windows.GetDiskFreeSpaceEx(name, &free, nil, nil); err != nil {
		return unknownRoom
	}
	return Room{Bytes: int64(free), Files: math.MaxInt64}
}
