//go:build unix

package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/allcores/allcores/cmd/allcores/internal/executor"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/machine"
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
	// A session's leader has no shell above it, and would hang up the terminal for all.
	if session, err := unix.Getsid(0); err != nil || session == os.Getpid() {
		return executor.NewSession, false
	}
	if runtime.GOOS != "linux" || unix.IoctlSetInt(terminal, unix.TIOCNOTTY, 0) != nil {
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

// replaceWith runs a program in this process's place, and returns its exit status unless it could replace this
// process.
//
// It stays as the parent to remove a quota's group, and as a container's first process: there the kernel would drop
// the signals that the program has no handler for, and someone has to reap orphans.
func replaceWith(program job.Spec, place machine.Placement) (status int, err error) {
	if place.Quota == 0 && os.Getpid() != 1 {
		return 0, place.OnThread(func() error {
			return cannotStart(program, syscall.Exec(program.Path, program.Args, program.Env))
		})
	}
	signals := make(chan os.Signal, 32)
	notifyUnlessIgnored(signals, unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2,
		unix.SIGALRM, unix.SIGWINCH, unix.SIGCONT, unix.SIGABRT)
	if place.Quota == 0 {
		return runAsChild(program, place, signals, func() error { return nil })
	}
	err = inQuotaGroup(place.Quota, func(group *machine.QuotaGroup) error {
		var err error
		status, err = runAsChild(program, place, signals, group.Leave)
		return err
	})
	return status, err
}

func runAsChild(
	program job.Spec,
	place machine.Placement,
	signals <-chan os.Signal,
	afterStart func() error,
) (int, error) {
	var pid int
	err := place.OnThread(func() error {
		var err error
		pid, err = syscall.ForkExec(
			program.Path,
			program.Args,
			&syscall.ProcAttr{Env: program.Env, Files: []uintptr{0, 1, 2}},
		)
		return err
	})
	if err != nil {
		return 0, cannotStart(program, err)
	}
	go forwardSignals(signals, pid)
	afterErr := afterStart()
	status, err := reapUntil(pid)
	return status, errors.Join(afterErr, err)
}

func cannotStart(program job.Spec, err error) error {
	return fmt.Errorf("cannot start %s: %w", program.Args[0], err)
}

func forwardSignals(signals <-chan os.Signal, pid int) {
	for received := range signals {
		// A terminal has sent these to the program too, and a second Ctrl-C often means "skip the clean-up".
		isFromKeys := received == unix.SIGINT || received == unix.SIGQUIT
		if !isFromKeys || !isInForeground() {
			_ = unix.Kill(pid, received.(syscall.Signal)) // This fails once the program has ended.
		}
	}
}

func isInForeground() bool {
	for fd := range 3 {
		if group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP); err == nil {
			return int(int32(group)) == syscall.Getpgrp()
		}
	}
	return false
}

// reapUntil reaps any child, until it is this one. It returns the status that a shell would.
func reapUntil(pid int) (int, error) {
	for {
		var status syscall.WaitStatus
		ended, err := syscall.Wait4(-1, &status, 0, nil)
		if err != nil && !errors.Is(err, syscall.EINTR) {
			return 0, os.NewSyscallError("wait", err)
		}
		if ended != pid {
			continue
		}
		if status.Signaled() {
			return 128 + int(status.Signal()), nil
		}
		return status.ExitStatus(), nil
	}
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
