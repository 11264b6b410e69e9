package lab

// Each sample is a run of allcores work, so that no setting inherits threads, a heap or a placement from another.

import (
	"context"
	"errors"
	"slices"

	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/race"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/sampler"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/space"
)

// RefusalStatus is the exit status with which allcores work --for-lab says that a workload cannot run here, after
// it has printed the reason. The usual status of 2 would not do, since a Go program that crashes also exits with it.
const RefusalStatus = 69 // EX_UNAVAILABLE in sysexits.h

// A refusal is the error of a workload that cannot run here, for lack of a compiler for example.
type refusal struct{ reason string }

func (r refusal) Error() string { return r.reason }

// A workSampler samples one sweep of a workload.
type workSampler struct {
	Options
	self     string // the path of this program
	workload string
	sweep    sweep
	cache    *store.TempDir
}

func (w *workSampler) Sample(ctx context.Context, params space.Params) (tune.Sample, error) {
	command, err := w.command(params)
	if err != nil {
		return tune.Sample{}, err
	}
	sample, err := command.Sample(ctx, params)
	failure, ok := errors.AsType[*sampler.Failure](err)
	if ok && failure.ExitCode == RefusalStatus {
		return tune.Sample{}, refusal{reason: failure.Output}
	}
	return sample, err
}

func (w *workSampler) CommandLine(params space.Params) string {
	command, err := w.command(params)
	if err != nil {
		return "" // Sample reports this error, and fails the setting.
	}
	return command.CommandLine(params)
}

// command returns the command for one setting. No one template fits all, as a value may stand for several flags.
func (w *workSampler) command(params space.Params) (*sampler.Command, error) {
	cache, err := w.cache.Path()
	if err != nil {
		return nil, err
	}
	args := []string{"work", w.workload}
	var otherAxes []space.Axis
	for _, axis := range w.sweep.axes {
		value := params[axis.Name]
		if axis.Kind == space.Param {
			args = append(args, w.sweep.flagsFor(axis.Name, value)...)
		} else {
			otherAxes = append(otherAxes, space.NewAxis(axis.Kind, axis.Name, value))
		}
	}
	if w.Full {
		args = append(args, "--full")
	}
	config := sampler.Config{
		Runner: &sampler.Runner{Executor: w.Executor, Read: sampler.ReadBenchmark},
		Words:  slices.Concat([]string{w.self}, args, []string{"--bench", "--for-lab", "--cache", cache}),
		Paste:  slices.Concat([]string{"allcores"}, args),
	}
	return sampler.NewCommand(config, otherAxes)
}

func (s sweep) flagsFor(name, value string) []string {
	if flags, ok := s.flags[value]; ok {
		return flags
	}
	return []string{"--" + name + "=" + value}
}

// A breakageDetector notes when a sample fails for any reason but a refusal or an interruption.
type breakageDetector struct {
	race.Sampler
	broken *bool
}

func (d breakageDetector) Sample(ctx context.Context, params space.Params) (tune.Sample, error) {
	sample, err := d.Sampler.Sample(ctx, params)
	_, refused := errors.AsType[refusal](err)
	if err != nil && !refused && ctx.Err() == nil {
		*d.broken = true
	}
	return sample, err
}
