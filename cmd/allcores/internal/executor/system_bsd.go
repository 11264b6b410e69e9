//go:build unix && (!linux || portable)

package executor

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
)

func openPipe() (pipe, error) {
	// No child may be forked before both ends are marked close-on-exec.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	var ends [2]int
	if err := syscall.Pipe(ends[:]); err != nil {
		return noPipe, os.NewSyscallError("pipe", err)
	}
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	return pipe{read: descriptor(ends[0]), write: descriptor(ends[1])}, nil
}

// These systems have neither process descriptors nor /proc, so a job is little more than its process group.

func openProcess(int) (descriptor, bool) { return closed, false }

func children(int) []int { return nil }

// descendants is needed only when a job is stopped, so it can afford to ask ps, which POSIX gives every system.
func descendants(pid int) []int {
	// If ps fails, only the job's process group gets the signal.
	table, _ := exec.Command("ps", "-A", "-o", "pid=", "-o", "ppid=").Output()
	childrenOf := map[int][]int{}
	for line := range strings.Lines(string(table)) {
		var child, parent int
		if _, err := fmt.Sscan(line, &child, &parent); err == nil {
			childrenOf[parent] = append(childrenOf[parent], child)
		}
	}
	all := childrenOf[pid]
	for i := 0; i < len(all); i++ {
		all = append(all, childrenOf[all[i]]...)
		delete(childrenOf, all[i]) // The table is no snapshot, and a reused number could make a cycle.
	}
	return all
}

func hasLivingMember(int) bool { return true }

func writersOf([]uint64, time.Time, int) []int { return nil }

func splice(input.FilePart, descriptor) (int, error) { return 0, errors.ErrUnsupported }

func enlarge(descriptor) {}
