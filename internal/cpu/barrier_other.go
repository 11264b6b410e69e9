//go:build !linux

package cpu

// HasBarrier is true on the systems that may have Barrier.
const HasBarrier = false

// EnableBarrier reports whether Barrier can work.
func EnableBarrier() bool { return false }

// Barrier reports whether it has made every thread of this process pass a full memory barrier.
func Barrier() bool { return false }
