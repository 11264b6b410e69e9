//go:build unix

package machine

import "syscall"

// OpenFileLimit returns how many descriptors this process may have open.
func OpenFileLimit() int {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // It cannot fail for a known limit.
	return int(min(limit.Cur, 1<<30))
}

// ArgumentLimit returns the least that systems allow for arguments and environment together, given the stack's limit.
func ArgumentLimit() int {
	var stack syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_STACK, &stack) // It cannot fail for a known limit.
	return int(min(max(stack.Cur/4, 128<<10), 256<<10))
}
