//go:build !portable

package machine

import (
	"bufio"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/allcores/allcores"
)

// cpuModel returns the model name of the first CPU. It reads no further, since the kernel takes long to describe them
// all.
func cpuModel() string {
	info, err := os.Open("/proc/cpuinfo")
	if err != nil {
		return ""
	}
	defer info.Close()
	lines := bufio.NewScanner(info)
	for lines.Scan() && lines.Text() != "" {
		key, value, _ := strings.Cut(lines.Text(), ":")
		if strings.TrimSpace(key) == "model name" {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// ReadUsage returns the times of each CPU, or nothing where the system does not tell.
func ReadUsage() Usage {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return nil
	}
	stat, err := proc.Stat()
	if err != nil {
		return nil
	}
	usage := Usage{}
	for id, times := range stat.CPU {
		busy := times.User + times.Nice + times.System + times.IRQ + times.SoftIRQ
		usage[int(id)] = CPUTimes{Busy: busy, Total: busy + times.Idle + times.Iowait + times.Steal}
	}
	return usage
}

// PinThread binds the calling thread to some CPUs. The caller must be a worker under allcores.PinTo.
func PinThread(cpus allcores.CPUSet) error {
	mask := unix.NewCPUSet(slices.Max(cpus) + 1)
	for _, id := range cpus {
		mask.Set(id)
	}
	if err := unix.SchedSetaffinityDynamic(0, mask); err != nil {
		return fmt.Errorf("cannot pin to CPU %s: %w", cpus, err)
	}
	return nil
}

// Nice returns the nice value that children inherit.
func Nice() int {
	raw, _ := unix.Getpriority(unix.PRIO_PROCESS, 0) // It cannot fail for the calling thread.
	return 20 - raw
}

// ProcessesWith returns the processes that started with an entry, NAME=value, in their environment. It sees only
// those that this user may inspect.
func ProcessesWith(entry string) []int {
	all, _ := procfs.AllProcs()
	var found []int
	for _, process := range all {
		env, _ := process.Environ() // The process may have ended, or be another user's.
		if slices.Contains(env, entry) {
			found = append(found, process.PID)
		}
	}
	return found
}

// CanPin says whether commands can be pinned.
const CanPin = true
