//go:build !portable

package store

import (
	"io/fs"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// exchange swaps two directories in one step. Not every file system can.
func exchange(a, b string) error {
	return unix.Renameat2(unix.AT_FDCWD, a, unix.AT_FDCWD, b, unix.RENAME_EXCHANGE)
}

// isOwnAndLocal reports whether a directory is this user's, and on a file system that no other machine can lock.
func isOwnAndLocal(dir string, info fs.FileInfo) bool {
	if !info.IsDir() || !isOwn(info) {
		return false
	}
	var stat unix.Statfs_t
	if err := unix.Statfs(dir, &stat); err != nil {
		return false
	}
	local := []uint32{
		unix.TMPFS_MAGIC,
		unix.EXT4_SUPER_MAGIC,
		unix.XFS_SUPER_MAGIC,
		unix.BTRFS_SUPER_MAGIC,
		unix.OVERLAYFS_SUPER_MAGIC,
	}
	return slices.Contains(local, uint32(stat.Type))
}

// AllowsPrograms reports whether this user can put a program in a directory, and run it from there.
func AllowsPrograms(dir string) bool {
	var stat unix.Statfs_t
	if err := unix.Statfs(dir, &stat); err != nil {
		return false
	}
	return stat.Flags&unix.ST_NOEXEC == 0 && unix.Access(dir, unix.W_OK) == nil
}

// EnlargePipe lets a pipe hold more, so that its two ends take turns less often. It does nothing to another file.
func EnlargePipe(file *os.File, size int) {
	if conn, err := file.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, size) })
	}
}
