package machine

import (
	"bufio"
	"math"
	"os"
	"strings"
	"syscall"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/allcores/allcores/internal/cpu"
)

// model stops at the first CPU: the kernel takes long to describe them all.
func model() string {
	info, err := os.Open("/proc/cpuinfo")
	if err != nil {
		return ""
	}
	defer info.Close()
	for lines := bufio.NewScanner(info); lines.Scan() && lines.Text() != ""; {
		if key, value, _ := strings.Cut(lines.Text(), ":"); strings.TrimSpace(key) == "model name" {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// ReadUsage returns nothing where the system does not tell.
func ReadUsage() Usage {
	usage := Usage{}
	if fs, err := procfs.NewDefaultFS(); err == nil {
		stat, _ := fs.Stat()
		for id, t := range stat.CPU {
			busy := t.User + t.Nice + t.System + t.IRQ + t.SoftIRQ
			usage[int(id)] = struct{ Busy, Total float64 }{busy, busy + t.Idle + t.Iowait + t.Steal}
		}
	}
	return usage
}

// FreeMemory returns the bytes that can still be used within the machine and the cgroup, or 0 if that is not known.
func FreeMemory() int64 {
	fs, err := procfs.NewDefaultFS()
	if err != nil {
		return 0
	}
	info, err := fs.Meminfo()
	if err != nil || info.MemAvailableBytes == nil {
		return 0
	}
	free := int64(*info.MemAvailableBytes)
	if group, ok := cpu.OwnCgroup("memory"); ok {
		free = min(free, group.MemoryRoom())
	}
	return max(1, free)
}

// FreeTasks returns how many more processes and threads can be started. It is exact only when below enough.
func FreeTasks(enough int) int {
	free := int64(math.MaxInt32)
	if group, ok := cpu.OwnCgroup("pids"); ok {
		free = min(free, group.TaskRoom())
	}
	var limit unix.Rlimit
	var system unix.Sysinfo_t
	if unix.Getrlimit(unix.RLIMIT_NPROC, &limit) == nil && unix.Sysinfo(&system) == nil && os.Getuid() != 0 &&
		limit.Cur < uint64(system.Procs)+uint64(enough) {
		free = min(free, int64(limit.Cur)-usersTasks())
	}
	return int(free)
}

func usersTasks() (tasks int64) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		var stat syscall.Stat_t
		if entry.Name()[0] <= '9' && syscall.Stat("/proc/"+entry.Name()+"/task", &stat) == nil && int(stat.Uid) == os.Getuid() {
			tasks += int64(stat.Nlink) - 2 // a directory for each thread
		}
	}
	return tasks
}
