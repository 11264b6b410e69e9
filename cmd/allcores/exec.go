package main

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/template"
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
		env = job.SetEnv(env, threadSettings(place.Budget().Workers())...)
	}
	status, err := replaceWith(job.Spec{Path: path, Args: args, Env: env}, place)
	if err != nil {
		return err
	}
	return exitStatus(status)
}

// threadVariables tell common runtimes and libraries how many threads to use.
var threadVariables = []string{
	"GOMAXPROCS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS",
	"RAYON_NUM_THREADS", "TOKIO_WORKER_THREADS", "JULIA_CPU_THREADS", "PYTHON_CPU_COUNT", "DOTNET_PROCESSOR_COUNT",
}

// setByAllcores lists what an outer allcores has set, so that an inner one does not take that for the user's choice.
const setByAllcores = "ALLCORES_SET"

// forcedThreadSettings returns NAME=value for every thread count.
func forcedThreadSettings(threads int) []string {
	var settings []string
	for _, name := range threadVariables {
		settings = append(settings, name+"="+strconv.Itoa(threads))
	}
	return settings
}

// threadSettings returns NAME=value for each thread count that the user has not chosen.
func threadSettings(workers int) []string {
	outer := strings.Fields(os.Getenv(setByAllcores))
	isChosen := func(name string) bool {
		value := os.Getenv(name)
		return value != "" && !slices.Contains(outer, name+"="+value)
	}
	var settings []string
	for _, name := range threadVariables {
		// These libraries fall back on OpenMP's variable, and their own would override the user's choice there.
		followsOpenMP := name == "OPENBLAS_NUM_THREADS" || name == "MKL_NUM_THREADS"
		if isChosen(name) || followsOpenMP && isChosen("OMP_NUM_THREADS") {
			continue
		}
		settings = append(settings, name+"="+strconv.Itoa(workers))
	}
	return append(settings, setByAllcores+"="+strings.Join(settings, " "))
}
