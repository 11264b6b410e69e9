package cpu

import (
	"fmt"
	"math/bits"
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

var (
	kernel32                  = windows.NewLazySystemDLL("kernel32.dll")
	getProcessAffinityMask    = kernel32.NewProc("GetProcessAffinityMask")
	setThreadAffinityMask     = kernel32.NewProc("SetThreadAffinityMask")
	getCurrentProcessorNumber = kernel32.NewProc("GetCurrentProcessorNumber")
)

// Allowed returns the CPUs that the process may run on.
func Allowed() Set {
	var process, system uintptr
	ok, _, _ := getProcessAffinityMask.Call(uintptr(windows.CurrentProcess()),
		uintptr(unsafe.Pointer(&process)), uintptr(unsafe.Pointer(&system)))
	if ok == 0 || process == 0 {
		// The mask is empty when the process spans processor groups.
		return firstN(runtime.NumCPU())
	}
	var set Set
	for id := range bits.UintSize {
		if process&(1<<id) != 0 {
			set = append(set, id)
		}
	}
	return set
}

// PinThread binds the calling thread, which must be locked, to CPUs of its processor group.
func PinThread(cpus Set) error {
	var mask uintptr
	for _, id := range cpus {
		if id >= bits.UintSize {
			return unsupported("pinning outside the first processor group")
		}
		mask |= 1 << id
	}
	ok, _, err := setThreadAffinityMask.Call(uintptr(windows.CurrentThread()), mask)
	if ok == 0 {
		return fmt.Errorf("cannot pin to CPU %s: %w", cpus, err)
	}
	return nil
}

// SetThreadNice fails: Windows has priority levels, which are not nice values.
func SetThreadNice(int) error { return unsupported("nice") }

// ThreadNice returns 0.
func ThreadNice() int { return 0 }

// ThreadID returns the system's number for the calling thread.
func ThreadID() int { return int(windows.GetCurrentThreadId()) }

// Current returns the CPU that the calling thread is running on.
func Current() (int, error) {
	id, _, _ := getCurrentProcessorNumber.Call()
	return int(id), nil
}

func onMainThread() bool { return false }

// ProcessTime returns the CPU time that this process has used.
func ProcessTime() time.Duration {
	var created, exited, kernel, user windows.Filetime
	// This cannot fail for the calling process.
	_ = windows.GetProcessTimes(windows.CurrentProcess(), &created, &exited, &kernel, &user)
	return duration(kernel) + duration(user)
}

// duration converts a Filetime that holds a length of time, in units of 100 ns.
func duration(t windows.Filetime) time.Duration {
	ticks := int64(t.HighDateTime)<<32 + int64(t.LowDateTime)
	return time.Duration(ticks) * 100 * time.Nanosecond
}
