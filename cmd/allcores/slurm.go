package main

import (
	"errors"
	"os"
	"slices"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/slurm"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
)

// clusterFlags spread run or golden check over several machines.
type clusterFlags struct {
	Shard  input.Shard `help:"Split the inputs into N parts, and take only part K, counting from 1." placeholder:"K/N" xor:"spread"`
	Slurm  *int        `help:"Run as a Slurm job array of N shards, over a shared file system." placeholder:"N" xor:"spread,failing,results"`
	Sbatch []string    `help:"An option for sbatch, such as --time=30. Give it once for each." placeholder:"OPTION" sep:"none"`
	// SlurmTask is the array's directory, when this process is one of its tasks.
	SlurmTask string `hidden:""`
}

func (f clusterFlags) isTask() bool  { return f.SlurmTask != "" }
func (f clusterFlags) submits() bool { return f.Slurm != nil && !f.isTask() }

func (f clusterFlags) check() error {
	if f.submits() {
		return slurm.Check(*f.Slurm, f.Sbatch)
	}
	if f.Slurm == nil && (f.Sbatch != nil || f.isTask()) {
		return errors.New("--sbatch needs --slurm")
	}
	return nil
}

func (f clusterFlags) shard() input.Shard {
	if f.isTask() && f.Slurm != nil {
		return input.Shard{Index: slurm.TaskIndex(), Count: *f.Slurm}
	}
	return f.Shard
}

// newArray has each task run this same command line, which starts with the words of subcommand.
func (f clusterFlags) newArray(h *host, con *ui.Console, parent string, subcommand ...string) (*slurm.Array, error) {
	args := func(dir string) []string {
		return slices.Concat(subcommand, []string{"--slurm-task=" + dir}, os.Args[1+len(subcommand):])
	}
	return slurm.NewArray(slurm.Options{
		Tasks:    *f.Slurm,
		Sbatch:   f.Sbatch,
		Args:     args,
		Parent:   parent,
		Executor: h.fresh,
		Listener: con.SlurmListener(),
	})
}
