// Package sampler takes a sample by starting a fresh process, and reads the sample's value from its time or its output.
//
// A [Command] samples any command, and a [GoBench] the benchmarks of a Go package.
package sampler

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/executor"
	"github.com/allcores/allcores/cmd/allcores/internal/template"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/space"
)

// A Config says what a sample runs, and what counts of it. Its commands may use the names of axes as placeholders.
type Config struct {
	// Executor gets the placement of each setting in turn.
	Executor executor.Measured

	Words   []string
	Shell   bool   // If true, Words together are a script for bash.
	Prepare string // a script that runs before each sample, untimed
	Dir     string
	Timeout time.Duration
	// Read gives a sample its value. If it is nil, the value is the wall time.
	Read Reader
	// Paste, if set, stands for Words in the command lines that users see.
	Paste []string
}

// A Reader takes a sample's value from what the command printed.
type Reader func(stdout, stderr []byte) (Reading, error)

// A Reading is what a Reader found.
type Reading struct {
	Value   float64
	Metrics map[string]float64 // by unit
}

// A Failure is the error of a process that did not succeed.
type Failure struct {
	// ExitCode is -1 if the process did not exit by itself.
	ExitCode int
	// Output is the gist of what it printed.
	Output string

	ending string // such as "exit 3" or "timed out"
}

func (f *Failure) Error() string {
	if f.Output == "" {
		return f.ending
	}
	return f.ending + ": " + f.Output
}

// A Command samples the settings of a sweep, with one process for each sample.
type Command struct {
	config  Config
	sweep   space.Sweep
	program *template.Command
	prepare *template.Command // prepare is nil if there is nothing to prepare.
	paste   *template.Template
}

// NewCommand parses a command, and checks that every value of the axes can be applied to it. See [executor.Host]
// for what that check may do.
func NewCommand(config Config, axes []space.Axis) (*Command, error) {
	sampled, err := template.NewCommand(config.Words, config.Shell, placeholdersOf(axes))
	if err != nil {
		return nil, err
	}
	c := &Command{config: config, sweep: space.Sweep{Axes: axes}, program: sampled, paste: sampled.Template}
	if config.Prepare != "" {
		c.prepare, err = template.NewCommand([]string{config.Prepare}, true, placeholdersOf(axes))
		if err != nil {
			return nil, fmt.Errorf("--prepare: %w", err)
		}
	}
	if config.Paste != nil {
		c.paste, err = template.Parse(config.Paste, false, placeholdersOf(axes))
		if err != nil {
			return nil, err
		}
	}
	for _, axis := range axes {
		if err := c.checkAxis(axis); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *Command) checkAxis(axis space.Axis) error {
	if axis.Kind == space.Param && !c.uses(axis.Name) {
		return fmt.Errorf("the command does not use the parameter %s: write {%[1]s} where its value goes", axis.Name)
	}
	if !axis.Kind.Places() {
		return nil
	}
	alone := space.Sweep{Axes: []space.Axis{axis}}
	for params := range alone.All(nil) {
		if err := c.config.Executor.Host.PreparePlacement(alone.Placement(params)); err != nil {
			return err
		}
	}
	return nil
}

func (c *Command) uses(name string) bool {
	return slices.Contains(c.program.Placeholders(), name) ||
		c.prepare != nil && slices.Contains(c.prepare.Placeholders(), name)
}

// isPlaceholder reports whether a name in braces stands for an axis. It refuses one that looks like a mistyped axis,
// and lets a shell's own braces pass, such as {a,b} and {a..z}.
func isPlaceholder(name string, axes []space.Axis) (bool, error) {
	var names []string
	for _, axis := range axes {
		names = append(names, axis.Name)
	}
	if slices.Contains(names, name) {
		return true, nil
	}
	if !space.IsName(name) || strings.Contains(name, "..") {
		return false, nil
	}
	known := "none"
	if len(names) > 0 {
		known = text.List(names, 10)
	}
	return false, fmt.Errorf("the axes are %s, and -p %s=1,2 would add one", known, name)
}

// Sample runs a setting once. If a process does not succeed, the error wraps a [Failure].
func (c *Command) Sample(ctx context.Context, params space.Params) (tune.Sample, error) {
	sampled := c.newProcess(c.program, params)
	sampled.keepsStdout = c.config.Read != nil // Reading it takes time, which would be measured too.
	sample, err := c.measure(ctx, sampled)
	if err != nil {
		return tune.Sample{}, err
	}
	if c.config.Read == nil {
		sample.Value = sample.Wall
		return sample, nil
	}

	reading, err := c.config.Read(sampled.stdout.Bytes(), sampled.stderr.Bytes())
	if err != nil {
		return tune.Sample{}, err
	}
	sample.Value = reading.Value
	sample.Metrics = reading.Metrics
	return sample, nil
}

// CommandLine returns a line for a shell that runs a setting.
func (c *Command) CommandLine(params space.Params) string {
	args, _ := c.paste.Expand(valuesOf(params)) // Sample reports this error, and fails the setting.
	parts := slices.Concat(c.assignments(params), c.execPrefix(params), []string{text.ShellLine(args...)})
	return strings.Join(parts, " ")
}

// assignments returns the words that set a setting's environment variables.
func (c *Command) assignments(params space.Params) []string {
	var words []string
	needsEnv := false
	for _, variable := range c.sweep.Environment(params) {
		name, value, _ := strings.Cut(variable, "=")
		words = append(words, name+"="+text.ShellLine(value))
		if strings.ContainsAny(name, ".-") { // A shell cannot assign to such a name.
			needsEnv = true
		}
	}
	if needsEnv {
		return slices.Insert(words, 0, "env")
	}
	return words
}

// execPrefix returns the words that apply a setting's placement, if it has one.
func (c *Command) execPrefix(params space.Params) []string {
	var flags []string
	for _, axis := range c.sweep.Axes {
		value := params[axis.Name]
		if axis.Kind.Places() && value != space.None {
			flags = append(flags, "--"+string(axis.Kind)+"="+value)
		}
	}
	if len(flags) == 0 {
		return nil
	}
	return slices.Concat([]string{"allcores", "exec", "--keep-env"}, flags, []string{"--"})
}
