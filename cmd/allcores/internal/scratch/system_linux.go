package scratch

import (
	"io/fs"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

func allowsPrograms(dir string) bool {
	var stat unix.Statfs_t
	return unix.Statfs(dir, &stat) == nil && stat.Flags&unix.ST_NOEXEC == 0 && unix.Access(dir, unix.W_OK) == nil
}

func isOwnAndLocal(dir string, info fs.FileInfo) bool {
	local := []uint32{unix.TMPFS_MAGIC, unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.OVERLAYFS_SUPER_MAGIC}
	var stat unix.Statfs_t
	return info.IsDir() && int(info.Sys().(*syscall.Stat_t).Uid) == os.Getuid() &&
		unix.Statfs(dir, &stat) == nil && slices.Contains(local, uint32(stat.Type))
}

// changeTime returns when a file's content or attributes last changed, which no program can set back.
func changeTime(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Ctim.Nano() }

// Exchange swaps two directories in one step. Not every file system can.
func Exchange(a, b string) error {
	return unix.Renameat2(unix.AT_FDCWD, a, unix.AT_FDCWD, b, unix.RENAME_EXCHANGE)
}
