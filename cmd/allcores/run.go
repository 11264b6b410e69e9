package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/alecthomas/kong"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/runner"
	cluster "github.com/allcores/allcores/cmd/allcores/internal/slurm"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
)

type runCommand struct {
	Null bool   `help:"Inputs in lists end in NUL, as from find -print0." short:"0" group:"Inputs"`
	From string `help:"Take the files of a directory or archive (tar, gz, bz2, xz, zst, zip; - for a tar on stdin), and run there." placeholder:"PATH" group:"Inputs"`

	Filter   filterFlags `embed:"" group:"Inputs"`
	UnpackTo string      `help:"Unpack the archive here, and keep it." placeholder:"DIR" group:"Inputs"`
	Batch    bool        `help:"Give each process as many inputs as fit." short:"X" group:"Inputs"`

	Job      jobFlags `embed:"" group:"Jobs"`
	Retries  count    `help:"Run a failed job again, up to so many times." placeholder:"N" group:"Jobs"`
	FailFast bool     `help:"Stop all jobs at the first failure." group:"Jobs" xor:"failing"`
	DryRun   bool     `help:"Print the commands, and run none." group:"Jobs"`

	KeepOrder  bool   `help:"Print output in the order of the inputs." short:"k" group:"Output"`
	Tag        bool   `help:"Start each line with the job's input." group:"Output"`
	LineBuffer bool   `help:"Print each line as it comes, and not each job's output whole." group:"Output"`
	Log        string `help:"Record each job in this file, as JSON Lines." placeholder:"FILE" group:"Output"`
	Resume     bool   `help:"Skip the jobs that the log shows to have succeeded." group:"Output"`
	Stats      bool   `help:"Show each CPU's load, the speed-up and the slowest jobs." group:"Output"`

	Cluster clusterFlags `embed:"" group:"Several machines"`
	Command words        `arg:"" optional:"" passthrough:"partial" help:"The command, then ::: INPUT... or :::: FILE. Without those or --from, inputs are the lines of stdin."`
}

func (*runCommand) Help() string {
	return `An input is always one word of data. It is appended, unless the command says where it goes:

  {}   the input           {/}   its base name      {#}  the job's number
  {.}  without extension   {/.}  both               {%}  the slot's number
  {//} its directory       {2}   of the 2nd group

Examples:

  allcores run gzip -k ::: *.log
  find . -name '*.c' -print0 | allcores run -0 -k cc -c {} -o {.}.o
  allcores run --from huge.tar --exclude 'HDR_*' tcc -c {}
  allcores run --shell 'grep -c TODO {} > {.}.count' ::: *.go`
}

func (c *runCommand) Run(ctx context.Context, con *ui.Console, parsed *kong.Context) error {
	commandWords, groups, err := input.SplitGroups(c.Command.command())
	if err = cmp.Or(err, c.check(commandWords, groups), checkMisplacedFlags(parsed, groups), c.Cluster.check()); err != nil {
		return err
	}
	if groups == nil && c.From == "" {
		if groups = []input.Group{{File: "-"}}; isStdin(os.DevNull) && c.Cluster.SlurmTask == "" {
			con.Notef("there are no inputs: give them after :::, or as lines on stdin")
		}
	}
	run := &runner.Run{
		Command: c.Job.command(commandWords), Console: con, Summary: runner.NewSummary(c.Stats), Retries: int(c.Retries), MaxOutput: int64(c.Job.MaxOutput),
		Batch: c.Batch, KeepOrder: c.KeepOrder, Tag: c.Tag, LineBuffer: c.LineBuffer, FailFast: c.FailFast,
	}
	if err := c.parse(run.Command, max(1, len(groups))); err != nil {
		return err
	}
	if c.Cluster.submits() && !c.DryRun {
		err = c.withJobs(ctx, run, groups, func(jobs, _ iter.Seq2[runner.Job, error]) error {
			return cluster.Run(ctx, c.Cluster.array(con, "run"), run, jobs)
		})
	} else {
		err = c.Job.withCrew(con, func(crew *runner.Crew) error {
			run.Crew, run.Command.Env = crew, run.Command.Environ()
			if c.Cluster.SlurmTask != "" {
				return cluster.RunTask(ctx, c.Cluster.SlurmTask, c.Cluster.shard(), run)
			}
			return c.withJobs(ctx, run, groups, func(jobs, again iter.Seq2[runner.Job, error]) error {
				if c.DryRun {
					return run.Show(jobs)
				}
				return run.Do(ctx, jobs, again)
			})
		})
	}
	return cmp.Or(err, failedUnless(!run.Summary.Failed()))
}

func (c *runCommand) parse(command *runner.Command, groups int) (err error) {
	if _, err = command.Parse(groups, c.From != ""); err == nil && c.Batch {
		_, err = command.Args(runner.Job{Inputs: []string{"a", "b"}, Batch: true}, 1)
	}
	if err == nil && c.From != "" {
		command.From, err = filepath.Abs(c.From)
	}
	return err
}

func (c *runCommand) check(commandWords []string, groups []input.Group) error {
	switch {
	case len(commandWords) == 0:
		return errors.New("no command was given; to run each input as a command line, use: allcores run bash -c {}")
	case c.From != "" && groups != nil:
		return errors.New("--from gives the inputs, so there can be no ::: or :::: group")
	case c.From == "" && (c.UnpackTo != "" || c.Filter.Include != nil || c.Filter.Exclude != nil):
		return errors.New("--include, --exclude and --unpack-to need --from")
	case c.Batch && len(groups) > 1:
		return errors.New("-X takes one group of inputs")
	case c.Resume && c.Log == "":
		return errors.New("--resume needs --log, the file that says what has finished")
	case len(slices.DeleteFunc(slices.Clone(groups), func(g input.Group) bool { return g.File != "-" })) > 1:
		return errors.New("stdin can give only one group of inputs")
	}
	return c.Filter.filter().Check()
}

// withJobs opens the inputs and the log for use, and then sums up. again is nil if the jobs can be read only once.
func (c *runCommand) withJobs(ctx context.Context, run *runner.Run, groups []input.Group, use func(jobs, again iter.Seq2[runner.Job, error]) error) (err error) {
	con, selection := run.Console, runner.Selection{Shard: c.Cluster.Shard}
	if c.Resume {
		if selection.Finished, err = runner.ReadFinished(c.Log, run.Command); err != nil {
			return err
		}
		if foreign := selection.Finished.Foreign; foreign > 0 {
			con.Notef("%s has %s of another command or --from, which count for nothing here", c.Log, text.Count(foreign, "job"))
		}
	}
	if c.From == "" {
		if selection.Inputs = input.Product(groups, c.Null); groups[0].File == "-" && ui.IsTerminal(os.Stdin) {
			con.Notef("reading inputs from the terminal, one on each line; Ctrl-D ends them")
		}
	} else {
		source := c.source()
		defer func() {
			if !errors.Is(err, cluster.ErrUnfinished) { // a task that is run again needs the files
				err = cmp.Or(err, source.Close(con))
			}
		}()
		if err := source.Open(ctx, con); err != nil {
			return err
		}
		selection.Inputs, run.Command.Dir = source.Inputs, source.Dir
	}
	jobs := selection.Jobs(&run.Summary.Skipped)
	for _, group := range groups {
		if _, err := os.Stat(group.File); err != nil && group.File != "" && group.File != "-" {
			return err // The run has not started, so the log stays as it is.
		}
	}
	if c.Log != "" && !c.DryRun {
		var movedTo string
		if run.Log, movedTo, err = runner.OpenLog(c.Log, c.Resume); err != nil {
			return err
		}
		if movedTo != "" {
			con.Notef("the earlier log is now %s; --resume would have gone on with it", movedTo)
		}
	}
	var again iter.Seq2[runner.Job, error]
	if input.Repeatable(groups) {
		again = selection.Jobs(new(atomic.Int64))
	}
	if err = cmp.Or(use(jobs, again), run.Log.Close()); !c.DryRun {
		run.Summary.Print(con)
	}
	return err
}

func (c *runCommand) source() *runner.Source {
	source := &runner.Source{From: c.From, Filter: c.Filter.filter()}
	if !c.DryRun {
		source.UnpackTo, source.Resuming = c.UnpackTo, c.Resume
	}
	if c.Cluster.submits() {
		source.Scratch = "." // which the nodes can see
	}
	return source
}

func isStdin(name string) bool {
	stdin, _ := os.Stdin.Stat()
	named, _ := os.Stat(name)
	return os.SameFile(stdin, named)
}

// checkMisplacedFlags refuses "run rm ::: a b --dry-run", which would remove the files.
func checkMisplacedFlags(parsed *kong.Context, groups []input.Group) error {
	isFlag := map[string]bool{"--dryrun": true} // GNU parallel's spelling would do the same harm.
	for _, flag := range parsed.Flags() {
		isFlag["--"+flag.Name] = true
	}
	for _, group := range groups {
		for _, word := range append(slices.Clip(group.Values), group.File) {
			if name, _, _ := strings.Cut(word, "="); isFlag[name] {
				return fmt.Errorf("%s is among the inputs: flags go before the command; to mean it as an input, "+
					"give it on stdin or in a file, as in :::: <(echo %s)", word, text.ShellLine(word))
			}
		}
	}
	return nil
}
