package main

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/golden"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/sandbox"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/verdict"
	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/template"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
	"github.com/allcores/allcores/cmd/allcores/internal/ui/diffs"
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
	Suite suite.Dir `arg:"" help:"The suite's directory."`
}

func (f jobFlags) tool(h *host, command *template.RecordCommand, pool *job.Pool) sandbox.Tool {
	return sandbox.Tool{
		Command:   command,
		Executor:  h.fresh,
		Pool:      pool,
		Timeout:   time.Duration(f.Timeout),
		MaxOutput: int64(f.MaxOutput),
	}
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
	StatusOnly     bool     `help:"Record even if no job prints or writes anything."`
	Job            jobFlags `embed:"" group:"Jobs"`
	Command        words    `arg:"" passthrough:"partial" help:"The tool and its arguments, with placeholders as in run."`
}

func (*recordCommand) Help() string {
	return `Each input runs twice, in a copy of the inputs, to find output that differs by chance.

Example:

  allcores golden record suite --from huge.tar --exclude 'HDR_*' --output '{.}.o' -- tcc -c {} -o {.}.o`
}

func (c *recordCommand) Run(ctx context.Context, h *host, con *ui.Console) error {
	command, err := sandbox.ParseCommand(c.Command.command(), c.Job.Shell)
	if err != nil {
		return err
	}
	settings := suite.Settings{
		Include:  c.Include,
		Exclude:  c.Exclude,
		Outputs:  c.Output,
		Masks:    c.Mask,
		HashOnly: c.HashOnly,
	}
	start := time.Now()
	var recorded *golden.Recorded
	err = c.Job.withPool(h, con, func(pool *job.Pool) error {
		recorded, err = golden.Record(ctx, golden.RecordOptions{
			Tool:           c.Job.tool(h, command, pool),
			Dir:            c.Suite,
			From:           c.From,
			Settings:       settings,
			Force:          c.Force,
			ExpectFailures: c.ExpectFailures,
			StatusOnly:     c.StatusOnly,
			Listener:       diffs.Listener(con),
		})
		return err
	})
	if err != nil {
		return err
	}
	diffs.Recorded(con, recorded, time.Since(start))
	return failedUnless(len(recorded.Unstable) == 0)
}

type verdictFlags struct {
	JSON  bool   `help:"Print the verdicts as JSON, and no diffs."`
	JUnit string `help:"Write the verdicts to this file as JUnit XML." name:"junit" placeholder:"FILE"`
}

// dropEarlierReport removes a report that must not pass for that of a check which never ends. It returns the export
// for the new one.
func (f verdictFlags) dropEarlierReport() (export, error) {
	junit := export{name: f.JUnit}
	if err := junit.check(); err != nil || !junit.isFile() {
		return junit, err
	}
	target, isStream := store.FollowLinks(f.JUnit)
	info, err := os.Stat(target)
	if err != nil || isStream || !info.Mode().IsRegular() {
		return junit, nil //nolint:nilerr // There is no earlier report.
	}
	junit.mode = info.Mode().Perm()
	if err := os.Remove(target); err != nil {
		return junit, os.Truncate(target, 0) // Its directory may be read-only.
	}
	return junit, nil
}

func (f verdictFlags) report(con *ui.Console, report diffs.Report, junit export) error {
	var showErr error
	if f.JSON {
		showErr = report.JSON(con.Out)
	} else if f.JUnit != stdoutName {
		showErr = report.ShowBrief(con.Out)
	}
	report.Summarise(con)
	junit.render = report.JUnit
	if err := errors.Join(showErr, junit.write(con)); err != nil {
		return err
	}
	return failedUnless(report.Passed())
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

func (c *checkCommand) Run(ctx context.Context, h *host, con *ui.Console) error {
	if c.Cluster.isTask() {
		c.JUnit = "" // The submitter writes it.
		c.Results = c.Cluster.SlurmTask
	}
	// Nothing that is left from before may pass for the results of this check, however early it fails.
	junit, reportErr := c.dropEarlierReport()
	resultsErr := golden.DropEarlierResults(c.Suite, c.Results, c.Cluster.shard())
	if err := errors.Join(reportErr, resultsErr, c.Cluster.check()); err != nil {
		return err
	}
	s, err := suite.Open(c.Suite)
	if err != nil {
		return err
	}
	command, err := sandbox.ParseCommand(c.Command.command(), c.Job.Shell)
	if err != nil {
		return err
	}
	options := golden.CheckOptions{
		Suite:      s,
		From:       c.From,
		Only:       c.Only,
		Shard:      c.Cluster.shard(),
		FailFast:   c.FailFast,
		ResultsDir: c.Results,
		Listener:   diffs.Listener(con),
	}
	if c.Cluster.submits() {
		results, err := c.checkOnSlurm(ctx, h, con, options)
		if err != nil {
			return err
		}
		return c.report(con, diffs.Report{Results: results}, junit)
	}

	var checked golden.Checked
	defer func() { checked.Close() }()
	err = c.Job.withPool(h, con, func(pool *job.Pool) error {
		options.Tool = c.Job.tool(h, command, pool)
		checked, err = golden.Check(ctx, options)
		return err
	})
	if err != nil {
		return err
	}
	if c.Cluster.isTask() {
		return failedUnless(checked.Passed())
	}
	return c.report(con, diffs.Report{Results: checked.Results, Unmerged: c.Results}, junit)
}

// dropResultsOfMistypedCheck is for a command line that could not be parsed. If that is a shard's check, its earlier
// results must still go, or merge would take them for this run's.
func dropResultsOfMistypedCheck(args []string) {
	if len(args) < 2 || args[0] != "golden" || args[1] != "check" {
		return
	}
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	valueOf := func(flag string) string {
		for i, arg := range args {
			if value, isJoined := strings.CutPrefix(arg, flag+"="); isJoined {
				return value
			}
			if arg == flag && i+1 < len(args) {
				return args[i+1]
			}
		}
		return ""
	}
	var shard input.Shard
	if written := valueOf("--shard"); written != "" && shard.UnmarshalText([]byte(written)) != nil {
		return // There is no telling which results are its own.
	}
	if dir := valueOf("--results"); dir != "" {
		_ = store.RemoveAll(verdict.ShardDir(dir, shard).Path) // The usage error is the one to tell.
	}
}

// checkOnSlurm has a job array check the shards, and merges them into the suite's last check.
func (c *checkCommand) checkOnSlurm(
	ctx context.Context, h *host, con *ui.Console, options golden.CheckOptions,
) (results *verdict.Results, err error) {
	options.Shard.Count = *c.Cluster.Slurm
	parent, err := golden.PrepareShards(options)
	if err != nil {
		return nil, err
	}
	array, err := c.Cluster.newArray(h, con, parent, "golden", "check")
	if err != nil {
		return nil, err
	}
	defer func() { err = array.Close(err) }()
	if err := array.Run(ctx); err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	merge := text.ShellLine("allcores", "golden", "merge", string(c.Suite), array.Dir)
	if err := array.Unfinished("Once that has ended:\n  " + merge); err != nil {
		return nil, err
	}
	return golden.Merge(ctx, options.Suite, []string{array.Dir}, false)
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
	s, err := suite.Open(c.Suite)
	if err != nil {
		return err
	}
	results, err := verdict.LastCheck(s)
	if err != nil {
		return err
	}
	chosen, err := results.Select(c.Inputs, c.Group)
	if err != nil {
		return err
	}
	report := diffs.Report{Results: results}
	switch {
	case c.Inputs != nil:
		err = report.ShowEach(con.Out, chosen)
	case chosen == nil:
		report.Summarise(con)
	default:
		err = report.Show(con.Out, chosen)
	}
	if err != nil {
		return err
	}
	differs := func(result *verdict.Result) bool { return result.Verdict != verdict.Same }
	return failedUnless(!slices.ContainsFunc(chosen, differs))
}

type acceptCommand struct{ choiceArguments }

func (*acceptCommand) Help() string {
	return `Flaky and timed-out results are never accepted, and a new crash only by its input's name.

Examples:

  allcores golden accept suite --group 1
  allcores golden accept suite lib/parse.c`
}

func (c *acceptCommand) Run(ctx context.Context, con *ui.Console) error {
	accepted, err := golden.Accept(ctx, c.Suite, c.Inputs, c.Group)
	if err != nil {
		return err
	}
	diffs.Accepted(con, accepted)
	return failedUnless(len(accepted.Refused)+len(accepted.Crashes) == 0)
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
	junit, err := c.dropEarlierReport()
	if err != nil {
		return err
	}
	s, err := suite.Open(c.Suite)
	if err != nil {
		return err
	}
	results, err := golden.Merge(ctx, s, c.Dirs, c.AnyBuild)
	if err != nil {
		return err
	}
	return c.report(con, diffs.Report{Results: results}, junit)
}
