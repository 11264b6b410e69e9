package proc

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
)

// Exec runs a command with this process's streams, and returns its exit status.
func Exec(cmd *Command, place Placement) (int, error) {
	if err := place.Check(); err != nil {
		return 0, err
	}
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // the console tells the command itself
	child := &exec.Cmd{Path: cmd.Path, Args: cmd.Args, Env: cmd.Env, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	err := child.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode(), nil
	}
	return 0, err
}
