package main

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/allcores/allcores/cmd/allcores/internal/executor"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/machine"
)

// Windows has no controlling terminal and no Ctrl-Z, and no lock is held that jobs could share.

func leaveTerminal() (isolation executor.Isolation, canSuspend bool) { return executor.NewGroup, false }

func suspendOnCtrlZ(*executor.Fresh) {}

func passToJobs(*os.File) (int, error) { return 0, errors.ErrUnsupported }

func shareWithJobs(*os.File) (undo func(), err error) { return func() {}, nil }

// replaceWith runs a program with this process's streams, and returns its exit status. preparePlacement has refused
// any placement.
func replaceWith(program job.Spec, _ machine.Placement) (int, error) {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // The console tells the program itself.
	child, err := executor.WindowsCommand(&program)
	if err != nil {
		return 0, err
	}
	child.Stdin = os.Stdin
	child.Stdout = os.Stdout
	child.Stderr = os.Stderr
	err = child.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode(), nil
	}
	return 0, err
}

var peekNamedPipe = windows.NewLazySystemDLL("kernel32.dll").NewProc("PeekNamedPipe")

// stdinHasData reports whether something is waiting there, from a pipe or a file. It reads none of it.
func stdinHasData() bool {
	if info, err := os.Stdin.Stat(); err == nil && info.Mode().IsRegular() {
		return info.Size() > 0
	}
	var waiting uint32 // It stays 0 if stdin is no pipe.
	_, _, _ = peekNamedPipe.Call(os.Stdin.Fd(), 0, 0, 0, uintptr(unsafe.Pointer(&waiting)), 0)
	return waiting > 0
}
