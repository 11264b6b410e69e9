//go:build !linux && !windows

package cpu

import "runtime"

// Allowed returns every CPU: this system has no affinity to ask about.
func Allowed() Set { return firstN(runtime.NumCPU()) }

// PinThread fails.
func PinThread(Set) error { return unsupported("pinning") }

// SetThreadNice fails: here a nice value belongs to the whole process.
func SetThreadNice(int) error { return unsupported("nice for one thread") }

// ThreadNice returns 0.
func ThreadNice() int { return 0 }

// ThreadID returns 0.
func ThreadID() int { return 0 }

// Current fails.
func Current() (int, error) { return 0, unsupported("finding the current CPU") }

func onMainThread() bool { return false }
