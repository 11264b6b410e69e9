package proc

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

func openPipe(ends *[2]int) error {
	return os.NewSyscallError("pipe", unix.Pipe2(ends[:], unix.O_CLOEXEC))
}

// isolation gives a child a process group, by which its descendants can be ended, and no terminal to wait for.
func isolation(exit *int) *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Setpgid: terminalDropped(), Setsid: !terminalDropped()}
	if hasProcessDescriptors() {
		attributes.PidFD = exit
	}
	return attributes
}

// terminalDropped gives up this process's controlling terminal, whose signals still reach its process group.
// A session for each child would do as well, but on a desktop that makes it a scheduling group, where nice is void.
var terminalDropped = sync.OnceValue(func() bool {
	terminal, err := unix.Open("/dev/tty", unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return errors.Is(err, unix.ENXIO) || errors.Is(err, unix.ENOENT)
	}
	defer unix.Close(terminal)
	// A session's leader would hang up the terminal for all.
	session, err := unix.Getsid(0)
	return err == nil && session != os.Getpid() && unix.IoctlSetInt(terminal, unix.TIOCNOTTY, 0) == nil
})

var hasProcessDescriptors = sync.OnceValue(func() bool {
	own, err := unix.PidfdOpen(os.Getpid(), 0)
	return err == nil && unix.Close(own) == nil
})

func descendants(pid int) (all []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list) // the thread may have ended
		for field := range strings.FieldsSeq(string(children)) {
			if child, err := strconv.Atoi(field); err == nil {
				all = append(append(all, child), descendants(child)...)
			}
		}
	}
	return all
}
