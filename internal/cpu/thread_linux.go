package cpu

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Allowed returns the CPUs that the process may run on. It asks about the main thread, since the calling one may be
// pinned.
func Allowed() Set {
	// The kernel refuses a mask that is smaller than its own, and does not say how large that is.
	for size := 1024; size <= maxCPUs; size *= 4 {
		mask := unix.NewCPUSet(size)
		err := unix.SchedGetaffinityDynamic(os.Getpid(), mask)
		if err != nil {
			continue
		}
		count := mask.Count()
		set := make(Set, 0, count)
		for id := 0; len(set) < count; id++ {
			if mask.IsSet(id) {
				set = append(set, id)
			}
		}
		return set
	}
	// A sandbox may forbid the question.
	return firstN(runtime.NumCPU())
}

// PinThread binds the calling thread, which must be locked, to the CPUs.
func PinThread(cpus Set) error {
	mask := unix.NewCPUSet(slices.Max(cpus) + 1)
	for _, id := range cpus {
		mask.Set(id)
	}
	err := unix.SchedSetaffinityDynamic(0, mask)
	if err != nil {
		return fmt.Errorf("cannot pin to CPU %s: %w", cpus, err)
	}
	return nil
}

// SetThreadNice sets the nice value of the calling thread, which must be locked.
func SetThreadNice(nice int) error {
	err := unix.Setpriority(unix.PRIO_PROCESS, 0, nice)
	if errors.Is(err, os.ErrPermission) {
		return fmt.Errorf("cannot lower nice from %d to %d without root or CAP_SYS_NICE: %w", ThreadNice(), nice, err)
	}
	return os.NewSyscallError("setpriority", err)
}

// ThreadNice returns the nice value of the calling thread.
func ThreadNice() int {
	raw, _ := unix.Getpriority(unix.PRIO_PROCESS, 0) // This cannot fail for the calling thread.
	// The kernel returns 40 to 1 for -20 to 19, since a negative result would mean an error.
	return 20 - raw
}

// ThreadID returns the system's number for the calling thread, or 0 where there is none.
func ThreadID() int { return unix.Gettid() }

// Current returns the CPU that the calling thread is running on.
func Current() (int, error) {
	var id uint32
	_, _, errno := unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&id)), 0, 0)
	if errno != 0 {
		return 0, os.NewSyscallError("getcpu", errno)
	}
	return int(id), nil
}

func onMainThread() bool { return unix.Gettid() == os.Getpid() }
