package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/machine"

	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/template"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/race"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/sampler"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/space"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
)

// tuneCommand turns its flags into a plan, races it, and shows the results.
type tuneCommand struct {
	Axes struct {
		Param      []string `help:"Values for {NAME} in the command." short:"p" placeholder:"NAME=VALUES" sep:"none"`
		Args       []string `help:"Like -p, but each value is any number of arguments, such as a set of flags." placeholder:"NAME=VALUES" sep:"none"`
		Env        []string `help:"Values for an environment variable." placeholder:"NAME=VALUES" sep:"none"`
		GoMaxProcs []string `help:"Values for GOMAXPROCS." name:"gomaxprocs" placeholder:"VALUES" sep:"none"`
		Pin        []string `help:"A set of CPUs. Give the flag once for each." placeholder:"0-3,8" sep:"none"`
		Nice       []string `help:"Nice values." placeholder:"VALUES" sep:"none"`
		CPUs       []string `help:"CPU quotas. A larger quota is nearly always faster, so tune names a best setting for each." name:"cpus" placeholder:"VALUES" sep:"none"`
	} `embed:"" group:"Axes"`

	Minimize   string   `help:"Minimize the number that this expression finds in the command's output. The word memory minimizes peak memory." placeholder:"REGEX" xor:"aim" group:"Aim"`
	Maximize   string   `help:"Maximize the number that this expression finds in the command's output." placeholder:"REGEX" xor:"aim" group:"Aim"`
	GoBench    string   `help:"Tune the benchmarks of a Go package. Words after -- go to its test binary." placeholder:"PACKAGE" xor:"shell" group:"Aim"`
	Bench      string   `help:"Only the benchmarks that match." placeholder:"REGEX" group:"Aim"`
	SameOutput bool     `help:"Rule out a setting whose stdout differs from the baseline's." group:"Aim"`
	MaxMemory  byteSize `help:"Rule out a setting whose peak memory is above this." placeholder:"SIZE" group:"Aim"`

	Exhaustive bool        `help:"Sample every setting equally often, instead of dropping slow ones early." group:"Sampling"`
	Runs       count       `help:"The samples of each setting with --exhaustive (default: 10). Without it, the most samples in each stage." placeholder:"N" group:"Sampling"`
	Sample     sampleFlags `embed:"" group:"Sampling"`
	Shell      bool        `help:"Run the command as a bash script, with pipefail." xor:"shell" group:"Sampling"`

	Setup    string `help:"Run once before the samples. If it has placeholders, run it whenever their values change." placeholder:"SCRIPT" group:"Scripts"`
	Prepare  string `help:"Run before each sample." placeholder:"SCRIPT" group:"Scripts"`
	Conclude string `help:"Run after each sample. What it prints counts for --same-output." placeholder:"SCRIPT" group:"Scripts"`
	Cleanup  string `help:"Run to undo --setup, and at the end." placeholder:"SCRIPT" group:"Scripts"`

	Export  exportFlags `embed:"" group:"Exports (- is stdout)"`
	Command words       `arg:"" optional:"" passthrough:"partial" help:"The program and its arguments."`
}

func (*tuneCommand) Help() string {
	return "Each flag under Axes is an axis, and a setting is one value from each. " +
		"Values are lists and ranges: 1,2,4 or 1..16 or 0..100:10 or 1..64:x2. none means inherited. " +
		`With no axis, GOMAXPROCS and pinning are swept.

Examples:

  allcores tune -p level=1..9 -- gzip -{level} -c big.log
  allcores tune --cpus 0.5,1,none --env OMP_NUM_THREADS=1..4 --html report.html -- ./solver
  allcores tune --go-bench ./pkg --bench Parse --gomaxprocs 1,2,4,8`
}

func (c *tuneCommand) Run(ctx context.Context, h *host, con *ui.Console, parsed *kong.Context) (err error) {
	axes, err := c.axes()
	if err != nil {
		return err
	}
	exports := c.Export.formats()
	if err := exports.check(); err != nil {
		return err
	}
	used := slices.Concat(c.Command, []string{c.Sample.Input}, template.LikelyPaths(strings.Join(c.Command, " ")))
	if err := exports.checkNotAmong(used); err != nil {
		return err
	}

	c.noteLikelyMistakes(con, parsed, axes)

	var scratch store.TempDir
	defer func() {
		if removeErr := scratch.Remove(); err == nil {
			err = removeErr
		}
	}()
	runner := c.Sample.newRunner(h)
	runner.ComparesOutput = c.SameOutput
	plan, err := c.plan(ctx, runner, axes, &scratch)
	if err != nil {
		return err
	}
	if err := c.Sample.connectInput(ctx, runner, &scratch); err != nil {
		return err
	}
	results, runErr := runPlan(ctx, con, plan, runner, exports)
	if results == nil {
		return runErr
	}

	// The exports are written even if stdout is closed, so that the samples are not lost.
	showErr := exports.show(con, results)
	writeErr := exports.write(con, []*tune.Results{results})
	if err := errors.Join(runErr, showErr, writeErr); err != nil {
		return err
	}
	return failedUnless(results.Best != nil)
}

// checkIsOneCommand refuses arguments that all look like commands, as in tune 'gzip -1 x' 'gzip -9 x'. The user
// probably wants to compare them, but tune would time only the first.
func (c *tuneCommand) checkIsOneCommand() error {
	isCommand := func(line string) bool {
		words, isPlain := template.PlainWords(line)
		if !isPlain {
			return false
		}
		_, err := template.Find(words[0])
		// A bare word, as in "make test", is more likely an argument that happens to name a program.
		isPath := words[0] != filepath.Base(words[0])
		return err == nil && (len(words) > 1 || isPath && store.IsProgram(words[0]))
	}
	isArgument := func(word string) bool { return !isCommand(word) }
	if c.Shell || len(c.Command) < 2 || slices.ContainsFunc(c.Command, isArgument) {
		return nil
	}
	line := text.ShellLine(c.Command...)
	return fmt.Errorf("tune runs one command, and would give it the others as arguments: to compare them, write "+
		"allcores compare %s; if the arguments are meant, write -- %[1]s", line)
}

// axes returns the axes that the flags give. If there are none, it returns the default axes for this machine.
func (c *tuneCommand) axes() ([]space.Axis, error) {
	flags := []struct {
		kind space.Kind
		uses []string
	}{
		{space.Quota, c.Axes.CPUs},
		{space.Param, c.Axes.Param},
		{space.Env, c.Axes.Env},
		{space.GoMaxProcs, c.Axes.GoMaxProcs},
		{space.Pin, c.Axes.Pin},
		{space.Nice, c.Axes.Nice},
	}
	var all []space.Axis
	for _, flag := range flags {
		axes, err := space.ParseAxes(flag.kind, flag.uses)
		if err != nil {
			return nil, err
		}
		all = append(all, axes...)
	}
	sets, err := space.ParseArgumentAxes(c.Axes.Args)
	if err != nil {
		return nil, err
	}
	all = append(all, sets...)
	if len(all) == 0 {
		return space.MachineAxes(machine.ReadBudget(), allcores.CPUs().Topology), c.checkIsOneCommand()
	}
	return all, nil
}

func (c *tuneCommand) plan(
	ctx context.Context,
	runner *sampler.Runner,
	axes []space.Axis,
	buildDir *store.TempDir,
) (race.Plan, error) {
	objective, read, err := c.aim()
	if err != nil {
		return race.Plan{}, err
	}
	runner.Read = read
	runner.ForMemory = objective == tune.PeakMemory
	runner.Executor.MindsMemory = runner.ForMemory || c.MaxMemory > 0
	config := sampler.Config{
		Runner:   runner,
		Setup:    c.Setup,
		Prepare:  c.Prepare,
		Conclude: c.Conclude,
		Cleanup:  c.Cleanup,
	}

	var target race.Target
	if c.GoBench != "" {
		target, err = c.goBenchTarget(ctx, config, axes, buildDir)
	} else {
		target, err = c.commandTarget(config, axes)
	}
	if err != nil {
		return race.Plan{}, err
	}
	return race.Plan{
		Command:    c.title(),
		Targets:    []race.Target{target},
		Objective:  objective,
		Exhaustive: c.Exhaustive,
		Runs:       int(c.Runs),
		Warmup:     int(c.Sample.Warmup),
		Budget:     time.Duration(c.Sample.Budget),
		SameOutput: c.SameOutput,
		MaxMemory:  int64(c.MaxMemory),
	}, nil
}

// aim returns the objective, and the reader that finds its value in a sample's output. The reader is nil for wall time
// and peak memory, which are measured directly.
func (c *tuneCommand) aim() (tune.Objective, sampler.Reader, error) {
	pattern := c.Minimize
	if c.Maximize != "" {
		pattern = c.Maximize
	}
	switch {
	case c.Minimize == "memory": // As a pattern, this could never match a number.
		return tune.PeakMemory, nil, nil
	case pattern != "":
		read, err := sampler.NewNumberReader(pattern)
		if err != nil {
			return tune.Objective{}, nil, fmt.Errorf("--minimize and --maximize take a regular expression: %w", err)
		}
		return tune.Objective{Name: "number in /" + pattern + "/", Maximize: c.Maximize != ""}, read, nil
	case c.GoBench != "":
		return tune.OperationTime, sampler.ReadBenchmark, nil
	default:
		return tune.WallTime, nil, nil
	}
}

func (c *tuneCommand) commandTarget(config sampler.Config, axes []space.Axis) (race.Target, error) {
	if c.Bench != "" {
		return race.Target{}, errors.New("--bench needs --go-bench")
	}
	config.Words = c.Command.command()
	config.Shell = c.Shell
	if !config.Shell {
		if err := template.CheckOperators(config.Words); err != nil {
			return race.Target{}, err
		}
	}
	command, err := sampler.NewCommand(config, axes)
	if err != nil {
		return race.Target{}, err
	}
	return race.Target{Sweep: space.Sweep{Axes: axes}, Sampler: command}, nil
}

func (c *tuneCommand) goBenchTarget(
	ctx context.Context, config sampler.Config, axes []space.Axis, buildDir *store.TempDir,
) (race.Target, error) {
	dir, err := buildDir.Path()
	if err != nil {
		return race.Target{}, err
	}
	benchmarks := sampler.GoBenchmarks{
		Package:  c.GoBench,
		Pattern:  c.benchPattern(),
		Flags:    c.Command.command(),
		BuildDir: dir,
	}
	bench, err := sampler.NewGoBench(ctx, benchmarks, config, axes)
	if err != nil {
		return race.Target{}, err
	}
	return race.Target{Sweep: space.Sweep{Axes: bench.Axes()}, Sampler: bench}, nil
}

func (c *tuneCommand) benchPattern() string {
	if c.Bench == "" {
		return "."
	}
	return c.Bench
}

// title returns the command line that the results are recorded under.
func (c *tuneCommand) title() string {
	if c.GoBench != "" {
		return text.ShellLine("go", "test", c.GoBench, "-bench", c.benchPattern())
	}
	return text.ShellLine(c.Command.command()...)
}

// noteLikelyMistakes points out two spellings that are valid, but may not mean what the user thinks.
func (c *tuneCommand) noteLikelyMistakes(con *ui.Console, parsed *kong.Context, axes []space.Axis) {
	for _, axis := range axes {
		if axis.Kind == space.Env && slices.Contains(axis.Values, space.None) {
			con.Notef("%[1]s=none leaves %[1]s as it is inherited; to set it to that word, use -p and env", axis.Name)
		}
	}
	isOwn := func(word string) bool { return isOwnFlag(parsed, word) }
	if at := slices.IndexFunc(c.Command, isOwn); at >= 0 && !slices.Contains(parsed.Args, "--") {
		con.Notef("%s goes to the command, since tune's own flags come before it", c.Command[at])
	}
}
