package main

import (
	"errors"
	"os"

	"github.com/allcores/allcores/cmd/allcores/internal/proc"
	command "github.com/allcores/allcores/cmd/allcores/internal/template"
)

type execCommand struct {
	placementFlags
	KeepEnv bool  `help:"Do not set GOMAXPROCS, OMP_NUM_THREADS and their kin."`
	Command words `arg:"" passthrough:"partial" help:"The program and its arguments."`
}

func (*execCommand) Help() string {
	return `GOMAXPROCS, OMP_NUM_THREADS and their kin are set to the real budget, unless they are set already.

Examples:

  allcores exec -- ./server
  allcores exec --cpus 1.5 --pin 0-3 --nice 10 -- make test`
}

func (c *execCommand) Run() (err error) {
	cmd, place := &proc.Command{Args: c.Command.command()}, c.placement()
	if len(cmd.Args) == 0 {
		return errors.New("no command was given")
	}
	if cmd.Path, err = command.Find(cmd.Args[0]); err != nil {
		return err
	}
	if err := place.Prepare(); err != nil {
		return err
	}
	if cmd.Env = os.Environ(); !c.KeepEnv {
		cmd.Env = proc.BudgetEnv(place.Budget().Workers())
	}
	status, err := proc.Exec(cmd, place)
	if err != nil {
		return err
	}
	return exitStatus(status)
}
