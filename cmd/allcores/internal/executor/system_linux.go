//go:build !portable

package executor

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
)

func openPipe() (pipe, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return noPipe, os.NewSyscallError("pipe", err)
	}
	return pipe{read: descriptor(ends[0]), write: descriptor(ends[1])}, nil
}

// openProcess returns a descriptor that becomes readable when a process exits.
func openProcess(pid int) (descriptor, bool) {
	exit, err := unix.PidfdOpen(pid, 0)
	return descriptor(exit), err == nil
}

// children returns the child processes of all threads of a process.
func children(pid int) []int {
	var all []int
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		numbers, _ := os.ReadFile(list) // The thread may have ended.
		for field := range strings.FieldsSeq(string(numbers)) {
			if child, err := strconv.Atoi(field); err == nil {
				all = append(all, child)
			}
		}
	}
	return all
}

// descendants returns a process's children, their children, and so on.
func descendants(pid int) []int {
	var all []int
	for _, child := range children(pid) {
		all = append(all, child)
		all = append(all, descendants(child)...)
	}
	return all
}

// hasLivingMember is false for a group of only zombies, which in a container without an init may stay for ever.
func hasLivingMember(group int) bool {
	all, err := procfs.AllProcs()
	if err != nil {
		return true
	}
	return slices.ContainsFunc(all, func(process procfs.Proc) bool {
		// Asking for the group is far cheaper than reading the state.
		if own, err := unix.Getpgid(process.PID); err != nil || own != group {
			return false
		}
		stat, err := process.Stat()
		return err == nil && (stat.State != "Z" || stat.NumThreads > 1)
	})
}

// writersOf returns the processes outside a job's group that have one of its pipes open for writing. It leaves out
// those that are older than the job, such as a server to which the job has passed its output.
func writersOf(pipes []uint64, jobStart time.Time, group int) []int {
	const tick = 10 * time.Millisecond // /proc counts in these on every architecture.
	var sinceBoot unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_BOOTTIME, &sinceBoot); err != nil {
		return nil
	}
	earliest := time.Duration(sinceBoot.Nano()) - time.Since(jobStart) - tick

	var writers []int
	all, _ := procfs.AllProcs()
	for _, process := range all {
		stat, err := process.Stat()
		if err != nil || stat.PGRP == group || time.Duration(stat.Starttime)*tick < earliest {
			continue
		}
		// Another job holds a copy of every descriptor for a moment, between its fork and its exec.
		isOwn := process.PID == os.Getpid() || stat.PPID == os.Getpid()
		if !isOwn && writesToAny(process.PID, pipes) {
			writers = append(writers, process.PID)
		}
	}
	return writers
}

func writesToAny(pid int, pipes []uint64) bool {
	links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	for _, link := range links {
		target, _ := os.Readlink(link)
		var id uint64
		if _, err := fmt.Sscanf(target, "pipe:[%d]", &id); err != nil || !slices.Contains(pipes, id) {
			continue
		}
		// The link's own mode shows how the descriptor was opened.
		if info, err := os.Lstat(link); err == nil && info.Mode()&0o200 != 0 {
			return true
		}
	}
	return false
}

// splice lends a pipe the pages of a file, so that they are not copied.
func splice(part input.FilePart, pipe descriptor) (int, error) {
	length := int(min(part.Length, 1<<30))
	n, err := unix.Splice(int(part.File.Fd()), &part.Offset, int(pipe), nil, length, unix.SPLICE_F_NONBLOCK)
	return int(n), err //nolint:unconvert // The type is narrower on 32-bit systems.
}

// enlarge grows a pipe, so that a job reads a large block with fewer context switches. The size is modest, because
// Linux limits the total size of a user's pipes.
func enlarge(pipe descriptor) { _, _ = unix.FcntlInt(uintptr(pipe), unix.F_SETPIPE_SZ, 256<<10) }
