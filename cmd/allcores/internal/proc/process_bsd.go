//go:build unix && !linux

package proc

import (
	"os"
	"syscall"
)

func openPipe(ends *[2]int) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := syscall.Pipe(ends[:]); err != nil {
		return os.NewSyscallError("pipe", err)
	}
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	return nil
}

// isolation gives a child a process group, by which its descendants can be ended, and no terminal to wait for.
func isolation(*int) *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func descendants(int) []int { return nil }
