package main

import (
	"errors"
	"os"

	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/template"
)

type execCommand struct {
	placementFlags
	KeepEnv bool  `help:"Do not set GOMAXPROCS, OMP_NUM_THREADS or any other thread count."`
	Command words `arg:"" passthrough:"partial" help:"The program and its arguments."`
}

func (*execCommand) Help() string {
	return `GOMAXPROCS is set to the number of CPUs that the program really has. So are OMP_NUM_THREADS and similar
variables, where their libraries could not find that out. A variable that you have set stays as it is.

Examples:

  allcores exec -- ./server
  allcores exec --cpus 1.5 --pin 0-3 --nice 10 -- make test`
}

func (c *execCommand) Run() error {
	args := c.Command.command()
	if len(args) == 0 {
		return errors.New("no command was given")
	}
	path, err := template.Find(args[0])
	if err != nil {
		return err
	}
	place := c.placement()
	if err := preparePlacement(place); err != nil {
		return err
	}
	env := os.Environ()
	if !c.KeepEnv {
		env = job.SetEnv(env, threadSettings(place.Budget())...)
	}
	status, err := replaceWith(job.Spec{Path: path, Args: args, Env: env}, place)
	if err != nil {
		return err
	}
	return exitStatus(status)
}
