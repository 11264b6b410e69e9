package main

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/golden"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/sandbox"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/trace"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/verdict"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/template"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
	"github.com/allcores/allcores/cmd/allcores/internal/ui/diffs"
)

type goldenCommand struct {
	Record recordCommand `cmd:"" help:"Record a trusted tool's output for each input."`
	Check  checkCommand  `cmd:"" help:"Compare a tool's output with the recorded output."`
	Diff   diffCommand   `cmd:"" help:"Show the differences that the last check found."`
	Review reviewCommand `cmd:"" help:"Go through the differences, and accept or skip each group."`
	Accept acceptCommand `cmd:"" help:"Make the last check's results the expected output."`
	Edit   editCommand   `cmd:"" help:"Add a mask, an ignored file or a known-flaky input to a suite."`
	Merge  mergeCommand  `cmd:"" help:"Join the results of shards into one check."`
}

func (*goldenCommand) Help() string {
	return `A suite is a directory to commit. It holds each input's exit status, stdout, stderr and output files.

Example:

  allcores golden record suite --from src -- cc -c {} -o {.}.o
  allcores golden check suite -- ./new-cc -c {} -o {.}.o
  allcores golden review suite`
}

type suiteArgument struct {
	Suite suite.Dir `arg:"" help:"The suite's directory."`
}

// withTool calls use with the tool that the flags ask for.
func (f jobFlags) withTool(
	h *host, con *ui.Console, command func() (*template.RecordCommand, error), use func(sandbox.Tool) error,
) error {
	h.spareMemory()
	return f.withPool(h, con, sharingFlags{}, func(pool *job.Pool) error {
		parsed, err := command()
		if err != nil {
			return err
		}
		warm, done := f.warmExecutor(h, con)
		defer done()
		return use(sandbox.Tool{
			Warm:      warm,
			Command:   parsed,
			Executor:  h.fresh,
			Pool:      pool,
			Watch:     trace.Watch,
			Timeout:   time.Duration(f.Timeout),
			MaxOutput: int64(f.MaxOutput),
		})
	})
}

// toleranceFlags say what may differ without failing a check.
type toleranceFlags struct {
	Mask       []string `help:"Ignore what matches in each line of text that a job prints or writes." placeholder:"REGEX" sep:"none"`
	Ignore     []string `help:"Do not compare the files that match, such as a tool's scratch files." placeholder:"GLOB" sep:"none"`
	KnownFlaky []string `help:"Run and count the inputs that match, but let their output differ." placeholder:"GLOB" sep:"none"`
}

type viewFlags struct {
	View []golden.View `help:"Show binaries as the text that a command prints, as with '*.o=objdump -d'." placeholder:"GLOB=COMMAND" sep:"none"`
}

// viewer returns a viewer for the --view flags. Without any, it uses the views that the suite remembers.
func (f viewFlags) viewer(h *host, dir suite.Dir) (golden.Viewer, error) {
	viewer := golden.Viewer{Views: f.View, Executor: h.fresh}
	if f.View == nil {
		viewer.Views = golden.Recall(dir).Views
	}
	return viewer, viewer.Check()
}

func newReport(ctx context.Context, results *verdict.Results, viewer golden.Viewer) diffs.Report {
	view := func(c verdict.Comparison) (verdict.Comparison, string, error) {
		return viewer.Compare(ctx, results, c)
	}
	return diffs.Report{Results: results, View: view}
}

// toRemember describes a command line that was given in the current directory.
func toRemember(command words, flags jobFlags, viewer golden.Viewer) golden.Remembered {
	here, _ := os.Getwd() // Without it, the command cannot be recalled.
	return golden.Remembered{
		Command: text.Convert[text.Exact](command.command()),
		Shell:   flags.Shell,
		Dir:     text.Exact(here),
		Timeout: time.Duration(flags.Timeout),
		Views:   viewer.Views,
	}
}

type recordCommand struct {
	suiteArgument
	From string `help:"The directory or archive of inputs." placeholder:"PATH" required:""`
	filterFlags
	Output []string `help:"A file or directory that each job makes, such as '{.}.o'. Without this, record finds that out by itself." placeholder:"PATH" sep:"none"`
	Stdin  string   `help:"The file among the inputs that each job reads, such as '{.}.in'." placeholder:"PATH"`
	toleranceFlags
	viewFlags
	HashOnly       bool     `help:"Keep only the outputs' hashes, which gives verdicts but no diffs."`
	Force          bool     `help:"Replace a suite, or add one to a directory that is not empty."`
	ExpectFailures bool     `help:"Record even if the command fails on every input."`
	StatusOnly     bool     `help:"Record even if no job prints or writes anything."`
	Job            jobFlags `embed:"" group:"Jobs"`
	Command        words    `arg:"" passthrough:"partial" help:"The tool and its arguments, with placeholders as in run."`
}

func (*recordCommand) Help() string {
	return `Each input runs twice, in a copy of the inputs, to find output that differs by chance, and which job
writes which file.

Example:

  allcores golden record suite --from huge.tar --exclude 'HDR_*' -- tcc -c {} -o {.}.o`
}

func (c *recordCommand) Run(ctx context.Context, h *host, con *ui.Console) error {
	viewer, err := c.viewer(h, c.Suite)
	if err != nil {
		return err
	}
	options := golden.RecordOptions{
		Dir:  c.Suite,
		From: c.From,
		Settings: suite.Settings{
			Include:    c.Include,
			Exclude:    c.Exclude,
			Outputs:    c.Output,
			Stdin:      c.Stdin,
			Masks:      c.Mask,
			Ignore:     c.Ignore,
			KnownFlaky: c.KnownFlaky,
			HashOnly:   c.HashOnly,
		},
		Force:          c.Force,
		ExpectFailures: c.ExpectFailures,
		StatusOnly:     c.StatusOnly,
		Listener:       diffs.Listener(con),
	}
	command := func() (*template.RecordCommand, error) {
		return sandbox.ParseCommand(c.Command.command(), c.Job.Shell, options.Settings)
	}
	start := time.Now()
	var recorded *golden.Recorded
	err = c.Job.withTool(h, con, command, func(tool sandbox.Tool) error {
		options.Tool = tool
		recorded, err = golden.Record(ctx, options)
		return err
	})
	if err != nil {
		return err
	}
	toRemember(c.Command, c.Job, viewer).Save(c.Suite)
	diffs.Recorded(con, recorded, time.Since(start))
	return failedUnless(len(recorded.Unstable) == 0)
}

type editCommand struct {
	suiteArgument
	toleranceFlags
	Drop []string `help:"Take out a mask or glob that the suite has." placeholder:"VALUE" sep:"none"`
}

func (*editCommand) Help() string {
	return `The stored outputs become what a recording with these settings would have given. No job runs.

Examples:

  allcores golden edit suite --mask 'took \d+ ms' --ignore '*.tmp'
  allcores golden edit suite --known-flaky 'threads/**'`
}

func (c *editCommand) Run(ctx context.Context, con *ui.Console) error {
	if len(c.Mask)+len(c.Ignore)+len(c.KnownFlaky)+len(c.Drop) == 0 {
		return errors.New("say what to change: --mask, --ignore, --known-flaky or --drop")
	}
	options := golden.EditOptions{Dir: c.Suite, Masks: c.Mask, Ignore: c.Ignore, KnownFlaky: c.KnownFlaky, Drop: c.Drop}
	edited, err := golden.Edit(ctx, options)
	if err != nil {
		return err
	}
	diffs.Edited(con, edited)
	return nil
}
