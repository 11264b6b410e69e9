//go:build !linux

package store

import (
	"errors"
	"io/fs"
)

func changeTime(fs.FileInfo) int64 { return 0 }

func exchange(string, string) error { return errors.ErrUnsupported }

func isOwnAndLocal(string, fs.FileInfo) bool { return false }

// AllowsPrograms returns false, for not known.
func AllowsPrograms(string) bool { return false }
