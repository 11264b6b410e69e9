//go:build unix

package store

import (
	"math"

	"golang.org/x/sys/unix"
)

// RoomIn returns what is left on a directory's file system.
func RoomIn(dir string) Room {
	room := unknownRoom
	var stat unix.Statfs_t
	if err := unix.Statfs(dir, &stat); err != nil {
		return room
	}
	// A file system without one of these limits reports a total of 0.
	if stat.Blocks > 0 {
		room.Bytes = int64(stat.Bavail) * int64(stat.Bsize) //nolint:unconvert // The types differ between systems.
	}
	if stat.Files > 0 {
		room.Files = int64(min(uint64(stat.Ffree), math.MaxInt64)) //nolint:unconvert // So does this one.
	}
	return room
}
