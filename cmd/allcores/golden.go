package main

import (
	"cmp"
	"context"
	"os"

	"github.com/allcores/allcores/cmd/allcores/internal/golden"
	"github.com/allcores/allcores/cmd/allcores/internal/runner"
	cluster "github.com/allcores/allcores/cmd/allcores/internal/slurm"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
)

type goldenCommand struct {
	Record recordCommand `cmd:"" help:"Record what a trusted tool makes of each input."`
	Check  checkCommand  `cmd:"" help:"Compare a tool with the record."`
	Diff   diffCommand   `cmd:"" help:"Show the differences that the last check found."`
	Accept acceptCommand `cmd:"" help:"Make the last check's results the record."`
	Merge  mergeCommand  `cmd:"" help:"Join the results of shards into one check."`
}

func (*goldenCommand) Help() string {
	return `A suite is a directory to commit. It holds each input's exit status, stdout, stderr and output files.

Example:

  allcores golden record suite --from src --output '{.}.o' -- cc -c {} -o {.}.o
  allcores golden check suite -- ./new-cc -c {} -o {.}.o
  allcores golden accept suite --group 1`
}

type suiteArgument struct {
	Suite string `arg:"" help:"The suite's directory."`
}

func (f jobFlags) tool(con *ui.Console, command words, crew *runner.Crew) golden.Tool {
	return golden.Tool{Command: f.command(command.command()), Crew: crew, Console: con, MaxOutput: int64(f.MaxOutput)}
}

type recordCommand struct {
	suiteArgument
	From string `help:"The directory or archive of inputs." placeholder:"PATH" required:""`
	filterFlags
	Output         []string `help:"A file or directory that each job makes, such as '{.}.o'." placeholder:"PATH" sep:"none"`
	Mask           []string `help:"Ignore what matches in each line of all outputs." placeholder:"REGEX" sep:"none"`
	HashOnly       bool     `help:"Keep only the outputs' hashes, which gives verdicts but no diffs."`
	Force          bool     `help:"Replace a suite, or add one to a directory that is not empty."`
	ExpectFailures bool     `help:"Record even if the command fails on every input."`
	Job            jobFlags `embed:"" group:"Jobs"`
	Command        words    `arg:"" passthrough:"partial" help:"The tool and its arguments, with placeholders as in run."`
}

func (*recordCommand) Help() string {
	return `Each input runs twice, in a copy of the inputs, to find output that differs by chance.

Example:

  allcores golden record suite --from huge.tar --exclude 'HDR_*' --output '{.}.o' -- tcc -c {} -o {.}.o`
}

func (c *recordCommand) Run(ctx context.Context, con *ui.Console) error {
	return c.Job.withCrew(con, func(crew *runner.Crew) error {
		recording := golden.Recording{
			Tool: c.Job.tool(con, c.Command, crew), Dir: c.Suite, From: c.From, Force: c.Force, ExpectFailures: c.ExpectFailures,
			Spec: golden.Spec{Include: c.Include, Exclude: c.Exclude, Outputs: c.Output, Masks: c.Mask, HashOnly: c.HashOnly},
		}
		clean, err := recording.Run(ctx)
		return cmp.Or(err, failedUnless(clean))
	})
}

type verdictFlags struct {
	JSON  bool   `help:"Print the verdicts as JSON, and no diffs."`
	JUnit string `help:"Write the verdicts to this file as JUnit XML." name:"junit" placeholder:"FILE"`
}

// prepare removes an earlier report, which must not pass for that of a check that never ends.
func (f verdictFlags) prepare() error {
	if info, err := os.Lstat(f.JUnit); err == nil && info.Mode().IsRegular() && f.JUnit != "-" {
		_ = os.Remove(f.JUnit) // in a read-only directory, it can still be written
	}
	return checkWritable(f.JUnit)
}

func (f verdictFlags) report(con *ui.Console, results *golden.Results) error {
	differing, err := results.Select(nil, nil)
	switch {
	case f.JSON:
		err = cmp.Or(err, results.JSON(con.Out))
	case f.JUnit != "-":
		err = cmp.Or(err, results.Show(con.Out, differing, true))
	}
	con.Notef("%s", results.Summary())
	return cmp.Or(export{f.JUnit, results.JUnit}.write(con), err, failedUnless(results.Passed()))
}

type checkCommand struct {
	suiteArgument
	From     string   `help:"The inputs, if they are not where they were recorded from." placeholder:"PATH"`
	Only     []string `help:"Check only the inputs that match." placeholder:"GLOB" sep:"none"`
	FailFast bool     `help:"Stop at the first difference." xor:"failing"`
	verdictFlags
	Job     jobFlags     `embed:"" group:"Jobs"`
	Cluster clusterFlags `embed:"" group:"Several machines"`
	Results string       `help:"Keep the results in this directory, for merge." placeholder:"DIR" group:"Several machines" xor:"results"`
	Command words        `arg:"" passthrough:"partial" help:"The tool and its arguments. A suite never decides what runs."`
}

func (*checkCommand) Help() string {
	return `The verdicts are same, changed, new, missing, timeout and flaky. Any but same exits with 1.

Examples:

  allcores golden check suite -- ./build/tcc -c {} -o {.}.o
  allcores golden check suite --shard 2/8 --results out -- ./build/tcc -c {} -o {.}.o`
}

func (c *checkCommand) Run(ctx context.Context, con *ui.Console) error {
	suite, err := golden.Open(c.Suite)
	if c.Cluster.SlurmTask != "" {
		c.JUnit = "" // the submitter writes it
	}
	if err = cmp.Or(err, c.Cluster.check(), c.prepare()); err != nil {
		return err
	}
	check := &golden.Check{
		Tool: c.Job.tool(con, c.Command, nil), Suite: suite, From: c.From, Only: c.Only,
		Shard: c.Cluster.shard(), FailFast: c.FailFast, ResultsDir: cmp.Or(c.Cluster.SlurmTask, c.Results),
	}
	if c.Cluster.submits() {
		results, err := cluster.Golden(ctx, c.Cluster.array(con, "golden", "check"), check)
		if err != nil {
			return err
		}
		return c.report(con, results)
	}
	return c.Job.withCrew(con, func(crew *runner.Crew) error {
		check.Crew = crew
		results, err := check.Run(ctx)
		if err != nil {
			return err
		}
		defer results.Close()
		if c.Cluster.SlurmTask != "" {
			return failedUnless(results.Passed())
		}
		return c.report(con, results)
	})
}

type choiceArguments struct {
	suiteArgument
	Inputs []string `arg:"" optional:"" help:"Only these inputs."`
	Group  []int    `help:"Only this group of differences." placeholder:"N"`
}

type diffCommand struct{ choiceArguments }

func (*diffCommand) Help() string {
	return `It exits with 1 if there are differences.

Examples:

  allcores golden diff suite
  allcores golden diff suite lib/parse.c`
}

func (c *diffCommand) Run(con *ui.Console) error {
	suite, err := golden.Open(c.Suite)
	if err != nil {
		return err
	}
	results, err := suite.LastCheck()
	if err != nil {
		return err
	}
	chosen, err := results.Select(c.Inputs, c.Group)
	switch {
	case err != nil:
	case c.Inputs != nil:
		err = results.ShowEach(con.Out, chosen)
	case chosen == nil:
		con.Notef("%s", results.Summary())
	default:
		err = results.Show(con.Out, chosen, false)
	}
	return cmp.Or(err, failedUnless(golden.AllSame(chosen)))
}

type acceptCommand struct{ choiceArguments }

func (*acceptCommand) Help() string {
	return `Flaky and timed-out results are never accepted.

Examples:

  allcores golden accept suite --group 1
  allcores golden accept suite lib/parse.c`
}

func (c *acceptCommand) Run(ctx context.Context, con *ui.Console) error {
	all, err := golden.Accept(ctx, con, c.Suite, c.Inputs, c.Group)
	return cmp.Or(err, failedUnless(all))
}

type mergeCommand struct {
	suiteArgument
	Dirs     []string `arg:"" help:"The directories that check --results wrote."`
	AnyBuild bool     `help:"Allow the tool's files to differ between shards, as when each builds its own."`
	verdictFlags
}

func (*mergeCommand) Help() string {
	return `A missing, repeated or foreign shard is an error. Afterwards, diff and accept work as after any check.

Example:

  allcores golden merge suite out --junit golden.xml`
}

func (c *mergeCommand) Run(ctx context.Context, con *ui.Console) error {
	suite, err := golden.Open(c.Suite)
	if err = cmp.Or(err, c.prepare()); err != nil {
		return err
	}
	results, err := suite.Merge(ctx, c.Dirs, c.AnyBuild)
	if err != nil {
		return err
	}
	return c.report(con, results)
}
