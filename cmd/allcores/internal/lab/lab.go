// Package lab answers classic questions about concurrency for this machine. An experiment declares settings of a
// workload, which tune measures, and how to read the result.
package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/scratch"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
	"github.com/allcores/allcores/internal/cpu"
)

const defaultRuns = 6 // the least that gives a median a 95% interval

// An experiment has the name of its workload.
type experiment struct {
	order          int
	name, question string
	measure        string // what the workload's time is for
	published      string
	sweeps         func(*setup) []sweep
	findings       func(reading) []string
}

// experiments has one from each file.
var experiments []experiment

// Names lists the experiments in order.
func Names() (names []string) {
	for _, e := range slices.SortedFunc(slices.Values(experiments), func(a, b experiment) int { return a.order - b.order }) {
		names = append(names, e.name)
	}
	return names
}

// A setup is what an experiment chooses its axes by.
type setup struct {
	cpu.Budget
	full    bool
	leftOut []string
}

func choose[T any](s *setup, small, published T) T {
	if s.full {
		return published
	}
	return small
}

// upToCPUs returns the powers of two below the CPUs, their number, and some more counts.
func (s *setup) upToCPUs(more ...int) []string {
	counts := append([]int{s.Workers()}, more...)
	for n := 1; n < s.Workers(); n *= 2 {
		counts = append(counts, n)
	}
	return tune.Counts(counts...)
}

// A sweep gives each parameter to the workload as --NAME=VALUE, unless flags has other words for the value.
type sweep struct {
	title string
	axes  []tune.Axis
	flags map[string][]string
}

func param(name string, values ...string) tune.Axis { return tune.NewAxis(tune.Param, name, values...) }

// each is a parameter whose values are different work, and so do not compete.
func each(name string, values ...string) tune.Axis {
	axis := param(name, values...)
	axis.Separate = true
	return axis
}

// An executor runs allcores work.
type executor struct {
	sweep
	lab  *Lab
	name string
}

func (e executor) command(params tune.Params) (*tune.Command, error) {
	args := []string{"work", e.name}
	var placing []tune.Axis
	for _, axis := range e.axes {
		value := params[axis.Name]
		if flags, special := e.flags[value]; axis.Kind != tune.Param {
			placing = append(placing, tune.NewAxis(axis.Kind, axis.Name, value))
		} else if special {
			args = append(args, flags...)
		} else {
			args = append(args, "--"+axis.Name+"="+value)
		}
	}
	if e.lab.Full {
		args = append(args, "--full")
	}
	self, selfErr := os.Executable()
	cache, cacheErr := e.lab.cache.Path()
	c := &tune.Command{
		Words: slices.Concat([]string{self}, args, []string{"--bench", "--cache", cache}),
		Paste: append([]string{"allcores"}, args...), Read: tune.ReadBenchmark,
	}
	return c, cmp.Or(selfErr, cacheErr, c.Bind(placing))
}

// Sample implements tune.Executor.
func (e executor) Sample(ctx context.Context, params tune.Params) (sample tune.Sample, err error) {
	c, err := e.command(params)
	if err == nil {
		sample, err = c.Sample(ctx, params)
	}
	if err != nil && ctx.Err() == nil {
		if reason, refused := strings.CutPrefix(err.Error(), "exit 2: allcores: "); refused {
			return sample, errors.New(reason)
		}
		e.lab.Broken = true
	}
	return sample, err
}

// CommandLine implements tune.Executor.
func (e executor) CommandLine(params tune.Params) string {
	if c, err := e.command(params); err == nil {
		return c.CommandLine(params)
	}
	return ""
}

// A Lab runs experiments.
type Lab struct {
	Full    bool
	Runs    int
	Console *ui.Console
	// Broken is set when a workload crashed or gave a wrong answer, as opposed to saying that it cannot run here.
	Broken bool

	cache scratch.Dir
}

// Run runs the named experiments, or all, and shows each as it ends. When ctx ends, it returns those so far.
func (l *Lab) Run(ctx context.Context, names []string, show func(*tune.Results) error) (all []*tune.Results, err error) {
	if len(names) == 0 {
		names = Names()
	}
	// All are planned first, since getting the right to set a quota may start this program anew.
	var planned []func() (*tune.Results, error)
	for _, name := range names {
		at := slices.IndexFunc(experiments, func(e experiment) bool { return e.name == name })
		if at < 0 {
			return nil, fmt.Errorf("there is no experiment %q: there are %s", name, text.List(Names(), len(experiments)))
		}
		s := &setup{Budget: cpu.ReadBudget(), full: l.Full}
		sweeps := experiments[at].sweeps(s)
		planned = append(planned, func() (*tune.Results, error) {
			plan := tune.Plan{Runs: cmp.Or(l.Runs, defaultRuns), Seed: uint64(time.Now().UnixNano()), Progress: l.Console.Progress(name)}
			defer plan.Progress.End()
			return experiments[at].run(ctx, plan, s, sweeps, func(w sweep) tune.Executor { return executor{w, l, name} })
		})
	}
	if _, err := l.cache.Path(); err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, l.cache.Remove()) }()
	for i := 0; i < len(planned) && ctx.Err() == nil && err == nil; i++ {
		var results *tune.Results
		if results, err = planned[i](); err == nil {
			all, err = append(all, results), show(results)
		}
	}
	return all, err
}

func (e experiment) run(ctx context.Context, plan tune.Plan, s *setup, sweeps []sweep, executorFor func(sweep) tune.Executor) (*tune.Results, error) {
	plan.Command, plan.Exhaustive, plan.Cold, plan.Label = "allcores work "+e.name, true, s.full, e.name
	plan.Objective = tune.Objective{Name: cmp.Or(e.measure, "time"), Seconds: true}
	for _, w := range sweeps {
		plan.Sweeps, plan.Executors = append(plan.Sweeps, tune.Sweep{Title: w.title, Axes: w.axes}), append(plan.Executors, executorFor(w))
	}
	results, err := tune.Run(ctx, plan)
	if err != nil {
		return nil, err
	}
	findings := slices.DeleteFunc(e.findings(reading{results}), func(finding string) bool { return finding == "" })
	results.Experiment = &tune.Experiment{Name: e.name, Question: e.question, Published: e.published, Findings: findings, LeftOut: s.leftOut}
	return results, nil
}
