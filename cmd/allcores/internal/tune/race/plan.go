// Package race decides which setting to sample next, and when to stop.
//
// Samples are taken in rounds. A round samples each remaining setting once, in a new order, so that drift and heat
// hit all alike. A tuning has up to three stages:
//
//  1. The search picks a shortlist, if there are too many settings to enter them all.
//  2. The race drops each setting as soon as it cannot beat the leader by enough to matter.
//  3. The confirmation takes fresh samples of the finalists. A race stops when things look decided, which favours
//     luck, so claims about the finalists rest on these samples alone.
//
// An exhaustive plan skips all three, and gives each setting the same number of rounds. So does a comparison, which
// takes as many rounds as its answer needs.
package race

import (
	"context"
	"fmt"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/space"
)

// maxListed is the largest number of settings that a plan may enumerate. A larger sweep can only be searched.
const maxListed = 100_000

// A Sampler measures the settings of one sweep.
type Sampler interface {
	// Sample runs a setting once. An error fails the setting.
	Sample(ctx context.Context, params space.Params) (tune.Sample, error)
	// CommandLine says how a user would run the setting.
	CommandLine(params space.Params) string
}

// A Target is a sweep with the means to measure it.
type Target struct {
	Sweep   space.Sweep
	Sampler Sampler
	// Describe, if set, adds what else is known of a new setting.
	Describe func(*tune.Summary)
}

// A Plan is what to tune, and how.
type Plan struct {
	Command   string // It is only recorded.
	Targets   []Target
	Objective tune.Objective
	// Experiment is set for an experiment of the lab, and Gate for a comparison.
	Experiment *tune.Experiment
	Gate       *tune.Gate

	// SameOutput fails a setting whose stdout is not the baseline's, and MaxMemory one whose peak is above it.
	SameOutput bool
	MaxMemory  int64

	Exhaustive bool
	// Runs is the number of samples of each setting, or in a race the most in each stage. 0 means the default.
	Runs int
	// MinRuns is the fewest samples of each command in a comparison.
	MinRuns int
	// Warmup is the number of unrecorded runs of each setting, besides the one run that comes before all others.
	Warmup int
	// SkipFirstRun leaves out that first run, which is worth doing when samples take long. Set it only in an exhaustive
	// plan or a comparison: other plans use the first run's time to choose between a race and a search.
	SkipFirstRun bool
	// Budget is the time after which no sample starts. 0 means no limit.
	Budget time.Duration
	Seed   uint64

	// OnEvent, if set, is told of the progress. It is called on the goroutine of Run, between samples.
	OnEvent func(Event)
	// Save, if set, is given the results so far from time to time, so that they outlive a kill. It must not keep them.
	Save func(*tune.Results)
}

func (p *Plan) validate() error {
	size := 0.0
	for _, target := range p.Targets {
		if err := target.Sweep.Validate(); err != nil {
			return err
		}
		size += target.Sweep.Size()
		tooManyContests := target.Sweep.Separate().Size() > maxListed
		if tooManyContests || p.Exhaustive && size > maxListed {
			return fmt.Errorf("%.3g settings are too many to try them all: the most is %d", size, maxListed)
		}
	}
	return nil
}

// size returns the number of settings.
func (p *Plan) size() float64 {
	size := 0.0
	for _, target := range p.Targets {
		size += target.Sweep.Size()
	}
	return size
}

// rounds returns the number of rounds for a stage that has the given default.
func (p *Plan) rounds(byDefault int) int {
	if p.Runs > 0 {
		return p.Runs
	}
	return byDefault
}
