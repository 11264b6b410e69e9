package sampler

// This file is all that the package needs of templates and processes.

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/proc"
	"github.com/allcores/allcores/cmd/allcores/internal/template"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/space"
)

// keptOutput is how many bytes of the end of each stream a Reader sees.
const keptOutput = 1 << 20

// CheckPlacement returns why a placement cannot be applied. To get the right to set a quota, it may start this whole
// program anew, so it must be called before any work is done.
func CheckPlacement(placement space.Placement) error { return proc.Placement(placement).Prepare() }

// A program is a command whose placeholders are the names of axes.
type program struct{ template *template.Template }

// parseProgram parses a command that is only to be shown.
func parseProgram(words []string, shell bool, axes []space.Axis) (*program, error) {
	parsed, err := template.Parse(words, shell, func(name string) (bool, error) { return isPlaceholder(name, axes) })
	if err != nil {
		return nil, err
	}
	return &program{template: parsed}, nil
}

// findProgram parses a command that is to be run, and so must exist.
func findProgram(words []string, shell bool, axes []space.Axis) (*program, error) {
	p, err := parseProgram(words, shell, axes)
	if err != nil {
		return nil, err
	}
	if _, err := p.template.Resolve(false); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *program) uses(placeholder string) bool {
	return slices.Contains(p.template.Placeholders(), placeholder)
}

func (p *program) expand(params space.Params) ([]string, error) {
	return p.template.Expand(template.Values{Get: func(name string, _ int) string { return params[name] }})
}

// An invocation says how to run a program once.
type invocation struct {
	params     space.Params
	variables  []string // NAME=value, besides the inherited ones
	dir        string
	timeout    time.Duration
	placement  space.Placement
	keepStdout bool
}

// A measurement is what a process that succeeded cost and printed. Its sample has no value yet.
type measurement struct {
	sample         tune.Sample
	stdout, stderr []byte
}

// measure runs the program once. If the process does not succeed, the error is a [Failure].
func (p *program) measure(ctx context.Context, run invocation) (measurement, error) {
	args, err := p.expand(run.params)
	if err != nil {
		return measurement{}, err
	}
	path, err := p.template.Path(args, run.dir)
	if err != nil {
		return measurement{}, err
	}
	stdout := &proc.Tail{Limit: keptOutput}
	stderr := &proc.Tail{Limit: keptOutput}
	command := &proc.Command{
		Path:    path,
		Args:    args,
		Env:     proc.SetEnv(os.Environ(), run.variables...),
		Dir:     run.dir,
		Timeout: run.timeout,
		Stderr:  stderr,
	}
	if run.keepStdout {
		command.Stdout = stdout
	}

	result := proc.Measure(ctx, command, proc.Placement(run.placement))
	if !result.OK() {
		failure := &Failure{ExitCode: result.Exit, Output: stderr.Gist(), ending: result.String()}
		if failure.Output == "" {
			failure.Output = stdout.LastLine()
		}
		return measurement{}, failure
	}
	sample := tune.Sample{
		Wall:       result.Wall.Seconds(),
		User:       result.User.Seconds(),
		System:     result.System.Seconds(),
		Throttled:  result.Throttled.Seconds(),
		PeakMemory: result.PeakMemory,
		Switches:   result.Switches,
	}
	return measurement{sample: sample, stdout: stdout.Bytes(), stderr: stderr.Bytes()}, nil
}

// output runs a tool, such as the go command, and returns its stdout. An empty dir is the current directory.
func output(ctx context.Context, dir string, args ...string) ([]byte, error) {
	return proc.Output(ctx, dir, args...)
}
