package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/lab"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
)

type labCommand struct {
	Experiments []string    `arg:"" optional:"" help:"Those to run (default: all)."`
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

func (c *labCommand) Run(ctx context.Context, con *ui.Console) error {
	if err := c.Export.check(); err != nil {
		return err
	}
	l := &lab.Lab{Full: c.Full, Runs: int(c.Runs), Console: con}
	all, err := l.Run(ctx, c.Experiments, func(results *tune.Results) error { return c.Export.show(con, results) })
	if all == nil {
		return err
	}
	return cmp.Or(err, c.Export.write(con, all), failedUnless(!l.Broken))
}
