//go:build unix

package machine

import (
	"runtime"
	"syscall"
	"time"
)

// OpenFileLimit returns how many descriptors this process may have open.
func OpenFileLimit() int {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // It cannot fail for a known limit.
	return int(min(limit.Cur, 1<<30))
}

// ArgumentLimit returns how many bytes a command's arguments and environment may safely take together. The limit
// depends on the size of the stack.
func ArgumentLimit() int {
	var stack syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_STACK, &stack) // It cannot fail for a known limit.
	limit := min(max(stack.Cur/4, 128<<10), 2<<20)
	if runtime.GOOS != "linux" {
		limit = min(limit, 256<<10)
	}
	return int(limit)
}

// ownCPUTime returns the CPU time of this process, and of the children that it has waited for.
func ownCPUTime() time.Duration {
	var total time.Duration
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage) // It cannot fail for these two.
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}
