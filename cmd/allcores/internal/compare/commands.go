// Package compare answers one question: is the new one the same as the old, and is it faster?
//
// Command lines become the settings of a tuning, which tune samples and judges. Over a corpus, golden compares the
// outputs, and this package times each input. It also compares two saved tunings.
package compare

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/race"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/sampler"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/space"
)

const (
	// commandAxis is the one axis of a comparison. Its values name the commands.
	commandAxis = "command"
	// maxCommands is far more than can be told apart. Larger spaces are for tune.
	maxCommands = 1000
)

// A Parameter has values for {Name}, which go into the lines as text, before any shell reads them.
type Parameter struct {
	Name   string
	Values []string
}

// Lines are the commands as the user gave them.
type Lines struct {
	Commands   []string
	Parameters []Parameter
	// Checkouts, if there are any, each run all commands.
	Checkouts []Checkout
	// Each of these is empty, or has one entry for all commands, or one for each.
	Setup, Prepare, Conclude, Cleanup, StdoutFiles []string
	// Names follows the same rule, except that it may also name only the first few commands.
	Names []string
	Shell Shell
}

// A Command is one thing that is compared, with its parameters filled in.
type Command struct {
	Name, Line string
	Parameters map[string]string
	// Checkout is nil for the current directory.
	Checkout *Checkout
	Recipe   sampler.Recipe

	// label is the Name, with details added where another command has the same Name.
	label string
	// position is the index of the command's line in Lines.Commands.
	position int
	runs     int
}

// Expand returns a command for each line, checkout and combination of parameters. The first is the baseline.
func (l Lines) Expand() ([]*Command, error) {
	commands, err := l.combine()
	if err != nil {
		return nil, err
	}
	var lines []string
	for _, command := range commands {
		lines = append(lines, command.Line)
	}
	// Starting a shell takes a millisecond or two. If only some commands paid for that, it would pass for a difference.
	shell := l.Shell.forAll(lines)
	for i, command := range commands {
		if err := l.complete(command, shell, i, len(commands)); err != nil {
			return nil, err
		}
	}
	labelUniquely(commands)
	return commands, nil
}

func (l Lines) combine() ([]*Command, error) {
	if len(l.Commands) == 0 {
		return nil, errors.New("no command was given")
	}
	var commands []*Command
	for i, line := range l.Commands {
		commands = append(commands, &Command{Line: line, position: i, Parameters: map[string]string{}})
	}
	var err error
	for _, parameter := range l.Parameters {
		if _, isKnown := commands[0].Parameters[parameter.Name]; isKnown {
			return nil, fmt.Errorf("the parameter %s is given twice", parameter.Name)
		}
		commands, err = multiply(commands, len(parameter.Values), func(command *Command, i int) {
			command.Parameters = maps.Clone(command.Parameters)
			command.Parameters[parameter.Name] = parameter.Values[i]
		})
		if err != nil {
			return nil, err
		}
	}
	if len(l.Checkouts) > 0 {
		commands, err = multiply(commands, len(l.Checkouts), func(command *Command, i int) {
			command.Checkout = &l.Checkouts[i]
		})
	}
	for _, command := range commands {
		command.Line = command.fill(command.Line)
	}
	return commands, err
}

// multiply returns several copies of each command, and calls vary on each copy with its number.
func multiply(commands []*Command, copies int, vary func(command *Command, i int)) ([]*Command, error) {
	if copies*len(commands) > maxCommands {
		return nil, fmt.Errorf("that makes more than %d commands: use allcores tune to search that many", maxCommands)
	}
	var all []*Command
	for i := range copies {
		for _, command := range commands {
			copied := *command
			vary(&copied, i)
			all = append(all, &copied)
		}
	}
	return all, nil
}

func (c *Command) fill(text string) string {
	var pairs []string
	for name, value := range c.Parameters {
		pairs = append(pairs, "{"+name+"}", value)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// complete gives a command its name and its recipe. index is its position among all count commands.
func (l Lines) complete(c *Command, shell Shell, index, count int) error {
	pick := func(flag string, given []string) (string, error) {
		switch len(given) {
		case 0:
			return "", nil
		case 1:
			return c.fill(given[0]), nil
		case len(l.Commands):
			return c.fill(given[c.position]), nil
		case count:
			return c.fill(given[index]), nil
		default:
			return "", fmt.Errorf("%s is given %d times: give it once, or once for each command", flag, len(given))
		}
	}

	recipe := &c.Recipe
	if c.Checkout != nil {
		recipe.Dir = c.Checkout.Dir
		recipe.Sources = c.Checkout.sources()
	}
	var err error
	recipe.Command, err = shell.args(c.Line)
	if err != nil {
		return fmt.Errorf("%s: %w", c.Line, err)
	}
	recipe.Env = shell.env(c.Checkout)
	recipe.StdoutFile, err = pick("--output", l.StdoutFiles)
	if err != nil {
		return err
	}
	for _, script := range []struct {
		flag  string
		given []string
		args  *[]string
	}{
		{"--setup", l.Setup, &recipe.Setup},
		{"--prepare", l.Prepare, &recipe.Prepare},
		{"--conclude", l.Conclude, &recipe.Conclude},
		{"--cleanup", l.Cleanup, &recipe.Cleanup},
	} {
		line, err := pick(script.flag, script.given)
		if err != nil {
			return err
		}
		if strings.TrimSpace(line) == "" {
			continue
		}
		*script.args, err = l.Shell.forAll([]string{line}).args(line)
		if err != nil {
			return fmt.Errorf("%s: %w", script.flag, err)
		}
	}
	c.Name, err = l.nameOf(c, index, count)
	return err
}

func (l Lines) nameOf(c *Command, index, count int) (string, error) {
	switch {
	case len(l.Names) > count:
		return "", fmt.Errorf("there are %d names for %d commands", len(l.Names), count)
	case len(l.Names) == len(l.Commands):
		return c.fill(l.Names[c.position]), nil
	case index < len(l.Names):
		return c.fill(l.Names[index]), nil
	case c.Checkout == nil:
		return c.Line, nil
	case count == len(l.Checkouts):
		return c.Checkout.Revision, nil
	default:
		return c.Checkout.Revision + ": " + c.Line, nil
	}
}

// labelUniquely tells commands of one name apart by their revision and parameters, and then by a number.
func labelUniquely(commands []*Command) {
	uses := map[string]int{}
	for _, c := range commands {
		uses[c.Name]++
	}
	isTaken := map[string]bool{}
	for _, c := range commands {
		var details []string
		if c.Checkout != nil && c.Checkout.Revision != c.Name {
			details = append(details, c.Checkout.Revision)
		}
		for _, name := range slices.Sorted(maps.Keys(c.Parameters)) {
			details = append(details, name+"="+c.Parameters[name])
		}
		label := c.Name
		if uses[c.Name] > 1 && details != nil {
			label += " (" + strings.Join(details, " ") + ")"
		}
		c.label = label
		for number := 2; isTaken[c.label]; number++ {
			c.label = label + " (" + strconv.Itoa(number) + ")"
		}
		isTaken[c.label] = true
	}
}

// Target returns the commands as the settings of a tuning. warmups is how many runs of each only warm it up.
func Target(commands []*Command, runner *sampler.Runner, warmups int) race.Target {
	s := commandSampler{runner: runner, warmups: warmups, byLabel: map[string]*Command{}}
	var labels []string
	for _, command := range commands {
		labels = append(labels, command.label)
		s.byLabel[command.label] = command
	}
	describe := func(summary *tune.Summary) {
		command := s.byLabel[summary.Params[commandAxis]]
		summary.Name = command.Name
		summary.Parameters = command.Parameters
	}
	axis := space.NewAxis(space.Param, commandAxis, labels...)
	return race.Target{Sweep: space.Sweep{Axes: []space.Axis{axis}}, Sampler: s, Describe: describe}
}

// Label returns what a command of a comparison is called.
func Label(s *tune.Setting) string { return s.Params[commandAxis] }

type commandSampler struct {
	runner  *sampler.Runner
	warmups int
	byLabel map[string]*Command
}

func (s commandSampler) CommandLine(params space.Params) string {
	return s.byLabel[params[commandAxis]].Line
}

func (s commandSampler) Sample(ctx context.Context, params space.Params) (tune.Sample, error) {
	command := s.byLabel[params[commandAxis]]
	// Command lines that were written for hyperfine use HYPERFINE_ITERATION to name their logs.
	iteration := strconv.Itoa(command.runs - s.warmups)
	if command.runs < s.warmups {
		iteration = "warmup-" + strconv.Itoa(command.runs)
	}
	command.runs++
	recipe := command.Recipe
	recipe.OwnEnv = []string{"HYPERFINE_ITERATION=" + iteration}

	sample, err := s.runner.Sample(ctx, recipe)
	if err != nil && command.Checkout != nil {
		err = command.Checkout.explain(err, command.Line)
	}
	if err == nil && command.Checkout != nil && command.runs == 1 { // Only now has the setup run.
		if err := command.Checkout.checkRunsOwnBuild(command.Line); err != nil {
			return sample, tune.FatalError{Err: err}
		}
	}
	return sample, err
}
