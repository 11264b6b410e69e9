// Package sampler takes a sample by starting a fresh process, and reads the sample's value from its time or its output.
//
// A [Runner] runs a [Recipe]. A [Command] makes the recipes of any command's settings, and a [GoBench] those of the
// benchmarks of a Go package.
package sampler

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/template"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/space"
)

// A Config says what a sample runs. Its commands may use the names of axes as placeholders.
type Config struct {
	Runner *Runner

	Words []string
	Shell bool // If true, Words together are a script for bash.
	// These are scripts for bash, or "". [Recipe] says when they run.
	Setup, Prepare, Conclude, Cleanup string
	Dir                               string
	// Paste, if set, stands for Words in the command lines that users see.
	Paste []string
}

// A Command samples the settings of a sweep, with one process for each sample.
type Command struct {
	config Config
	sweep  space.Sweep
}

// NewCommand parses a command, and checks that every value of the axes can be applied to it. Checking a quota can
// restart this process: see [executor.Host].
func NewCommand(config Config, axes []space.Axis) (*Command, error) {
	c := &Command{config: config, sweep: space.Sweep{Axes: axes}}
	used, err := c.placeholders()
	if err != nil {
		return nil, err
	}
	for _, axis := range axes {
		if axis.Kind == space.Param && !slices.Contains(used, axis.Name) {
			return nil, fmt.Errorf("the command does not use the parameter %s: write {%[1]s} where its value goes",
				axis.Name)
		}
		if err := c.checkWords(axis); err != nil {
			return nil, err
		}
		if err := c.checkPlacements(axis); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// placeholders returns the names that the command and its scripts use.
func (c *Command) placeholders() ([]string, error) {
	names := func(name string) (bool, error) { return isPlaceholder(name, c.sweep.Axes) }
	parsed, err := template.Parse(c.config.Words, c.config.Shell, names)
	if err != nil {
		return nil, err
	}
	if c.config.Setup == "" && c.config.Prepare == "" { // Otherwise the program may not have been made yet.
		if _, err := template.NewCommand(c.config.Words, c.config.Shell, names); err != nil {
			return nil, err
		}
	}
	used := parsed.Placeholders()
	for _, script := range c.scripts(new(Recipe)) {
		parsed, err := template.Parse([]string{script.source}, true, names)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", script.flag, err)
		}
		used = append(used, parsed.Placeholders()...)
	}
	return used, nil
}

// A script is one of the user's scripts, such as that of --setup. args points to the recipe's field for it.
type script struct {
	flag, source string
	args         *[]string
}

func (c *Command) scripts(recipe *Recipe) []script {
	return slices.DeleteFunc([]script{
		{"--setup", c.config.Setup, &recipe.Setup},
		{"--prepare", c.config.Prepare, &recipe.Prepare},
		{"--conclude", c.config.Conclude, &recipe.Conclude},
		{"--cleanup", c.config.Cleanup, &recipe.Cleanup},
	}, func(s script) bool { return s.source == "" })
}

func (c *Command) checkPlacements(axis space.Axis) error {
	if !axis.Kind.Places() {
		return nil
	}
	alone := space.Sweep{Axes: []space.Axis{axis}}
	for params := range alone.All(nil) {
		if err := c.config.Runner.Executor.Host.PreparePlacement(alone.Placement(params)); err != nil {
			return err
		}
	}
	return nil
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
	recipe := Recipe{Dir: c.config.Dir, Place: c.sweep.Placement(params)}
	recipe.Env = template.Env(c.config.Dir, c.config.Shell, c.sweep.Environment(params)...)
	var err error
	recipe.Command, err = c.expand(c.config.Words, c.config.Shell, params)
	if err != nil {
		return tune.Sample{}, err
	}
	for _, script := range c.scripts(&recipe) {
		*script.args, err = c.expand([]string{script.source}, true, params)
		if err != nil {
			return tune.Sample{}, fmt.Errorf("%s: %w", script.flag, err)
		}
	}
	return c.config.Runner.Sample(ctx, recipe)
}

// CommandLine returns a line for a shell that runs a setting.
func (c *Command) CommandLine(params space.Params) string {
	words := c.config.Words
	if c.config.Paste != nil {
		words = c.config.Paste
	}
	args, _ := c.expand(words, c.config.Shell, params) // Sample reports this error, and fails the setting.
	line := c.sweep.Prefix(params) + text.ShellLine(args...)

	// A setup that depends on the setting must run again, since another setting may have run last.
	names := func(name string) (bool, error) { return isPlaceholder(name, c.sweep.Axes) }
	setup, err := template.Parse([]string{c.config.Setup}, true, names)
	if err != nil || len(setup.Placeholders()) == 0 {
		return line
	}
	setupArgs, _ := c.expand([]string{c.config.Setup}, true, params) // Sample reports this error too.
	return text.ShellLine(setupArgs...) + " && " + line
}
