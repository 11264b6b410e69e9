//go:build unix

package proc

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

// Exec runs a command in this process's place, and returns its exit status unless it could replace this process.
//
// It stays as the parent to remove a quota's group, and as a container's first process: there the kernel would drop
// the signals that the command has no handler for, and someone has to reap orphans.
func Exec(cmd *Command, place Placement) (status int, err error) {
	if place.Quota == 0 && os.Getpid() != 1 {
		return 0, place.onThread(func() error { return cannotStart(cmd, syscall.Exec(cmd.Path, cmd.Args, cmd.Env)) })
	}
	signals := make(chan os.Signal, 32)
	for _, passed := range []os.Signal{
		unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGWINCH, unix.SIGCONT, unix.SIGABRT,
	} {
		if !signal.Ignored(passed) { // as under nohup, which the command must inherit
			signal.Notify(signals, passed)
		}
	}
	_, err = Within(place.Quota, func(leave func() error) error {
		var pid int
		if err := place.onThread(func() (err error) {
			pid, err = syscall.ForkExec(cmd.Path, cmd.Args, &syscall.ProcAttr{Env: cmd.Env, Files: []uintptr{0, 1, 2}})
			return cannotStart(cmd, err)
		}); err != nil {
			return err
		}
		go forward(signals, pid)
		leaveErr := leave()
		status, err = reapUntil(pid)
		return errors.Join(leaveErr, err)
	})
	return status, err
}

func cannotStart(cmd *Command, err error) error {
	if err != nil {
		return fmt.Errorf("cannot start %s: %w", cmd.Args[0], err)
	}
	return nil
}

func forward(signals <-chan os.Signal, pid int) {
	for received := range signals {
		// A terminal has sent these to the command too, and a second Ctrl-C often means "skip the clean-up".
		if fromKeys := received == unix.SIGINT || received == unix.SIGQUIT; !fromKeys || !inForeground() {
			_ = unix.Kill(pid, received.(syscall.Signal)) // fails once it has ended
		}
	}
}

func inForeground() bool {
	for fd := range 3 {
		if group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP); err == nil {
			return int(int32(group)) == syscall.Getpgrp()
		}
	}
	return false
}

func reapUntil(pid int) (int, error) {
	for {
		var status syscall.WaitStatus
		switch ended, err := syscall.Wait4(-1, &status, 0, nil); {
		case err != nil && !errors.Is(err, syscall.EINTR):
			return 0, os.NewSyscallError("wait", err)
		case ended != pid:
		case status.Signaled():
			return 128 + int(status.Signal()), nil
		default:
			return status.ExitStatus(), nil
		}
	}
}
