package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/compare"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/template"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/race"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/sampler"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
)

// errUndecided means that the samples were too noisy to decide a gate, and that this has been reported.
var errUndecided = exitStatus(2)

// compareCommand times command lines against the first of them. Its flags have hyperfine's spelling.
type compareCommand struct {
	Gate gateFlags `embed:"" group:"Gate"`

	Git           []string   `help:"Run in a scratch checkout of this revision. Give the flag once for each." placeholder:"REV" sep:"none" group:"Commands"`
	CommandName   []string   `help:"What to call a command. Give the flag once for each." short:"n" placeholder:"NAME" sep:"none" group:"Commands"`
	Reference     string     `help:"A command to put first, as the baseline." placeholder:"COMMAND" hidden:""`
	ReferenceName string     `help:"What to call that command." placeholder:"NAME" hidden:""`
	Parameters    parameters `embed:"" group:"Commands"`
	Shell         string     `help:"The shell for every line, or none (default: bash where a line needs one)." short:"S" placeholder:"SHELL" default:"default" group:"Commands"`
	NoShell       bool       `help:"The same as --shell none." short:"N" group:"Commands"`

	Setup    []string `help:"Run once before the samples. If commands have different setups, run it whenever the command changes." short:"s" placeholder:"SCRIPT" sep:"none" group:"Scripts (once, or once for each command)"`
	Prepare  []string `help:"Run before each sample." short:"p" placeholder:"SCRIPT" sep:"none" group:"Scripts (once, or once for each command)"`
	Conclude []string `help:"Run after each sample. What it prints counts as the sample's output." short:"C" placeholder:"SCRIPT" sep:"none" group:"Scripts (once, or once for each command)"`
	Cleanup  []string `help:"Run to undo --setup, and at the end." short:"c" placeholder:"SCRIPT" sep:"none" group:"Scripts (once, or once for each command)"`

	Runs       count       `help:"Take exactly N samples of each command (default: as many as the answer needs)." short:"r" placeholder:"N" group:"Sampling"`
	MinRuns    count       `help:"Take at least N samples of each command." short:"m" placeholder:"N" group:"Sampling"`
	MaxRuns    count       `help:"Take at most N samples of each command." short:"M" placeholder:"N" group:"Sampling"`
	Sample     sampleFlags `embed:"" group:"Sampling"`
	Output     []string    `help:"Where stdout goes: pipe (default), null, inherit or a file. With --from, a file that each job makes." placeholder:"WHERE" sep:"none" group:"Sampling"`
	ShowOutput bool        `help:"The same as --output inherit." group:"Sampling"`

	Corpus    corpusFlags    `embed:"" group:"Over a corpus"`
	Export    exportFlags    `embed:"" group:"Exports (- is stdout)"`
	Hyperfine hyperfineFlags `embed:"" group:"Exports in hyperfine's layout"`
	Lines     []string       `arg:"" optional:"" name:"line" help:"A whole command line. The first is the baseline." sep:"none"`
}

func (*compareCommand) Help() string {
	return `Is the new one the same as the old, and is it faster? ` +
		`With a gate, it exits with 0 if that is proven to hold, ` +
		`with 1 if it is proven not to, and with 2 if the noise leaves it undecided.

Examples:

  allcores compare 'gzip -1 -c big' 'zstd -3 -c big'
  allcores compare --git main --git HEAD --setup 'go build -o prog .' --max-slowdown 5% './prog input'
  allcores compare --from corpus.tar --html report.html './old -S {} -o {.}.s' './new -S {} -o {.}.s'`
}

type gateFlags struct {
	SameOutput      bool   `help:"Fail unless each command prints the same stdout as the baseline."`
	MaxSlowdown     *share `help:"Fail if a command is slower than the baseline by more than this." placeholder:"5%"`
	MaxMemoryGrowth *share `help:"Fail if a command's peak memory exceeds the baseline's by more than this." placeholder:"10%"`
}

func (f gateFlags) gate() tune.Gate {
	return tune.Gate{
		SameOutput:      f.SameOutput,
		MaxSlowdown:     (*float64)(f.MaxSlowdown),
		MaxMemoryGrowth: (*float64)(f.MaxMemoryGrowth),
	}
}

func statusOfRuling(ruling tune.Ruling) error {
	if ruling == tune.Undecided {
		return errUndecided
	}
	return failedUnless(ruling != tune.Broken)
}

func (c *compareCommand) Run(ctx context.Context, h *host, con *ui.Console) (err error) {
	if err := c.check(); err != nil {
		return err
	}
	if c.Hyperfine.isPlain() {
		con.MakePlain()
	}
	var scratch store.TempDir
	defer func() {
		removeErr := scratch.Remove()
		if err == nil {
			err = removeErr
		}
	}()
	lines, err := c.lines(ctx, h, con, &scratch)
	if err != nil {
		return err
	}
	if c.Corpus.From != "" {
		return c.runOverCorpus(ctx, h, con, lines, &scratch)
	}
	return c.runLines(ctx, h, con, lines, &scratch)
}

func (c *compareCommand) exports() resultExports {
	return slices.Concat(c.Export.formats(), c.Hyperfine.formats())
}

// check refuses the mistakes that the flags alone show.
func (c *compareCommand) check() error {
	switch {
	case c.Runs > 0 && c.MinRuns+c.MaxRuns > 0:
		return errors.New("--runs cannot go with --min-runs or --max-runs")
	case c.MaxRuns > 0 && c.MinRuns > c.MaxRuns:
		return errors.New("--min-runs is above --max-runs")
	case c.Corpus.From == "" && !c.Corpus.isUnused():
		return errors.New("the flags for a corpus need --from")
	}
	used := []string{c.Sample.Input, c.Corpus.From}
	for _, line := range append(slices.Clip(c.Lines), c.Reference) {
		used = append(used, template.LikelyPaths(line)...)
	}
	for _, output := range c.Output {
		if c.Corpus.From == "" && isAmong(output, used) {
			return fmt.Errorf("the command uses %s, and --output would empty it", output)
		}
	}
	return errors.Join(c.exports().check(), c.exports().checkNotAmong(append(used, c.Output...)))
}

// lines collects what the flags say about the commands, and makes the checkouts.
func (c *compareCommand) lines(
	ctx context.Context, h *host, con *ui.Console, scratch *store.TempDir,
) (compare.Lines, error) {
	lines := compare.Lines{
		Commands: c.Lines,
		Setup:    c.Setup,
		Prepare:  c.Prepare,
		Conclude: c.Conclude,
		Cleanup:  c.Cleanup,
		Names:    c.CommandName,
		Shell:    compare.Shell(cmp.Or(c.Shell, string(compare.WhereNeeded))),
	}
	if c.NoShell {
		lines.Shell = compare.NoShell
	}
	var err error
	lines.Parameters, err = c.Parameters.all()
	if err != nil {
		return lines, err
	}
	if c.Reference != "" {
		if lines.Parameters != nil {
			return lines, errors.New("--reference cannot go with parameters: the first command is the baseline, " +
				"so put its value first")
		}
		if len(c.CommandName) > len(c.Lines)*max(1, len(c.Git)) {
			return lines, errors.New("-n names only the commands after the reference: use --reference-name for that")
		}
		lines.Commands = slices.Concat([]string{c.Reference}, c.Lines)
		lines.Names = c.namesWithReference()
	}
	if len(c.Git) > 0 {
		lines.Checkouts, err = c.checkOut(ctx, h, con, scratch)
	}
	return lines, err
}

// namesWithReference returns the names of -n, with the reference's name wherever the reference stands: it is the first
// command of each revision.
func (c *compareCommand) namesWithReference() []string {
	reference := cmp.Or(c.ReferenceName, c.Reference)
	names := []string{reference}
	for i, name := range c.CommandName {
		if i > 0 && i%len(c.Lines) == 0 {
			names = append(names, reference)
		}
		names = append(names, name)
	}
	return names
}

func (c *compareCommand) checkOut(
	ctx context.Context, h *host, con *ui.Console, scratch *store.TempDir,
) ([]compare.Checkout, error) {
	repository, err := compare.OpenRepository(ctx, h.fresh)
	if err != nil {
		return nil, err
	}
	if err := repository.CheckEnvironment(); err != nil {
		return nil, err
	}
	if filepath.IsAbs(os.Getenv("CARGO_TARGET_DIR")) && len(c.Setup)+len(c.Prepare) == 0 &&
		slices.ContainsFunc(c.Lines, func(line string) bool { return strings.Contains(line, "cargo ") }) {
		return nil, errors.New("all revisions share CARGO_TARGET_DIR, so cargo would run one build for all: " +
			"add --setup 'cargo build', with the command's flags")
	}
	for _, line := range slices.Concat(c.Lines, []string{c.Reference}, c.Setup, c.Prepare) {
		if err := repository.CheckStaysOut(line); err != nil {
			return nil, err
		}
	}
	dir, err := scratch.Path()
	if err != nil {
		return nil, err
	}
	checkouts, err := repository.CheckOut(ctx, c.Git, dir)
	if err != nil {
		return nil, err
	}
	hasChanges := repository.HasChanges(ctx)
	for _, checkout := range checkouts[1:] {
		if checkout.Commit != checkouts[0].Commit {
			continue
		}
		if hasChanges && c.Gate != (gateFlags{}) {
			return nil, fmt.Errorf("%s and %s are the same commit, "+
				"so the gate would pass without seeing your changes: commit them first", checkouts[0].Revision, checkout.Revision)
		}
		con.NoteSameCommit(checkouts[0].Revision, checkout.Revision)
	}
	if hasChanges {
		con.NoteUncommitted()
	}
	return checkouts, nil
}

func (c *compareCommand) runLines(
	ctx context.Context, h *host, con *ui.Console, lines compare.Lines, scratch *store.TempDir,
) error {
	runner := c.Sample.newRunner(h)
	runner.Executor.MindsMemory = c.Gate.MaxMemoryGrowth != nil
	lines.StdoutFiles = c.connectOutput(runner, con)
	commands, err := lines.Expand()
	if err != nil {
		return err
	}
	gate := c.Gate.gate()
	if err := checkGate(gate, lines, len(commands)); err != nil {
		return err
	}
	runner.ComparesOutput = gate.SameOutput
	if err := lines.CheckPrograms(commands); err != nil {
		return err
	}
	if err := c.Sample.connectInput(ctx, runner, scratch); err != nil {
		return err
	}

	plan := race.Plan{
		Command:      text.ShellLine(lines.Commands...),
		Targets:      []race.Target{compare.Target(commands, runner, int(c.Sample.Warmup))},
		Objective:    tune.WallTime,
		Gate:         &gate,
		Exhaustive:   c.Runs > 0,
		Runs:         int(max(c.Runs, c.MaxRuns)),
		MinRuns:      int(c.MinRuns),
		Warmup:       int(c.Sample.Warmup),
		SkipFirstRun: true,
		Budget:       time.Duration(c.Sample.Budget),
	}
	results, runErr := runPlan(ctx, con, plan, runner, c.exports())
	if results == nil {
		return runErr
	}
	ruling := results.Comparison().Ruling
	var showErr error
	if c.Hyperfine.Style != "none" || ruling > tune.Met {
		showErr = c.exports().show(con, results)
	}
	// The exports are written even if stdout is closed, so that the samples are not lost.
	writeErr := c.exports().write(con, []*tune.Results{results})
	if err := errors.Join(runErr, showErr, writeErr); err != nil {
		return err
	}
	return statusOfRuling(ruling)
}

// checkGate refuses a gate that could not judge the commands. count is how many commands the lines expand to.
func checkGate(gate tune.Gate, lines compare.Lines, count int) error {
	if !gate.SameOutput && !gate.HasLimit() {
		return nil
	}
	variants := len(lines.Commands) * max(1, len(lines.Checkouts))
	switch {
	case count == 1:
		return errors.New("a gate compares with the first command, so it needs a second command or --git revision")
	case variants > 1 && count > variants:
		return errors.New("a gate would judge every command against the first one at its first parameter value, " +
			"and so could pass a slower one: run compare once for each value")
	case gate.SameOutput && slices.ContainsFunc(lines.StdoutFiles, func(file string) bool { return file != "" }):
		return errors.New("--same-output needs to see the output, which --output would send elsewhere")
	}
	return nil
}

// connectOutput sends the commands' output to the console if a flag asks for that. It returns the file for each
// --output, which is "" for a pipe.
func (c *compareCommand) connectOutput(runner *sampler.Runner, con *ui.Console) []string {
	if c.ShowOutput || slices.Contains(c.Output, "inherit") {
		con.MakePlain()
		runner.Stdout = con.Out
		runner.Stderr = con.Err
	}
	files := slices.Clone(c.Output)
	for i, where := range files {
		switch where {
		case "pipe", "inherit":
			files[i] = ""
		case nullName:
			files[i] = os.DevNull
		}
	}
	return files
}
