//go:build !linux

package store

import (
	"errors"
	"io/fs"
	"os"
)

func exchange(string, string) error { return errors.ErrUnsupported }

func isOwnAndLocal(string, fs.FileInfo) bool { return false }

// AllowsPrograms returns false, for not known.
func AllowsPrograms(string) bool { return false }

// EnlargePipe does nothing, as only Linux can.
func EnlargePipe(*os.File, int) {}
