//go:build unix && !linux

package executor

import (
	"errors"
	"os"
	"syscall"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
)

func openPipe() (pipe, error) {
	// No child may be forked before both ends are marked.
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

// These systems have neither process descriptors nor /proc, so a job is only its process group.

func openProcess(int) (descriptor, bool) { return closed, false }

func children(int) []int { return nil }

func descendants(int) []int { return nil }

func hasLivingMember(int) bool { return true }

func writersOf([]uint64, time.Time, int) []int { return nil }

func splice(input.FilePart, descriptor) (int, error) { return 0, errors.ErrUnsupported }

func enlarge(descriptor) {}
