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

// AllowsPrograms knows that only of /tmp.
func AllowsPrograms(dir string) bool { return dir == "/tmp" && runtime.GOOS != "windows" }

// EnlargePipe does nothing, as only Linux can.
func EnlargePipe(*os.File, int) {}
