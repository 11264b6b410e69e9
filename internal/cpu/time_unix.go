//go:build unix

package cpu

import (
	"time"

	"golang.org/x/sys/unix"
)

// ProcessTime returns the CPU time that this process has used.
func ProcessTime() time.Duration {
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &usage) // This cannot fail for the calling process.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
