package main

// This file has what tune and compare share: the flags that say how a sample runs, and the running of a plan.

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/race"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/sampler"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
	"github.com/allcores/allcores/cmd/allcores/internal/ui/report"
)

// nullName is the value of --input or --output that stands for the null device.
const nullName = "null"

// sampleFlags say how each sample is run.
type sampleFlags struct {
	Warmup        count    `help:"Run each command N times before its first sample, without recording those runs." short:"w" placeholder:"N"`
	Budget        duration `help:"Start no sample after this time." placeholder:"1m"`
	Timeout       duration `help:"Count a run that takes longer as a failure." placeholder:"30s"`
	Input         string   `help:"The file that each run reads as stdin: - for allcores' own, or null (default: null)." placeholder:"FILE"`
	IgnoreFailure bool     `help:"Count a run whatever its exit status." short:"i" aliases:"expect-failures"`
}

func (f sampleFlags) newRunner(h *host) *sampler.Runner {
	return &sampler.Runner{
		Executor:      h.measured(),
		Timeout:       time.Duration(f.Timeout),
		IgnoreFailure: f.IgnoreFailure,
		Rewarm:        int(f.Warmup),
	}
}

// connectInput gives the runner its stdin. It may consume allcores' own stdin, so call it only after the placements
// are prepared, since preparing a quota can restart this process.
func (f sampleFlags) connectInput(ctx context.Context, runner *sampler.Runner, scratch *store.TempDir) error {
	var err error
	switch {
	case f.Input == "":
		runner.UserHasPiped = stdinHasData
	case f.Input == nullName:
	case input.IsPipe(f.Input): // A pipe can be read only once, so the samples read a copy.
		runner.Stdin, err = input.SavePipe(ctx, f.Input, scratch)
	case input.IsDirectory(f.Input):
		err = fmt.Errorf("%s is a directory", f.Input)
	default:
		runner.Stdin, err = store.Resolve(f.Input)
	}
	if err != nil {
		return fmt.Errorf("--input: %w", err)
	}
	return nil
}

// runPlan takes the samples, and then lets the runner clean up. It may return both results and an error.
func runPlan(
	ctx context.Context, con *ui.Console, plan race.Plan, runner *sampler.Runner, exports resultExports,
) (*tune.Results, error) {
	progress := con.Progress("sampling")
	defer progress.End()
	plan.Seed = rand.Uint64()
	plan.OnEvent = report.TuneProgress(progress)
	plan.Save = func(results *tune.Results) { exports.saveEarly([]*tune.Results{results}) }
	results, err := race.Run(ctx, plan)
	return results, errors.Join(err, runner.Close(ctx))
}
