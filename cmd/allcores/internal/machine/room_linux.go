//go:build !portable

package machine

import (
	"math"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/allcores/allcores/cgroup"
)

// FreeMemory returns the bytes that can still be used within the machine and the cgroup, or 0 if that is not known.
func FreeMemory() int64 {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return 0
	}
	info, err := proc.Meminfo()
	if err != nil || info.MemAvailableBytes == nil {
		return 0
	}
	free := int64(*info.MemAvailableBytes)
	if group, ok := cgroup.Own("memory"); ok {
		free = min(free, memoryRoom(group))
	}
	return max(1, free)
}

// memoryRoom returns how many more bytes a group may use. It counts cached files as free, since the kernel drops them
// when it must.
func memoryRoom(group cgroup.Group) int64 {
	if group.V2 {
		return room(group, "memory.max", "memory.current", "inactive_file", "active_file")
	}
	return room(group, "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file", "total_active_file")
}

// room returns how much more of a resource a group and its ancestors allow. reclaimable names the keys of memory.stat
// that do not count as used.
func room(own cgroup.Group, limitFile, usageFile string, reclaimable ...string) int64 {
	least := int64(math.MaxInt64)
	for group := range own.Lineage() {
		limit, ok := readNumber(group, limitFile)
		if !ok {
			continue
		}
		used, _ := readNumber(group, usageFile)
		for _, key := range reclaimable {
			used -= statField(readControl(group, "memory.stat"), key)
		}
		least = min(least, limit-used)
	}
	return least
}

// FreeTasks returns how many more processes and threads can be started. To save time, it may return too high a number
// if at least enough can be started.
func FreeTasks(enough int) int {
	free := int64(math.MaxInt32)
	if group, ok := cgroup.Own("pids"); ok {
		free = min(free, room(group, "pids.max", "pids.current"))
	}
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NPROC, &limit); err != nil || os.Getuid() == 0 {
		return int(free)
	}
	// Counting the user's tasks is slow, and needless if the limit has room for those of all users.
	var system unix.Sysinfo_t
	if err := unix.Sysinfo(&system); err != nil || limit.Cur >= uint64(system.Procs)+uint64(enough) {
		return int(free)
	}
	return int(min(free, int64(limit.Cur)-countOwnTasks()))
}

// countOwnTasks counts the threads of all of this user's processes.
func countOwnTasks() int64 {
	var tasks int64
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if _, err := strconv.Atoi(entry.Name()); err != nil {
			continue
		}
		var stat syscall.Stat_t
		err := syscall.Stat("/proc/"+entry.Name()+"/task", &stat)
		if err == nil && int(stat.Uid) == os.Getuid() {
			// Each thread is a subdirectory, and so adds a link to the two that every directory has.
			tasks += int64(stat.Nlink) - 2
		}
	}
	return tasks
}

// MemoryKills counts the processes that the kernel has ended for lack of memory: in this process's cgroup where that
// is known, and otherwise on the whole machine.
func MemoryKills() int64 {
	group, _ := cgroup.Own("memory")
	for _, file := range []string{"memory.events", "memory.oom_control"} {
		if events := readControl(group, file); strings.Contains(events, "oom_kill ") {
			return statField(events, "oom_kill")
		}
	}
	counters, _ := os.ReadFile("/proc/vmstat")
	return statField(string(counters), "oom_kill")
}
