//go:build !linux

package scratch

import (
	"errors"
	"io/fs"
)

func allowsPrograms(string) bool             { return false }
func isOwnAndLocal(string, fs.FileInfo) bool { return false }

func changeTime(fs.FileInfo) int64 { return 0 }

// Exchange fails.
func Exchange(string, string) error { return errors.ErrUnsupported }
