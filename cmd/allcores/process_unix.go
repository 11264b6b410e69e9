//go:build unix

package main

import (
	"errors"
	"os"
	"os/signal"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/allcores/allcores/cmd/allcores/internal/executor"
)

// leaveTerminal gives up this process's controlling terminal where it can. The terminal's signals still reach its
// process group. canSuspend is false if no shell would be there to resume the process after Ctrl-Z.
func leaveTerminal() (isolation executor.Isolation, canSuspend bool) {
	// The first process of a container cannot stop itself.
	canSuspend = os.Getpid() != 1
	terminal, err := unix.Open("/dev/tty", unix.O_RDWR|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.ENXIO) || errors.Is(err, unix.ENOENT) {
		return executor.NewGroup, canSuspend
	}
	if err != nil {
		return executor.NewSession, canSuspend
	}
	defer unix.Close(terminal)
	// A session leader has no shell above it. If it gave up the terminal, the foreground processes would get SIGHUP.
	if session, err := unix.Getsid(0); err != nil || session == os.Getpid() {
		return executor.NewSession, false
	}
	if runtime.GOOS != "linux" {
		return executor.NewSession, canSuspend
	}
	if err := unix.IoctlSetInt(terminal, unix.TIOCNOTTY, 0); err != nil {
		return executor.NewSession, canSuspend
	}
	return executor.NewGroup, canSuspend
}

// suspendOnCtrlZ stops the jobs together with this process. The terminal does not reach them in their own groups.
func suspendOnCtrlZ(jobs *executor.Fresh) {
	stops := make(chan os.Signal, 1)
	notifyUnlessIgnored(stops, unix.SIGTSTP)
	go func() {
		for range stops {
			jobs.Suspend(stopUntilContinued)
		}
	}()
}

func stopUntilContinued() {
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, unix.SIGCONT)
	defer signal.Stop(continued)
	// Go has no way back to the default action of SIGTSTP. The call may return before the stop takes effect.
	if err := unix.Kill(os.Getpid(), unix.SIGSTOP); err == nil {
		<-continued
	}
}

// passToJobs makes every process that starts from now on inherit an open file, and returns its descriptor there.
func passToJobs(file *os.File) (int, error) {
	// Scripts use the descriptors below 10 for themselves. Unlike those that Go opens, the copy stays open on exec.
	const lowest = 10
	shared, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD, lowest)
	return shared, os.NewSyscallError("fcntl", err)
}

// shareWithJobs is passToJobs until undo is called.
func shareWithJobs(file *os.File) (undo func(), err error) {
	shared, err := passToJobs(file)
	return func() { _ = unix.Close(shared) }, err
}

// stdinHasData reports whether something is waiting there, from a pipe or a file. It reads none of it.
func stdinHasData() bool {
	info, err := os.Stdin.Stat()
	if err != nil || info.Mode()&os.ModeCharDevice != 0 {
		return false
	}
	if info.Mode().IsRegular() {
		return info.Size() > 0
	}
	stdin := []unix.PollFd{{Fd: 0, Events: unix.POLLIN}}
	_, err = unix.Poll(stdin, 0)
	return err == nil && stdin[0].Revents&unix.POLLIN != 0
}
