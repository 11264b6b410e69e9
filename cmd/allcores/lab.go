package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/lab"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
	"github.com/allcores/allcores/cmd/allcores/internal/ui/report"
)

// labCommand runs experiments one after another.
type labCommand struct {
	Experiments []string    `arg:"" optional:"" help:"The experiments to run (default: all)."`
	Full        bool        `help:"Use the published sizes, which take far longer."`
	Runs        count       `help:"Samples of each setting (default: 6)." placeholder:"N"`
	Export      exportFlags `embed:"" group:"Exports (- is stdout)"`
}

func (*labCommand) Help() string {
	return `The experiments are ` + strings.Join(lab.Names(), ", ") + `.

Examples:

  allcores lab primes
  allcores lab --html lab.html`
}

func (c *labCommand) Run(ctx context.Context, h *host, con *ui.Console) error {
	if err := c.Export.formats().check(); err != nil {
		return err
	}
	l, err := lab.New(c.Experiments, lab.Options{Executor: h.measured(), Full: c.Full, Runs: int(c.Runs)})
	if err != nil {
		return err
	}
	all, broken, runErr := c.runExperiments(ctx, con, l.Plans)
	closeErr := l.Close()

	// The experiments that ended are exported even after an error, so that their samples are not lost.
	var writeErr error
	if len(all) > 0 {
		writeErr = c.Export.formats().write(con, all)
	}
	if err := errors.Join(runErr, closeErr, writeErr); err != nil {
		return err
	}
	return failedUnless(!broken)
}

// runExperiments shows each experiment as it ends. After an error or a signal, it returns the results so far.
func (c *labCommand) runExperiments(
	ctx context.Context, con *ui.Console, plans []*lab.Plan,
) (all []*tune.Results, broken bool, err error) {
	for _, plan := range plans {
		if ctx.Err() != nil {
			return all, broken, context.Cause(ctx)
		}
		progress := con.Progress(plan.Name())
		save := func(results *tune.Results) { c.Export.formats().saveEarly(append(slices.Clip(all), results)) }
		outcome, err := plan.Run(ctx, report.LabProgress(progress), save)
		progress.End()
		if err != nil {
			return all, broken, err
		}
		broken = broken || outcome.Broken

		results := report.WordOutcome(outcome)
		all = append(all, results)
		if err := c.Export.formats().show(con, results); err != nil {
			return all, broken, err
		}
	}
	return all, broken, nil
}
