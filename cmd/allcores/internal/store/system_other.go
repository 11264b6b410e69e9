//go:build !linux || portable

package store

import (
	"errors"
	"io/fs"
	"os"
	"runtime"
)

func exchange(string, string) error { return errors.ErrUnsupported }

func isOwnAndLocal(string, fs.FileInfo) bool { return false }

// AllowsPrograms reports whether programs can be run from a directory. Here it assumes that of /tmp, and of no other.
func AllowsPrograms(dir string) bool { return dir == "/tmp" && runtime.GOOS != "windows" }

// EnlargePipe does nothing, as only Linux can.
func EnlargePipe(*os.File, int) {}
