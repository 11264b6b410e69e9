package main

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"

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
	child := &exec.Cmd{
		Path: program.Path, Args: program.Args, Env: program.Env,
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
	}
	err := child.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode(), nil
	}
	return 0, err
}

// stdinHasData cannot tell here.
func stdinHasData() bool { return false }
