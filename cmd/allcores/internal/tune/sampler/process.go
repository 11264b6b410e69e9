package sampler

// A sample is one job of the job loop, on the measured executor.

import (
	"context"
	"errors"
	"fmt"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/template"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/space"
)

const (
	// keptOutput is how many bytes of the end of each stream a Reader sees.
	keptOutput = 1 << 20
	// mostPaused is how many attempts in a row may be dropped because allcores was stopped.
	mostPaused = 10
)

var errAlwaysPaused = errors.New("allcores was stopped or starved during every attempt, so none is a measurement")

func placeholdersOf(axes []space.Axis) template.Names {
	return func(name string) (bool, error) { return isPlaceholder(name, axes) }
}

func valuesOf(params space.Params) template.Values {
	return template.Values{Get: func(name string, _ int) string { return params[name] }}
}

// A process is a command for one setting, with the end of what it printed in its latest attempt.
type process struct {
	command     *template.Command
	params      space.Params
	base        job.Spec
	keepsStdout bool

	stdout, stderr *job.Tail
}

func (c *Command) newProcess(command *template.Command, params space.Params) *process {
	env := command.Env(c.config.Dir, c.sweep.Environment(params)...)
	return &process{
		command: command,
		params:  params,
		base:    job.Spec{Dir: c.config.Dir, Env: env, Timeout: c.config.Timeout},
	}
}

// build is a job.Loop's Build.
func (p *process) build(input.Record, int) (job.Spec, error) {
	p.stdout = &job.Tail{Limit: keptOutput}
	p.stderr = &job.Tail{Limit: keptOutput}
	base := p.base
	base.Stderr = p.stderr
	if p.keepsStdout {
		base.Stdout = p.stdout
	}
	return p.command.Spec(base, valuesOf(p.params))
}

// run runs the process through a loop, which gets its Build from here. If the process does not succeed, the error is
// a [Failure].
func (p *process) run(ctx context.Context, loop job.Loop) (job.Result, error) {
	loop.Build = p.build
	loop.Output = job.OutputBySpec
	result, err := loop.RunOne(ctx, input.Record{})
	if err != nil || result.OK() {
		return result, err
	}
	failure := &Failure{ExitCode: result.Code, Output: p.stderr.Gist(), ending: result.Err().Error()}
	if failure.Output == "" {
		failure.Output = p.stdout.LastLine()
	}
	return result, failure
}

// measure runs a setting until it has an attempt during which allcores was not stopped.
func (c *Command) measure(ctx context.Context, sampled *process) (tune.Sample, error) {
	executor := c.config.Executor
	executor.Place = c.sweep.Placement(sampled.params)
	prepareEach := func(event job.Event) error {
		if _, isStarting := event.(job.Starting); isStarting {
			return c.runPrepare(ctx, sampled.params)
		}
		return nil
	}
	dropPaused := func(attempt *job.Attempt) bool { return attempt.Paused && attempt.Number < mostPaused }
	result, err := sampled.run(ctx, job.Loop{Executor: executor, Listener: prepareEach, Retry: dropPaused})
	if err != nil {
		return tune.Sample{}, err
	}
	if result.Paused {
		return tune.Sample{}, errAlwaysPaused
	}
	return tune.Sample{
		Wall:       result.Wall.Seconds(),
		User:       result.User.Seconds(),
		System:     result.System.Seconds(),
		Throttled:  result.Throttled.Seconds(),
		PeakMemory: result.PeakMemory,
		Switches:   result.Switches,
	}, nil
}

// runPrepare is not measured, so it may leave a server running whose output goes elsewhere.
func (c *Command) runPrepare(ctx context.Context, params space.Params) error {
	if c.prepare == nil {
		return nil
	}
	loop := job.Loop{Executor: c.config.Executor.Fresh, Listener: job.Listeners()}
	if _, err := c.newProcess(c.prepare, params).run(ctx, loop); err != nil {
		return fmt.Errorf("--prepare: %w", err)
	}
	return nil
}
