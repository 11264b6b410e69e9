//go:build unix

package store

import (
	"math"

	"golang.org/x/sys/unix"
)

// FreeSpace returns the bytes that are left on a directory's file system, or very many if that is not known.
func FreeSpace(dir string) int64 {
	var stat unix.Statfs_t
	if err := unix.Statfs(dir, &stat); err != nil || stat.Blocks == 0 {
		return math.MaxInt64
	}
	return int64(stat.Bavail) * int64(stat.Bsize) //nolint:unconvert // The types differ between systems.
}
