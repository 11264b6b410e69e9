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
func Allowed() Set { return affinity(os.Getpid()) }

func affinity(thread int) Set {
	// The kernel refuses a mask that is smaller than its own.
	for size := 1024; size <= maxCPUs; size *= 4 {
		mask := unix.NewCPUSet(size)
		if unix.SchedGetaffinityDynamic(thread, mask) != nil {
			continue
		}
		set := make(Set, 0, mask.Count())
		for id := 0; len(set) < cap(set); id++ {
			if mask.IsSet(id) {
				set = append(set, id)
			}
		}
		return set
	}
	return firstN(runtime.NumCPU())
}

// PinThread binds the calling thread, which must be locked, to the CPUs.
func PinThread(cpus Set) error {
	mask := unix.NewCPUSet(slices.Max(cpus) + 1)
	for _, id := range cpus {
		mask.Set(id)
	}
	if err := unix.SchedSetaffinityDynamic(0, mask); err != nil {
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
	raw, _ := unix.Getpriority(unix.PRIO_PROCESS, 0) // cannot fail for the calling thread
	return 20 - raw
}

// ThreadID returns the system's number for the calling thread, or 0 where there is none.
func ThreadID() int { return unix.Gettid() }

// Current returns the CPU that the calling thread is running on.
func Current() (int, error) {
	var id uint32
	if _, _, errno := unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&id)), 0, 0); errno != 0 {
		return 0, os.NewSyscallError("getcpu", errno)
	}
	return int(id), nil
}

func onMainThread() bool { return unix.Gettid() == os.Getpid() }
