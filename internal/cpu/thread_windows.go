package cpu

import (
	"fmt"
	"math/bits"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

var (
	kernel32                     = windows.NewLazySystemDLL("kernel32.dll")
	getActiveProcessorGroupCount = kernel32.NewProc("GetActiveProcessorGroupCount")
	getProcessAffinityMask       = kernel32.NewProc("GetProcessAffinityMask")
	getThreadGroupAffinity       = kernel32.NewProc("GetThreadGroupAffinity")
	setThreadGroupAffinity       = kernel32.NewProc("SetThreadGroupAffinity")
	getCurrentProcessorNumberEx  = kernel32.NewProc("GetCurrentProcessorNumberEx")
)

// groupAffinity is GROUP_AFFINITY.
type groupAffinity struct {
	mask  uintptr
	group uint16
	_     [3]uint16
}

var processorGroups = sync.OnceValue(func() Groups {
	count, _, _ := getActiveProcessorGroupCount.Call()
	groups := make(Groups, max(1, uint16(count)))
	for group := range groups {
		groups[group] = int(windows.GetActiveProcessorCount(uint16(group)))
	}
	return groups
})

// Allowed returns the CPUs that the process may run on.
func Allowed() Set {
	groups := processorGroups()
	var process, system uintptr
	ok, _, _ := getProcessAffinityMask.Call(uintptr(windows.CurrentProcess()),
		uintptr(unsafe.Pointer(&process)), uintptr(unsafe.Pointer(&system)))
	// The masks describe only one group. Unless that is narrowed, the process and its children can use the others too.
	if ok == 0 || process == system {
		return firstN(groups.Count())
	}
	var own groupAffinity // If the call fails, this is the first group.
	_, _, _ = getThreadGroupAffinity.Call(uintptr(windows.CurrentThread()), uintptr(unsafe.Pointer(&own)))
	var set Set
	for index := range bits.UintSize {
		if process&(1<<index) != 0 {
			set = append(set, groups.Number(int(own.group), index))
		}
	}
	return set
}

// PinThread binds the calling thread, which must be locked, to CPUs of one processor group.
func PinThread(cpus Set) error {
	group, mask, err := processorGroups().Mask(cpus)
	if err != nil {
		return fmt.Errorf("cannot pin to CPU %s: %w", cpus, err)
	}
	affinity := groupAffinity{mask: uintptr(mask), group: uint16(group)}
	ok, _, err := setThreadGroupAffinity.Call(uintptr(windows.CurrentThread()), uintptr(unsafe.Pointer(&affinity)), 0)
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
	var current struct { // This is PROCESSOR_NUMBER.
		group    uint16
		index, _ uint8
	}
	_, _, _ = getCurrentProcessorNumberEx.Call(uintptr(unsafe.Pointer(&current)))
	return processorGroups().Number(int(current.group), int(current.index)), nil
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
