// Package lab answers classic questions about concurrency for this machine.
//
// An experiment is one file. It declares a question, the settings of the workload that has its name, and how to read
// the measurements as [Finding] values. Package race samples the settings, each as a run of allcores work, and
// package report words the findings.
package lab

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/executor"
	"github.com/allcores/allcores/cmd/allcores/internal/machine"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/race"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/space"
)

const defaultRuns = 6 // This is the least that gives a median a 95% interval.

// experiments returns all experiments, in the order in which they run.
func experiments() []experiment {
	return []experiment{
		primesExperiment(),
		workersExperiment(),
		ioExperiment(),
		dispatchExperiment(),
		jobsExperiment(),
		quotaExperiment(),
		floatExperiment(),
		pingPongExperiment(),
		memoryExperiment(),
		cacheExperiment(),
	}
}

// Names lists the experiments in order.
func Names() []string {
	var names []string
	for _, e := range experiments() {
		names = append(names, e.name)
	}
	return names
}

// Options say how to run the experiments.
type Options struct {
	Executor executor.Measured

	Full bool // If true, the workloads have their published sizes.
	Runs int  // the samples of each setting, or 0 for the default
}

// A Lab is some experiments that are ready to run.
type Lab struct {
	Plans []*Plan

	cache *store.TempDir // The workloads keep compiled programs and generated inputs here.
}

// New plans the named experiments, or all if none is named. Call Close afterwards.
//
// All are planned before anything runs or a file is made, since getting the right to set a quota can restart this
// process.
func New(names []string, options Options) (*Lab, error) {
	if len(names) == 0 {
		names = Names()
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}

	l := &Lab{cache: new(store.TempDir)}
	for _, name := range names {
		e, err := findExperiment(name)
		if err != nil {
			return nil, err
		}
		plan := newPlan(e, options, func(s sweep) race.Sampler {
			return &workSampler{Options: options, self: self, workload: name, sweep: s, cache: l.cache}
		})
		l.Plans = append(l.Plans, plan)
	}
	if _, err := l.cache.Path(); err != nil {
		return nil, err
	}
	return l, nil
}

// Close removes what the workloads have kept.
func (l *Lab) Close() error { return l.cache.Remove() }

func findExperiment(name string) (experiment, error) {
	all := experiments()
	i := slices.IndexFunc(all, func(e experiment) bool { return e.name == name })
	if i < 0 {
		return experiment{}, fmt.Errorf("there is no experiment %q: there are %s", name, text.List(Names(), len(all)))
	}
	return all[i], nil
}

// A Plan is an experiment with its settings for this machine.
type Plan struct {
	experiment experiment
	omissions  []Omission
	race       race.Plan
}

func newPlan(e experiment, options Options, samplerFor func(sweep) race.Sampler) *Plan {
	plan := race.Plan{
		Command:      "allcores work " + e.name,
		Objective:    tune.Objective{Name: e.measure, Seconds: true},
		Experiment:   &tune.Experiment{Name: e.name, Question: e.question, Published: e.published},
		Exhaustive:   true,
		Runs:         options.Runs,
		SkipFirstRun: options.Full,
		Seed:         uint64(time.Now().UnixNano()),
	}
	if plan.Runs == 0 {
		plan.Runs = defaultRuns
	}
	setup := &setup{Budget: machine.ReadBudget(), host: options.Executor.Host, full: options.Full}
	for _, s := range e.sweeps(setup) {
		target := race.Target{Sweep: space.Sweep{Title: s.title, Axes: s.axes}, Sampler: samplerFor(s)}
		plan.Targets = append(plan.Targets, target)
	}
	return &Plan{experiment: e, omissions: setup.omissions, race: plan}
}

// Name returns the experiment's name.
func (p *Plan) Name() string { return p.experiment.name }

// An Outcome is what an experiment measured and found.
type Outcome struct {
	Name      string
	Question  string
	Published string // what is commonly reported
	Results   *tune.Results
	Findings  []Finding
	Omissions []Omission
	// Broken is true if a workload crashed or gave a wrong answer. One that says it cannot run here is not broken.
	Broken bool
}

// An Omission is a part of an experiment that could not be planned.
type Omission struct {
	Subject string // a plural, such as "Quotas"
	Cause   error
	Advice  string
}

// Run runs the experiment. If ctx ends first, the findings rest on the samples so far. onEvent and save become the
// OnEvent and Save of the [race.Plan].
func (p *Plan) Run(ctx context.Context, onEvent func(race.Event), save func(*tune.Results)) (*Outcome, error) {
	e := p.experiment
	outcome := &Outcome{Name: e.name, Question: e.question, Published: e.published, Omissions: p.omissions}

	plan := p.race
	plan.OnEvent = onEvent
	plan.Save = save
	plan.Targets = slices.Clone(plan.Targets)
	for i, target := range plan.Targets {
		plan.Targets[i].Sampler = breakageDetector{Sampler: target.Sampler, broken: &outcome.Broken}
	}
	results, err := race.Run(ctx, plan)
	if err != nil {
		return nil, err
	}

	outcome.Results = results
	outcome.Findings = slices.DeleteFunc(e.findings(newReading(results)), func(f Finding) bool { return f == nil })
	return outcome, nil
}
