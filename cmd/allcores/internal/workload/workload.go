// Package workload holds the built-in loads. Each checks its own answer, and takes its size from its fields, whose
// tags make them flags.
package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/scratch"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
	"github.com/allcores/allcores/internal/cpu"
)

// A Workload sets up a trial.
type Workload interface {
	Prepare(ctx context.Context, env *Env) (*Trial, error)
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

// An Env is what a workload may use besides its flags.
type Env struct {
	Full    bool   // use the published sizes
	Cache   string // where programs and inputs that take long to make are kept; by default, only for this run
	Console *ui.Console

	scratch scratch.Dir
}

// Close removes what was made for this run.
func (e *Env) Close() error { return e.scratch.Remove() }

func (e *Env) cacheDir() (string, error) {
	if e.Cache != "" {
		return scratch.Resolve(e.Cache)
	}
	return e.scratch.Path()
}

// defaultWorkers follows GOMAXPROCS, and so go test -cpu. Go's own choice may be above the budget.
func defaultWorkers() int {
	budget := cpu.ReadBudget()
	if procs := runtime.GOMAXPROCS(0); procs != budget.GoDefault() {
		return procs
	}
	return budget.Workers()
}

// size returns the user's choice, or else the default.
func size[T comparable](env *Env, chosen, small, published T) T {
	if env.Full {
		return cmp.Or(chosen, published)
	}
	return cmp.Or(chosen, small)
}

// A Count is a flag that must be at least 1. Left out, it is 0.
type Count int

// Validate implements the flag parser's check.
func (c Count) Validate() error {
	if c < 1 || c > 2e9 {
		return errors.New("it must be from 1 to 2,000,000,000")
	}
	return nil
}

// A Trial is work that is ready to be timed, any number of times.
type Trial struct {
	// Ops is how many operations the time is divided by; 0 counts as 1.
	Ops Count
	// Run does the work. It may set Elapsed and Metrics.
	Run func(ctx context.Context, m *Measurement) error
	// Answer checks the last run.
	Answer func() (string, error)
	// Allocations says that they, and the collector's pauses, are part of the question.
	Allocations bool
}

// A Measurement is one run of a trial.
type Measurement struct {
	Answer  string
	Elapsed time.Duration
	Metrics map[string]float64 // by unit
}

// ErrWrongAnswer is the cause when a workload fails its own check.
var ErrWrongAnswer = errors.New("wrong answer")

func checked[T comparable](got, want T) (string, error) {
	if got != want {
		return "", fmt.Errorf("%w: %v, where %v is right", ErrWrongAnswer, got, want)
	}
	return fmt.Sprint(got), nil
}

// Measure runs a trial once, and checks it.
func (t *Trial) Measure(ctx context.Context) (m Measurement, err error) {
	m.Metrics = map[string]float64{}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	start := time.Now()
	if err := t.Run(ctx, &m); err != nil {
		return m, err
	}
	m.Elapsed = cmp.Or(m.Elapsed, time.Since(start), 1)
	ops := float64(max(1, t.Ops))
	if m.Metrics["ns/op"] = float64(m.Elapsed) / ops; t.Allocations {
		runtime.ReadMemStats(&after)
		m.Metrics["allocs/op"] = float64(after.Mallocs-before.Mallocs) / ops
		m.Metrics["GC-pause-ns/op"] = float64(after.PauseTotalNs-before.PauseTotalNs) / ops
	}
	m.Answer, err = t.Answer()
	return m, err
}

// BenchmarkLine writes the measurement in Go's benchmark format.
func (m Measurement) BenchmarkLine() string {
	line := "BenchmarkWork 1"
	for _, unit := range slices.Sorted(maps.Keys(m.Metrics)) {
		line += fmt.Sprintf(" %.9g %s", m.Metrics[unit], unit)
	}
	return line
}
