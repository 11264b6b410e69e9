package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/proc"
	command "github.com/allcores/allcores/cmd/allcores/internal/template"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/internal/cpu"
)

// keptOutput is how much of the end of each stream a Reader sees.
const keptOutput = 1 << 20

// A Reader takes a sample's value from what the command printed.
type Reader func(sample *Sample, stdout, stderr []byte) error

// A Command is an Executor that starts a process for each sample.
type Command struct {
	Words   []string
	Shell   bool
	Prepare string // a shell command that runs before each sample
	Dir     string
	Timeout time.Duration
	Read    Reader // nil for the wall time
	// Paste, if set, stands for Words in a command line.
	Paste []string

	axes                     []Axis
	template, prepare, paste *command.Template
}

// Bind parses the command for some axes, and checks that each can be applied.
func (c *Command) Bind(axes []Axis) (err error) {
	c.axes = axes
	if c.template, err = c.parse(c.Words, c.Shell); err != nil {
		return err
	}
	used := c.template.Placeholders()
	if c.Prepare != "" {
		if c.prepare, err = c.parse([]string{c.Prepare}, true); err != nil {
			return fmt.Errorf("--prepare: %w", err)
		}
		used = append(used, c.prepare.Placeholders()...)
	}
	if c.paste = c.template; c.Paste != nil {
		if c.paste, err = command.Parse(c.Paste, false, c.isPlaceholder); err != nil {
			return err
		}
	}
	for _, axis := range axes {
		if axis.Kind == Param && !slices.Contains(used, axis.Name) {
			return fmt.Errorf("the command does not use the parameter %s: write {%[1]s} where its value goes", axis.Name)
		}
		for _, value := range axis.Values {
			if err := placement([]Axis{axis}, Params{axis.Name: value}).Prepare(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Command) parse(words []string, shell bool) (*command.Template, error) {
	template, err := command.Parse(words, shell, c.isPlaceholder)
	if err == nil {
		_, err = template.Resolve(false)
	}
	return template, err
}

func (c *Command) isPlaceholder(name string) (bool, error) {
	var known []string
	for _, axis := range c.axes {
		known = append(known, axis.Name)
	}
	if found := slices.Contains(known, name); found || !isName(name) || strings.Contains(name, "..") {
		return found, nil
	}
	return false, fmt.Errorf("the axes are %s, and -p %s=1,2 would add one", cmp.Or(text.List(known, 10), "none"), name)
}

func placement(axes []Axis, params Params) (place proc.Placement) {
	for _, axis := range axes {
		switch value := params[axis.Name]; { // the values were checked with their axis
		case value == None:
		case axis.Kind == Pin:
			place.Pin, _ = cpu.ParseSet(value)
		case axis.Kind == Quota:
			place.Quota, _ = cpu.ParseQuota(value)
		case axis.Kind == Nice:
			nice, _ := strconv.Atoi(value)
			place.Nice = &nice
		}
	}
	return place
}

func (c *Command) variables(params Params) (set []string) {
	for _, axis := range c.axes {
		switch value := params[axis.Name]; {
		case value == None:
		case axis.Kind == Env:
			set = append(set, axis.Name+"="+value)
		case axis.Kind == GoMaxProcs:
			set = append(set, "GOMAXPROCS="+value)
		}
	}
	return set
}

func expand(template *command.Template, params Params) ([]string, error) {
	return template.Expand(command.Values{Get: func(name string, _ int) string { return params[name] }})
}

// CommandLine implements Executor.
func (c *Command) CommandLine(params Params) string {
	var line, place []string
	for _, variable := range c.variables(params) {
		name, value, _ := strings.Cut(variable, "=")
		if line = append(line, name+"="+text.ShellLine(value)); strings.ContainsAny(name, ".-") && line[0] != "env" {
			line = slices.Insert(line, 0, "env")
		}
	}
	for _, axis := range c.axes {
		if value := params[axis.Name]; value != None && (axis.Kind == Pin || axis.Kind == Nice || axis.Kind == Quota) {
			place = append(place, "--"+string(axis.Kind)+"="+value)
		}
	}
	if place != nil {
		line = append(line, "allcores exec --keep-env "+strings.Join(place, " ")+" --")
	}
	args, _ := expand(c.paste, params) // Sample reports the error
	return strings.Join(append(line, text.ShellLine(args...)), " ")
}

// Sample implements Executor.
func (c *Command) Sample(ctx context.Context, params Params) (Sample, error) {
	if c.prepare != nil {
		if _, err := c.run(ctx, c.prepare, params, proc.Placement{}, nil); err != nil {
			return Sample{}, fmt.Errorf("--prepare: %w", err)
		}
	}
	return c.run(ctx, c.template, params, placement(c.axes, params), c.Read)
}

func (c *Command) run(ctx context.Context, template *command.Template, params Params, place proc.Placement, read Reader) (Sample, error) {
	args, err := expand(template, params)
	if err != nil {
		return Sample{}, err
	}
	stdout, stderr := &proc.Tail{Limit: keptOutput}, &proc.Tail{Limit: keptOutput}
	cmd := &proc.Command{Args: args, Env: proc.SetEnv(os.Environ(), c.variables(params)...), Dir: c.Dir, Timeout: c.Timeout, Stderr: stderr}
	if cmd.Path, err = template.Path(args, c.Dir); err != nil {
		return Sample{}, err
	}
	if read != nil { // otherwise reading would be measured too
		cmd.Stdout = stdout
	}
	result := proc.Measure(ctx, cmd, place)
	if !result.OK() {
		return Sample{}, errors.New(strings.TrimSuffix(result.String()+": "+cmp.Or(stderr.Gist(), stdout.LastLine()), ": "))
	}
	sample := Sample{
		Value: result.Wall.Seconds(), Wall: result.Wall.Seconds(), User: result.User.Seconds(), System: result.System.Seconds(),
		Throttled: result.Throttled.Seconds(), PeakMemory: result.PeakMemory, Switches: result.Switches,
	}
	if read != nil {
		err = read(&sample, stdout.Bytes(), stderr.Bytes())
	}
	return sample, err
}
