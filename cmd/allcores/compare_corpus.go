package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/compare"
	"github.com/allcores/allcores/cmd/allcores/internal/golden"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/sandbox"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/template"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
	"github.com/allcores/allcores/cmd/allcores/internal/ui/diffs"
	"github.com/allcores/allcores/cmd/allcores/internal/ui/report"
)

type corpusFlags struct {
	From string `help:"Run two commands on each file of this directory or archive, with placeholders as in run." placeholder:"PATH"`
	filterFlags
	toleranceFlags
	StatusOnly bool     `help:"Compare even if no job prints or writes anything."`
	Jobs       jobCount `help:"How many jobs run at once (default: the CPU budget)." short:"j" placeholder:"N"`
}

func (f corpusFlags) isUnused() bool {
	lists := slices.Concat(f.Include, f.Exclude, f.Mask, f.Ignore, f.KnownFlaky)
	return len(lists) == 0 && !f.StatusOnly && !f.Jobs.isGiven()
}

// checkForCorpus refuses the flags that have no meaning with --from.
func (c *compareCommand) checkForCorpus() error {
	hasRunCounts := c.Runs+c.MinRuns+c.MaxRuns+c.Sample.Warmup > 0
	hasShell := c.NoShell || c.Shell != string(compare.WhereNeeded)
	hasOtherExport := c.Export.CSV != "" || c.Export.Benchstat != "" || c.Hyperfine.formats().isAsked()
	for _, flag := range []struct {
		isGiven bool
		reason  string
	}{
		{hasRunCounts, "each input runs as often as it needs to: leave out the counts of runs"},
		{len(c.Prepare)+len(c.Conclude) > 0, "--prepare and --conclude do not run: --setup and --cleanup do"},
		{c.ShowOutput, "--show-output has no effect: the report shows where the outputs differ"},
		{hasShell, "a line runs in bash where it needs a shell: leave out --shell"},
		{hasOtherExport, "the exports are --json, --html and --markdown"},
	} {
		if flag.isGiven {
			return errors.New("with --from, " + flag.reason)
		}
	}
	return nil
}

func (c *compareCommand) runOverCorpus(
	ctx context.Context, h *host, con *ui.Console, lines compare.Lines, scratch *store.TempDir,
) error {
	if err := c.checkForCorpus(); err != nil {
		return err
	}
	exports := []*export{{name: c.Export.JSON}, {name: c.Export.HTML}, {name: c.Export.Markdown}}
	for _, e := range exports {
		if e.isFile() && store.IsWithin(e.name, c.Corpus.From) {
			return fmt.Errorf("%s is part of the inputs, and an export would overwrite it", e.name)
		}
	}
	commands, err := lines.ExpandPair()
	if err != nil {
		return err
	}
	dir, err := scratch.Path()
	if err != nil {
		return err
	}

	runner := c.Sample.newRunner(h)
	var corpus *compare.Corpus
	err = compare.SetUpBoth(ctx, runner, commands)
	if err == nil {
		corpus, err = c.measureCorpus(ctx, h, con, commands, suite.Dir(filepath.Join(dir, "suite")))
	}
	closeErr := runner.Close(ctx)
	if err != nil {
		return errors.Join(err, closeErr)
	}
	defer corpus.Close()

	shown := report.CorpusReport{Corpus: corpus}
	shown.OldName, shown.NewName = compare.ShortNames(commands)
	errs := []error{closeErr, shown.Terminal(c.exports().streamForPeople(con))}
	for i, render := range []func(io.Writer) error{shown.JSON, shown.HTML, shown.Markdown} {
		exports[i].render = render
		errs = append(errs, exports[i].write(con))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return statusOfRuling(corpus.Ruling())
}

func (c *compareCommand) measureCorpus(
	ctx context.Context, h *host, con *ui.Console, commands [2]*compare.Command, dir suite.Dir,
) (*compare.Corpus, error) {
	settings := suite.Settings{
		Include:    c.Corpus.Include,
		Exclude:    c.Corpus.Exclude,
		Outputs:    c.Output,
		Masks:      c.Corpus.Mask,
		Ignore:     c.Corpus.Ignore,
		KnownFlaky: c.Corpus.KnownFlaky,
	}
	if c.Sample.Input != nullName {
		settings.Stdin = c.Sample.Input
	}
	var parsed [2]*template.RecordCommand
	for i, command := range commands {
		var err error
		parsed[i], err = parseForCorpus(h, command, compare.NeedsShell(commands), settings)
		if err != nil {
			return nil, err
		}
	}

	measured := h.measured()
	measured.MindsMemory = c.Gate.MaxMemoryGrowth != nil
	options := compare.CorpusOptions{
		Record: golden.RecordOptions{
			Dir:            dir,
			From:           c.Corpus.From,
			Settings:       settings,
			ExpectFailures: c.Sample.IgnoreFailure,
			StatusOnly:     c.Corpus.StatusOnly,
			Listener:       diffs.QuietListener(con),
		},
		Measured: measured,
		Gate:     c.Gate.gate(),
		Budget:   time.Duration(c.Sample.Budget),
		OnPass:   report.CorpusProgress(con),
	}
	var corpus *compare.Corpus
	flags := jobFlags{Jobs: c.Corpus.Jobs, Timeout: c.Sample.Timeout, MaxOutput: defaultMaxOutput}
	old := func() (*template.RecordCommand, error) { return parsed[0], nil }
	err := flags.withTool(h, con, old, func(tool sandbox.Tool) error {
		options.Record.Tool = tool
		options.New = tool
		options.New.Command = parsed[1]
		var err error
		corpus, err = compare.OverCorpus(ctx, options)
		return err
	})
	return corpus, err
}

// parseForCorpus finds a command's program from its checkout, if it has one.
func parseForCorpus(
	h *host, command *compare.Command, shell bool, settings suite.Settings,
) (*template.RecordCommand, error) {
	words := []string{command.Line}
	if !shell {
		words, _ = template.PlainWords(command.Line)
	}
	if command.Checkout == nil {
		return sandbox.ParseCommand(words, shell, settings)
	}
	if err := h.enter(command.Checkout.Dir); err != nil {
		return nil, err
	}
	parsed, err := sandbox.ParseCommand(words, shell, settings)
	leaveErr := h.leave()
	if err := errors.Join(err, leaveErr); err != nil {
		return nil, fmt.Errorf("in %s: %w", command.Checkout.Revision, err)
	}
	return parsed, command.Checkout.CheckHolds(parsed.Relocated)
}
