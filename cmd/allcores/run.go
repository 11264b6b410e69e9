package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/alecthomas/kong"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
)

type runCommand struct {
	List listFlags `embed:"" group:"Inputs"`
	From string    `help:"Use the files of a directory or archive (tar, gz, bz2, xz, zst, zip; - for a tar on stdin) as inputs. Jobs run in that directory." placeholder:"PATH" group:"Inputs"`

	Filter   filterFlags `embed:"" group:"Inputs"`
	UnpackTo string      `help:"Unpack the archive here, and keep it." placeholder:"DIR" group:"Inputs"`
	Batch    bool        `help:"Give each job many inputs, spread over all workers. With -j 1, each job gets as many as fit." short:"X" group:"Inputs"`

	Stream pipeFlags `embed:"" group:"One large stream"`

	Job        jobFlags     `embed:"" group:"Jobs"`
	Retries    count        `help:"Run a failed job again, up to N times." placeholder:"N" group:"Jobs"`
	FailFast   bool         `help:"Stop all jobs at the first failure." group:"Jobs" xor:"failing"`
	Halt       haltFlag     `help:"After N failures, start no more jobs (soon), or also stop those that run (now)." aliases:"halt-on-error" placeholder:"soon,fail=N" group:"Jobs" xor:"failing"`
	Delay      pause        `help:"Wait this long between starting two jobs." placeholder:"0.5s" group:"Jobs"`
	RetryDelay pause        `help:"Wait this long before a job's first retry. The wait doubles with each retry." placeholder:"1s" group:"Jobs"`
	Sharing    sharingFlags `embed:"" group:"Jobs"`
	DryRun     bool         `help:"Print the commands, and run none." group:"Jobs"`

	Redirect   redirectFlags `embed:"" group:"Output"`
	KeepOrder  bool          `help:"Print output in the order of the inputs." short:"k" group:"Output"`
	Tag        bool          `help:"Start each line with the job's input." group:"Output"`
	LineBuffer bool          `help:"Print each line as it comes, instead of each job's whole output when it ends." group:"Output"`
	Log        string        `help:"Record each job in this file, as JSON Lines." placeholder:"FILE" group:"Output"`
	Resume     bool          `help:"Skip the jobs that the log shows to have succeeded." group:"Output"`
	IfChanged  ifChanged     `help:"With --resume, what to do with a job that succeeded, if its files, directory or {#} have changed since." placeholder:"rerun|skip" group:"Output"`
	Stats      bool          `help:"Show each CPU's load, the speed-up and the slowest jobs." group:"Output"`

	Cluster clusterFlags `embed:"" group:"Several machines"`
	Command words        `arg:"" optional:"" passthrough:"partial" help:"The command, then ::: INPUT... or :::: FILE. Without those or --from, inputs are the lines of stdin."`
}

func (*runCommand) Help() string {
	return `An input is always one word of data. It is appended, unless the command says where it goes:

  {}   the input           {/}   its base name      {#}  the job's number
  {.}  without extension   {/.}  both               {%}  the slot's number
  {//} its directory       {2}   of the 2nd group or column

Examples:

  allcores run gzip -k ::: *.log
  find . -name '*.c' -print0 | allcores run -0 -k cc -c {} -o {.}.o
  allcores run --from huge.tar --exclude 'HDR_*' tcc -c {}
  allcores run --colsep , --header align --name {sample} {r1} {r2} :::: samples.csv
  allcores run --plus trim {} {/_R1/_R2} -o {/..}.bam ::: *_R1.fastq.gz
  allcores run --stdin {} --stdout {.}.sorted sort ::: *.txt
  zcat reads.fq.gz | allcores run --pipe -k -L 4 --block 8M filter
  allcores run --shell 'grep -c TODO {} > {.}.count' ::: *.go`
}

func (c *runCommand) Run(ctx context.Context, h *host, con *ui.Console, parsed *kong.Context) error {
	commandWords, groups, err := input.SplitGroups(c.Command.command())
	if err != nil {
		return err
	}
	if err := checkMisplacedFlags(parsed, groups); err != nil {
		return err
	}
	if err := c.check(commandWords, groups); err != nil {
		return err
	}
	isEmpty := func(group input.Group) bool { return group.File == "" && len(group.Values) == 0 }
	if slices.ContainsFunc(groups, isEmpty) {
		con.NoteEmptyList()
	}
	if groups == nil && c.From == "" {
		groups = []input.Group{{File: input.Stdin}}
		if stdinIsNull() && !c.Cluster.isTask() && !c.Stream.Pipe {
			con.NoteNoInputs()
		}
	}

	options := ui.SummaryOptions{Stats: c.Stats, IsRemote: c.Cluster.submits(), HaltFlag: "--halt"}
	if c.FailFast {
		c.Halt.Failures = 1
		options.HaltFlag = "--fail-fast"
	}
	summary := ui.NewSummary(options)
	r := &runner{runCommand: c, host: h, console: con, words: commandWords, groups: groups, summary: summary}
	if c.Cluster.submits() && !c.DryRun {
		err = r.withWork(ctx, func(w work) error { return r.submit(ctx, w) })
	} else {
		err = c.Job.withPool(h, con, c.Sharing, func(pool *job.Pool) error { return r.runHere(ctx, pool) })
	}
	if err != nil {
		return err
	}
	return failedUnless(!r.summary.AnyFailed())
}

func (c *runCommand) check(commandWords []string, groups []input.Group) error {
	fromStdin := 0
	for _, group := range groups {
		if group.File == input.Stdin {
			fromStdin++
		}
	}
	switch {
	case len(commandWords) == 0:
		return errors.New("no command was given; to run each input as a command line, use: allcores run bash -c {}")
	case c.From != "" && groups != nil:
		return errors.New("--from gives the inputs, so there can be no ::: or :::: group")
	case c.From == "" && (c.UnpackTo != "" || c.Filter.Include != nil || c.Filter.Exclude != nil):
		return errors.New("--include, --exclude and --unpack-to need --from")
	case c.UnpackTo != "" && input.IsDirectory(c.From):
		return fmt.Errorf("--unpack-to is for archives, and %s is a directory", c.From)
	case c.Batch && len(groups) > 1:
		return errors.New("-X takes one group of inputs")
	case fromStdin > 1:
		return errors.New("stdin can give only one group of inputs")
	case c.Resume && c.Log == "":
		return errors.New("--resume needs --log, the file that says what has finished")
	case c.IfChanged != refuse && !c.Resume:
		return errors.New("--if-changed needs --resume")
	case c.RetryDelay > 0 && c.Retries == 0:
		return errors.New("--retry-delay needs --retries")
	case c.Sharing.JobserverStyle != "" && !c.Sharing.Jobserver:
		return errors.New("--jobserver-style needs --jobserver")
	case c.Delay > 0 && c.Cluster.Slurm != nil:
		return errors.New("--delay cannot space the starts on several machines: leave it out, or use --shard")
	case c.LineBuffer && c.Retries > 0:
		return errors.New("--line-buffer cannot take back the lines of an attempt that --retries repeats, " +
			"so stdout would hold a job twice: leave one of the two out")
	}
	if err := c.checkInputs(groups); err != nil {
		return err
	}
	if err := c.Filter.filter().Check(); err != nil {
		return err
	}
	if err := c.Filter.filter().CheckExcludes(c.From); err != nil {
		return err
	}
	return c.Cluster.check()
}

// checkMisplacedFlags refuses "run rm ::: a b --dry-run", which would remove the files.
func checkMisplacedFlags(parsed *kong.Context, groups []input.Group) error {
	for _, group := range groups {
		for _, word := range append(slices.Clip(group.Values), group.File) {
			if isOwnFlag(parsed, word) {
				return fmt.Errorf("%s is among the inputs: flags go before the command; to mean it as an input, "+
					"give it on stdin or in a file, as in :::: <(echo %s)", word, text.ShellLine(word))
			}
		}
	}
	return nil
}

func stdinIsNull() bool {
	stdin, err := os.Stdin.Stat()
	// On Windows, a pipe and the console both pass for the same file as the null device.
	if err != nil || stdin.Mode()&os.ModeCharDevice == 0 || ui.IsTerminal(os.Stdin) {
		return false
	}
	null, _ := os.Stat(os.DevNull)
	return os.SameFile(stdin, null)
}
