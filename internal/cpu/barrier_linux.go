package cpu

import (
	"sync"

	"golang.org/x/sys/unix"
)

// These are commands of membarrier(2).
const (
	privateExpedited         = 1 << 3
	registerPrivateExpedited = 1 << 4
)

func membarrier(command uintptr) bool {
	_, _, errno := unix.Syscall(unix.SYS_MEMBARRIER, command, 0, 0)
	return errno == 0
}

// EnableBarrier reports whether Barrier can work, which an old kernel or a sandbox may not allow. The first call takes
// some milliseconds.
var EnableBarrier = sync.OnceValue(func() bool { return membarrier(registerPrivateExpedited) })

// Barrier makes every thread of this process pass a full memory barrier, and reports whether it did. It fails until
// EnableBarrier has returned.
func Barrier() bool {
	return membarrier(privateExpedited)
}

// HasBarrier is true on the systems that may have Barrier.
const HasBarrier = true
