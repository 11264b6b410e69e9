package main

import (
	"errors"
	"os"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
	cluster "github.com/allcores/allcores/cmd/allcores/internal/slurm"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
)

type clusterFlags struct {
	Shard     input.Shard `help:"Take only this part of the inputs, with K from 1." placeholder:"K/N" xor:"spread"`
	Slurm     *int        `help:"Run as a Slurm job array of N shards, over a shared file system." placeholder:"N" xor:"spread,failing,results"`
	Sbatch    []string    `help:"An option for sbatch, such as --time=30. Give it once for each." placeholder:"OPTION" sep:"none"`
	SlurmTask string      `hidden:""` // the array's directory, when this process is one of its tasks
}

func (f clusterFlags) submits() bool { return f.Slurm != nil && f.SlurmTask == "" }

func (f clusterFlags) check() error {
	if f.submits() {
		return cluster.Check(*f.Slurm, f.Sbatch)
	}
	if f.Slurm == nil && (f.Sbatch != nil || f.SlurmTask != "") {
		return errors.New("--sbatch needs --slurm")
	}
	return nil
}

func (f clusterFlags) shard() input.Shard {
	if f.SlurmTask != "" {
		return input.Shard{Index: cluster.TaskIndex(), Count: *f.Slurm}
	}
	return f.Shard
}

// array has each task run this same command line, of which subcommand is the start.
func (f clusterFlags) array(con *ui.Console, subcommand ...string) *cluster.Array {
	return &cluster.Array{
		Tasks: *f.Slurm, Options: f.Sbatch, Console: con,
		Args: func(dir string) []string {
			return append(append(subcommand, "--slurm-task="+dir), os.Args[1+len(subcommand):]...)
		},
	}
}
