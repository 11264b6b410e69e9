// Package workload holds the built-in loads that the lab measures.
//
// A [Workload] is a struct whose tags make its fields the flags of allcores work. It builds a [Trial], which keeps
// three things apart: setting up, the work that is timed, and checking the answer. The check is what keeps a
// compiler, or a bug, from making the work fast by skipping it.
package workload

import (
	"context"
	"errors"
	"runtime"

	"github.com/allcores/allcores/cmd/allcores/internal/machine"
)

// A Workload sets up a trial.
type Workload interface {
	NewTrial(ctx context.Context, env *Env) (*Trial, error)
}

// All has the workloads as subcommands.
type All struct {
	Primes   Primes   `cmd:"" help:"Count the primes in a range by trial division."`
	Workers  Workers  `cmd:"" help:"Hash or count on any number of goroutines, with and without allocating."`
	IO       IO       `cmd:"" help:"Run units that mostly wait."`
	Dispatch Dispatch `cmd:"" help:"Hand out empty tasks, to GOMAXPROCS workers."`
	Jobs     Jobs     `cmd:"" help:"Run a tool over the files of a generated archive."`
	Tool     Tool     `cmd:"" help:"Stand in for a compiler." hidden:""`
	Quota    Quota    `cmd:"" help:"Find the first primes with a chain of goroutines and channels."`
	Float    Float    `cmd:"" help:"Sum a series in Go or C."`
	Pingpong PingPong `cmd:"" help:"Pass a counter back and forth between two parties."`
	Memory   Memory   `cmd:"" help:"Read an array far larger than the caches."`
	Cache    Cache    `cmd:"" help:"Chase pointers, share a cache line, or move between CPUs."`
}

func example(args string) string { return "Example:\n\n  allcores work " + args }

// maxWorkers keeps a mistyped count from filling the memory with goroutines.
const maxWorkers = 1_000_000

// A Count is a flag that must be at least 1. If it is left out, it is 0.
type Count int

// Validate implements the flag parser's check.
func (c Count) Validate() error {
	if c < 1 || c > 2e9 {
		return errors.New("it must be from 1 to 2,000,000,000")
	}
	return nil
}

// or returns the count, or a default if it was left out.
func (c Count) or(byDefault int) int {
	if c == 0 {
		return byDefault
	}
	return int(c)
}

// defaultWorkers returns GOMAXPROCS if someone has changed it, as go test -cpu does. Otherwise it returns the CPU
// budget, since Go's default can be above the budget.
func defaultWorkers() int {
	budget := machine.ReadBudget()
	procs := runtime.GOMAXPROCS(0)
	if procs != budget.GoDefault() {
		return procs
	}
	return budget.Workers()
}
