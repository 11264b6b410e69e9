package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/scratch"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
	"github.com/allcores/allcores/internal/cpu"
)

type tuneCommand struct {
	Axes struct {
		Param      []string `help:"Values for {NAME} in the command." short:"p" placeholder:"NAME=VALUES" sep:"none"`
		Env        []string `help:"Values for an environment variable." placeholder:"NAME=VALUES" sep:"none"`
		GoMaxProcs []string `help:"Values for GOMAXPROCS." name:"gomaxprocs" placeholder:"VALUES" sep:"none"`
		Pin        []string `help:"A set of CPUs. Give the flag once for each." placeholder:"0-3,8" sep:"none"`
		Nice       []string `help:"Nice values." placeholder:"VALUES" sep:"none"`
		CPUs       []string `help:"Quotas. Each gets a best setting of its own." name:"cpus" placeholder:"VALUES" sep:"none"`
	} `embed:"" group:"Axes"`

	Minimize string `help:"Aim for the least of a number that the command prints, and not of its time." placeholder:"REGEX" xor:"aim" group:"Aim"`
	Maximize string `help:"Aim for the most of such a number." placeholder:"REGEX" xor:"aim" group:"Aim"`
	GoBench  string `help:"Tune the benchmarks of a Go package. Words after -- go to its test binary." placeholder:"PACKAGE" xor:"shell" group:"Aim"`
	Bench    string `help:"Only the benchmarks that match." placeholder:"REGEX" group:"Aim"`

	Exhaustive bool     `help:"Sample every setting equally, and do not race them." group:"Sampling"`
	Runs       count    `help:"Samples of each setting with --exhaustive (default: 10); in a race, the most in each stage." placeholder:"N" group:"Sampling"`
	Warmup     count    `help:"Unrecorded runs of each setting, besides the one that always comes first." placeholder:"N" group:"Sampling"`
	Budget     duration `help:"Start no sample after this time. Too many settings for it are searched." placeholder:"1m" group:"Sampling"`
	Timeout    duration `help:"Fail a setting whose sample takes longer." placeholder:"30s" group:"Sampling"`
	Prepare    string   `help:"A shell command to run before each sample, untimed." placeholder:"SCRIPT" group:"Sampling"`
	Shell      bool     `help:"Run the command as a bash script, with pipefail." xor:"shell" group:"Sampling"`

	Export  exportFlags `embed:"" group:"Exports (- is stdout)"`
	Command words       `arg:"" optional:"" passthrough:"partial" help:"The program and its arguments."`
}

func (*tuneCommand) Help() string {
	return `Each flag under Axes is an axis, and a setting is one value from each. Values are lists and ranges: 1,2,4 or 1..16 or 0..100:10 or 1..64:x2. none means inherited. With no axis, GOMAXPROCS and pinning are swept.

Examples:

  allcores tune -p level=1..9 -- gzip -{level} -c big.log
  allcores tune --cpus 0.5,1,none --env OMP_NUM_THREADS=1..4 --html report.html -- ./solver
  allcores tune --go-bench ./pkg --bench Parse --gomaxprocs 1,2,4,8`
}

func (c *tuneCommand) Run(ctx context.Context, con *ui.Console) (err error) {
	plan := tune.Plan{Exhaustive: c.Exhaustive, Runs: int(c.Runs), Warmup: int(c.Warmup), Budget: time.Duration(c.Budget), Seed: rand.Uint64()}
	axes, err := c.axes()
	if err = cmp.Or(err, c.Export.check()); err != nil {
		return err
	}
	if stdin, err := os.Stdin.Stat(); err == nil && stdin.Mode().IsRegular() && stdin.Size() > 0 {
		con.Notef("samples get an empty stdin; to give each a file, use --shell 'COMMAND < FILE'")
	}
	var build scratch.Dir
	defer func() { err = cmp.Or(err, build.Remove()) }()
	if err := c.bind(ctx, &plan, axes, &build); err != nil {
		return err
	}
	plan.Progress = con.Progress("tuning")
	results, err := tune.Run(ctx, plan)
	if plan.Progress.End(); err != nil {
		return err
	}
	return cmp.Or(c.Export.show(con, results), c.Export.write(con, []*tune.Results{results}), failedUnless(results.Best != nil))
}

func (c *tuneCommand) axes() (all []tune.Axis, err error) {
	for _, flag := range []struct {
		kind tune.Kind
		uses []string
	}{
		{tune.Quota, c.Axes.CPUs}, {tune.Param, c.Axes.Param}, {tune.Env, c.Axes.Env},
		{tune.GoMaxProcs, c.Axes.GoMaxProcs}, {tune.Pin, c.Axes.Pin}, {tune.Nice, c.Axes.Nice},
	} {
		axes, err := tune.ParseAxis(flag.kind, flag.uses)
		if err != nil {
			return nil, err
		}
		all = append(all, axes...)
	}
	if all == nil {
		all = tune.MachineAxes(cpu.ReadBudget(), cpu.Topology())
	}
	return all, nil
}

// bind says in the plan what a sample runs, and what counts of it.
func (c *tuneCommand) bind(ctx context.Context, plan *tune.Plan, axes []tune.Axis, build *scratch.Dir) (err error) {
	command := tune.Command{Words: c.Command.command(), Shell: c.Shell, Prepare: c.Prepare, Timeout: time.Duration(c.Timeout)}
	if plan.Objective = tune.WallTime; c.GoBench != "" {
		plan.Objective, command.Read = tune.OperationTime, tune.ReadBenchmark
	}
	if pattern := c.Minimize + c.Maximize; pattern != "" {
		plan.Objective = tune.Objective{Name: "number in /" + pattern + "/", Maximize: c.Maximize != ""}
		if command.Read, err = tune.ReadNumber(pattern); err != nil {
			return fmt.Errorf("--minimize and --maximize take a regular expression: %w", err)
		}
	}
	switch {
	case c.GoBench != "":
		bench := &tune.GoBench{Command: command}
		plan.Command, plan.Executors = text.ShellLine("go", "test", c.GoBench, "-bench", cmp.Or(c.Bench, ".")), []tune.Executor{bench}
		var dir string
		if dir, err = build.Path(); err == nil {
			axes, err = bench.Build(ctx, dir, c.GoBench, cmp.Or(c.Bench, "."), command.Words, axes)
		}
	case c.Bench != "":
		err = errors.New("--bench needs --go-bench")
	default:
		plan.Command, plan.Executors = text.ShellLine(command.Words...), []tune.Executor{&command}
		err = command.Bind(axes)
	}
	plan.Sweeps = []tune.Sweep{{Axes: axes}}
	return err
}
