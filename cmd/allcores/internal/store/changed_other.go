//go:build !linux && !darwin

package store

import "io/fs"

func changeTime(fs.FileInfo) int64 { return 0 }
