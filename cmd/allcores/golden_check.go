package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/golden"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/sandbox"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/verdict"
	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/template"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
	"github.com/allcores/allcores/cmd/allcores/internal/ui/diffs"
)

type verdictFlags struct {
	JSON  bool   `help:"Print the verdicts as JSON, and no diffs."`
	JUnit string `help:"Write the verdicts to this file as JUnit XML." name:"junit" placeholder:"FILE"`
	HTML  string `help:"Write the report to this file as one page, with diffs side by side." placeholder:"FILE"`
	viewFlags
}

// verdictExports are the files into which a check's verdicts go.
type verdictExports struct{ junit, html export }

// dropEarlierReports removes the JUnit and HTML files of an earlier check. If this check fails early, they could
// otherwise be mistaken for its reports.
func (f verdictFlags) dropEarlierReports() (verdictExports, error) {
	exports := verdictExports{junit: export{name: f.JUnit}, html: export{name: f.HTML}}
	if f.HTML != "" && f.HTML == f.JUnit {
		return exports, errors.New("two exports cannot both go to " + f.HTML)
	}
	junitErr := exports.junit.dropEarlier()
	htmlErr := exports.html.dropEarlier()
	return exports, errors.Join(junitErr, htmlErr)
}

// checkSpare refuses a report file that would overwrite an input or a file of the suite.
func (e verdictExports) checkSpare(s *suite.Suite, from string) error {
	recordedFrom, _ := s.Source() // Inputs that are not there cannot be overwritten.
	inputs := slices.DeleteFunc([]string{from, recordedFrom}, func(path string) bool { return path == "" })
	for _, report := range []export{e.junit, e.html} {
		if err := report.checkSpares("the suite", s.Store.Dir); err != nil {
			return err
		}
		if err := report.checkSpares("the inputs", inputs...); err != nil {
			return err
		}
	}
	return nil
}

func (f verdictFlags) report(con *ui.Console, report diffs.Report, exports verdictExports) error {
	var showErr error
	if f.JSON {
		showErr = report.JSON(con.Out)
	} else if f.JUnit != stdoutName && f.HTML != stdoutName {
		showErr = report.ShowBrief(con.Out)
	}
	report.Summarise(con)
	exports.junit.render = report.JUnit
	exports.html.render = report.HTML
	junitErr := exports.junit.write(con)
	htmlErr := exports.html.write(con)
	if err := errors.Join(showErr, junitErr, htmlErr); err != nil {
		return err
	}
	return failedUnless(report.Passed())
}

type checkCommand struct {
	suiteArgument
	From     string   `help:"The inputs, if they are not where they were recorded from." placeholder:"PATH"`
	Only     []string `help:"Check only the inputs that match." placeholder:"GLOB" sep:"none"`
	Failed   bool     `help:"Check only the inputs that failed when they were last checked."`
	FailFast bool     `help:"Stop at the first difference." xor:"failing"`
	verdictFlags
	Job     jobFlags     `embed:"" group:"Jobs"`
	Cluster clusterFlags `embed:"" group:"Several machines"`
	Results string       `help:"Keep the results in this directory, for merge." placeholder:"DIR" group:"Several machines" xor:"results"`
	Command words        `arg:"" optional:"" passthrough:"partial" help:"The tool and its arguments (default: the last ones given in this checkout)."`
}

func (*checkCommand) Help() string {
	return `The verdicts same and known-flaky pass. With changed, new, missing, timeout or flaky, it exits with 1.

Examples:

  allcores golden check suite -- ./build/tcc -c {} -o {.}.o
  allcores golden check suite --failed
  allcores golden check suite --shard 2/8 --results out -- ./build/tcc -c {} -o {.}.o`
}

func (c *checkCommand) Run(ctx context.Context, h *host, con *ui.Console) error {
	if c.Cluster.isTask() {
		c.JUnit = "" // The submitter writes the reports.
		c.HTML = ""
		c.Results = c.Cluster.SlurmTask
	}
	// Nothing that is left from before may pass for the results of this check, however early it fails.
	exports, reportErr := c.dropEarlierReports()
	resultsErr := golden.DropEarlierResults(c.Suite, c.Results, c.Cluster.shard())
	if err := errors.Join(reportErr, resultsErr, c.Cluster.check(), c.checkShardable()); err != nil {
		return err
	}
	if len(c.Command.command()) > 0 && c.Results == "" {
		golden.ForgetCommand(c.Suite)
	}
	s, err := suite.Open(c.Suite)
	if err != nil {
		return err
	}
	if err := exports.checkSpare(s, c.From); err != nil {
		return err
	}
	viewer, err := c.viewer(h, c.Suite)
	if err != nil {
		return err
	}
	options := golden.CheckOptions{
		Suite:      s,
		From:       c.From,
		Only:       c.Only,
		Failed:     c.Failed,
		Shard:      c.Cluster.shard(),
		InTurn:     c.Cluster.isTask(),
		FailFast:   c.FailFast,
		ResultsDir: c.Results,
		Listener:   diffs.Listener(con),
	}
	var checked golden.Checked
	if c.Cluster.submits() {
		checked.Results, err = c.checkOnSlurm(ctx, h, con, options)
	} else {
		checked, err = c.checkHere(ctx, h, con, options, viewer)
	}
	defer checked.Close()
	if err != nil {
		return err
	}
	if c.Cluster.isTask() {
		return failedUnless(checked.Passed())
	}
	report := newReport(ctx, checked.Results, viewer)
	report.Unmerged = c.Results
	return c.report(con, report, exports)
}

// checkShardable refuses to shard a check that depends on this checkout's last check, which other machines do not have.
func (c *checkCommand) checkShardable() error {
	switch {
	case c.Results == "" && !c.Cluster.submits():
		return nil
	case c.Failed:
		return errors.New("--failed cannot be used with --results or --slurm, since other machines do not have " +
			"this checkout's last check: use --only")
	case len(c.Command.command()) == 0:
		return errors.New("--results and --slurm do not reuse the last command: give one after --")
	default:
		return nil
	}
}

func (c *checkCommand) checkHere(
	ctx context.Context, h *host, con *ui.Console, options golden.CheckOptions, viewer golden.Viewer,
) (golden.Checked, error) {
	remembered := toRemember(c.Command, c.Job, viewer)
	if !input.IsPipe(c.From) {
		remembered.From = text.Exact(c.From)
	}
	isRecalled := len(remembered.Command) == 0
	if isRecalled {
		var err error
		remembered, err = c.recall(viewer)
		if err != nil {
			return golden.Checked{}, err
		}
		if c.Job.Timeout == 0 {
			c.Job.Timeout = duration(remembered.Timeout)
		}
	}

	// Setting up the pool may restart this process, so the directory must not change before withTool calls this.
	command := func() (*template.RecordCommand, error) {
		if isRecalled {
			if err := enterRemembered(h, con, remembered, &options); err != nil {
				return nil, err
			}
		}
		return sandbox.ParseCommand(text.Convert[string](remembered.Command), remembered.Shell, options.Suite.Settings)
	}
	var checked golden.Checked
	err := c.Job.withTool(h, con, command, func(tool sandbox.Tool) error {
		options.Tool = tool
		var err error
		checked, err = golden.Check(ctx, options)
		return err
	})
	if leaveErr := h.leave(); err == nil {
		err = leaveErr
	}
	if err == nil && c.Results == "" {
		remembered.Save(c.Suite)
	}
	return checked, err
}

func (c *checkCommand) recall(viewer golden.Viewer) (golden.Remembered, error) {
	remembered := golden.Recall(c.Suite)
	if remembered.Command == nil || remembered.Dir == "" {
		return remembered, fmt.Errorf("no command is remembered for %s in this checkout, and a suite never decides "+
			"what runs: give one after --", c.Suite)
	}
	remembered.Views = viewer.Views
	if c.From == "" {
		return remembered, nil
	}
	remembered.From = ""
	if input.IsPipe(c.From) {
		return remembered, nil
	}
	from, err := store.Resolve(c.From)
	remembered.From = text.Exact(from)
	return remembered, err
}

// enterRemembered changes to the directory in which the remembered command was given, since its relative paths start
// there. It first makes the suite and --from absolute, so that they keep their meaning.
func enterRemembered(h *host, con *ui.Console, remembered golden.Remembered, options *golden.CheckOptions) error {
	here, _ := os.Getwd() // If it is gone, it is not the remembered one.
	isElsewhere := here != string(remembered.Dir)
	diffs.Recalled(con, remembered, isElsewhere)
	var err error
	if options.From == "" {
		options.From = string(remembered.From)
	} else if isElsewhere && options.From != input.Stdin {
		options.From, err = store.Resolve(options.From)
	}
	if !isElsewhere || err != nil {
		return err
	}
	dir, err := store.Resolve(string(options.Suite.Dir))
	if err != nil {
		return err
	}
	options.Suite, err = suite.Open(suite.Dir(dir))
	if err != nil {
		return err
	}
	return h.enter(string(remembered.Dir))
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
	if written := valueOf("--shard"); written != "" {
		if err := shard.UnmarshalText([]byte(written)); err != nil {
			return // Without the shard's number, its directory is not known.
		}
	}
	if dir := valueOf("--results"); dir != "" {
		_ = store.RemoveAll(verdict.ShardDir(dir, shard).Path) // Only the usage error is reported.
	}
}

// checkOnSlurm has a job array check the shards, and merges them into the suite's last check.
func (c *checkCommand) checkOnSlurm(
	ctx context.Context, h *host, con *ui.Console, options golden.CheckOptions,
) (results *verdict.Results, err error) {
	if _, err := sandbox.ParseCommand(c.Command.command(), c.Job.Shell, options.Suite.Settings); err != nil {
		return nil, err
	}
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
	if err := array.Run(ctx, nil); err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	merge := text.ShellLine("allcores", "golden", "merge", string(c.Suite), array.Dir)
	advise := func(sbatch string) string {
		return "To run the rest again:\n  " + sbatch + "\nOnce that has ended:\n  " + merge
	}
	if err := array.Unfinished(advise); err != nil {
		return nil, err
	}
	return golden.Merge(ctx, options.Suite, []string{array.Dir}, false)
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

func (c *mergeCommand) Run(ctx context.Context, h *host, con *ui.Console) error {
	exports, err := c.dropEarlierReports()
	if err != nil {
		return err
	}
	s, err := suite.Open(c.Suite)
	if err != nil {
		return err
	}
	if err := exports.checkSpare(s, ""); err != nil {
		return err
	}
	viewer, err := c.viewer(h, c.Suite)
	if err != nil {
		return err
	}
	results, err := golden.Merge(ctx, s, c.Dirs, c.AnyBuild)
	if err != nil {
		return err
	}
	return c.report(con, newReport(ctx, results, viewer), exports)
}
