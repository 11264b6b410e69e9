package store

import (
	"io/fs"
	"syscall"
)

// changeTime returns when a file's content or attributes last changed, which no program can set back.
func changeTime(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Ctim.Nano() }
