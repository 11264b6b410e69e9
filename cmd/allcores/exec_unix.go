//go:build unix

package main

// exec takes the program's place wherever it can, since only then do signals, job control and the exit status work
// exactly as without it. A parent could not tell a signal that the terminal has sent to both from one that only it got.

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/machine"
)

// replaceWith runs a program in this process's place. It returns an exit status only if it had to stay as the parent.
func replaceWith(program job.Spec, place machine.Placement) (status int, err error) {
	run := func(group *machine.QuotaGroup) error {
		if os.Getpid() == 1 {
			status, err = runAsInit(program, place, group)
			return err
		}
		return replaceProcess(program, place, group)
	}
	if place.Quota == 0 {
		err = run(nil)
	} else {
		err = inQuotaGroup(place.Quota, run)
	}
	return status, err
}

// replaceProcess returns only if it fails. group is nil without a quota.
func replaceProcess(program job.Spec, place machine.Placement, group *machine.QuotaGroup) error {
	if group != nil {
		if err := startJanitor(group); err != nil {
			return err
		}
	}
	return place.OnThread(func() error {
		return cannotStart(program, syscall.Exec(program.Path, program.Args, program.Env))
	})
}

// runAsInit is for a container's first process. There the kernel would drop the signals that the program has no
// handler for, and someone has to reap orphans.
func runAsInit(program job.Spec, place machine.Placement, group *machine.QuotaGroup) (int, error) {
	signals := make(chan os.Signal, 32)
	notifyUnlessIgnored(signals, forwardedSignals()...)
	// In a process group of its own, the program alone gets the terminal's signals. All others are passed on.
	terminal, hasTerminal := foregroundTerminal()
	attributes := &syscall.ProcAttr{
		Env:   program.Env,
		Files: []uintptr{0, 1, 2},
		Sys:   &syscall.SysProcAttr{Setpgid: true, Foreground: hasTerminal, Ctty: terminal},
	}
	var pid int
	err := place.OnThread(func() error {
		var err error
		pid, err = syscall.ForkExec(program.Path, program.Args, attributes)
		return err
	})
	if err != nil {
		return 0, cannotStart(program, err)
	}
	go func() {
		for received := range signals {
			_ = unix.Kill(pid, received.(syscall.Signal)) // This fails once the program has ended.
		}
	}()
	var leaveErr error
	if group != nil {
		leaveErr = group.Leave()
	}
	status, err := reapUntil(pid)
	return status, errors.Join(leaveErr, err)
}

// forwardedSignals returns every signal that a container image could name as its STOPSIGNAL, real-time ones included.
func forwardedSignals() []os.Signal {
	const highest = 64
	// These are about this process itself. Go's scheduler uses SIGURG.
	own := []syscall.Signal{unix.SIGCHLD, unix.SIGURG, unix.SIGPIPE, unix.SIGTTIN, unix.SIGTTOU}
	var signals []os.Signal
	for number := syscall.Signal(1); number <= highest; number++ {
		if !slices.Contains(own, number) {
			signals = append(signals, number)
		}
	}
	return signals
}

func cannotStart(program job.Spec, err error) error {
	return fmt.Errorf("cannot start %s: %w", program.Args[0], err)
}

// foregroundTerminal returns a descriptor of the terminal, if this process is in its foreground.
func foregroundTerminal() (fd int, ok bool) {
	for fd := range 3 {
		if group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP); err == nil {
			return fd, int(int32(group)) == syscall.Getpgrp()
		}
	}
	return 0, false
}

// reapUntil reaps children until the one with this pid has ended. It returns that child's status, as a shell would.
func reapUntil(pid int) (int, error) {
	for {
		var status syscall.WaitStatus
		ended, err := syscall.Wait4(-1, &status, syscall.WUNTRACED, nil)
		if err != nil && !errors.Is(err, syscall.EINTR) {
			return 0, os.NewSyscallError("wait", err)
		}
		if ended != pid {
			continue
		}
		if status.Stopped() {
			if status.StopSignal() == unix.SIGTSTP {
				_ = unix.Kill(-pid, unix.SIGCONT) // No shell is there to resume it after Ctrl-Z.
			}
			continue
		}
		if status.Signaled() {
			return 128 + int(status.Signal()), nil
		}
		return status.ExitStatus(), nil
	}
}
