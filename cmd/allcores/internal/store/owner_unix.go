//go:build unix

package store

import (
	"io/fs"
	"os"
	"syscall"
)

// copyOwner gives a new file the owner and group of the one that it replaces, as far as this user may.
func copyOwner(file *os.File, old fs.FileInfo) {
	stat := old.Sys().(*syscall.Stat_t)
	_ = file.Chown(-1, int(stat.Gid))
	_ = file.Chown(int(stat.Uid), -1)
}
