package machine

import (
	"path/filepath"
	"runtime"
	"strings"
)

// This file has what is known of cmd.exe, the shell of Windows.

const (
	// CmdLineLimit is the longest line that cmd.exe takes, less some room for its own name and flags.
	CmdLineLimit = 8191 - 64
	// CmdSyntax has the characters that are special to cmd.exe.
	CmdSyntax = `&|<>()^%!"`
)

// IsCmd reports whether a program is cmd.exe.
func IsCmd(program string) bool {
	return runtime.GOOS == "windows" && strings.EqualFold(filepath.Base(program), "cmd.exe")
}

// IsBatchFile reports whether a program is a script for cmd.exe.
func IsBatchFile(program string) bool {
	if runtime.GOOS != "windows" {
		return false
	}
	extension := strings.ToLower(filepath.Ext(strings.TrimRight(program, ". "))) // Windows ignores these at the end.
	return extension == ".cmd" || extension == ".bat"
}
