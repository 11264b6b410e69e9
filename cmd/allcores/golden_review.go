package main

import (
	"context"

	"github.com/allcores/allcores/cmd/allcores/internal/golden"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/verdict"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
	"github.com/allcores/allcores/cmd/allcores/internal/ui/diffs"
)

type lastCheckArguments struct {
	suiteArgument
	Check string `help:"Accept only results that the report with this ID has shown. Its suggested commands include the ID." placeholder:"ID"`
}

// report returns the report of the suite's last check.
func (a lastCheckArguments) report(ctx context.Context, h *host, views viewFlags) (diffs.Report, error) {
	s, err := suite.Open(a.Suite)
	if err != nil {
		return diffs.Report{}, err
	}
	viewer, err := views.viewer(h, a.Suite)
	if err != nil {
		return diffs.Report{}, err
	}
	_, shown, err := verdict.LastCheck(ctx, s, a.Check)
	return newReport(ctx, shown, viewer), err
}

type choiceArguments struct {
	lastCheckArguments
	Inputs []string `arg:"" optional:"" help:"Only these inputs, directories or globs."`
	Group  []int    `help:"Only this group of differences." placeholder:"N"`
}

func (a choiceArguments) choice() verdict.Choice {
	return verdict.Choice{Inputs: a.Inputs, Groups: a.Group}
}

type diffCommand struct {
	choiceArguments
	viewFlags
}

func (*diffCommand) Help() string {
	return `It exits with 1 if there are differences.

Examples:

  allcores golden diff suite
  allcores golden diff suite lib/parse.c --view '*.o=objdump -d'`
}

func (c *diffCommand) Run(ctx context.Context, h *host, con *ui.Console) error {
	report, err := c.report(ctx, h, c.viewFlags)
	if err != nil {
		return err
	}
	chosen, err := report.Select(c.choice())
	if err != nil {
		return err
	}
	var results []*verdict.Result
	hasFailure := false
	for _, one := range chosen {
		results = append(results, one.Result)
		hasFailure = hasFailure || one.Verdict.Fails()
	}
	switch {
	case c.Inputs != nil && results == nil:
		diffs.NoDifference(con, c.Inputs)
	case c.Inputs != nil:
		err = report.ShowEach(con.Out, results)
	case !hasFailure:
		report.Summarise(con)
	default:
		err = report.Show(con.Out, results, c.Group)
	}
	if err != nil {
		return err
	}
	return failedUnless(!hasFailure)
}

type reviewCommand struct {
	lastCheckArguments
	viewFlags
}

func (*reviewCommand) Help() string {
	return `For each group, press a to accept it, s to skip it, d to see the diffs of all its inputs, or q to quit.
What you have accepted is written at the end.

Example:

  allcores golden review suite`
}

func (c *reviewCommand) Run(ctx context.Context, h *host, con *ui.Console) error {
	report, err := c.report(ctx, h, c.viewFlags)
	if err != nil {
		return err
	}
	if len(report.Failures()) == 0 {
		report.Summarise(con)
		return nil
	}
	// Accept would refuse outdated results, so say that before the user has reviewed them all.
	if err := golden.CheckCurrent(report.Failures()); err != nil {
		return err
	}
	groups, err := report.Review(con.Out, h.keys())
	if err != nil {
		return err
	}
	if groups == nil {
		diffs.Accepted(con, golden.Accepted{})
		return nil
	}
	return accept(ctx, con, c.Suite, verdict.Choice{Groups: groups}, report.ID)
}

type acceptCommand struct{ choiceArguments }

func (*acceptCommand) Help() string {
	return `An input that is in several groups is accepted once all of them are. Flaky and timed-out results are never
accepted, and a new crash only by its input's name.

Examples:

  allcores golden accept suite --group 1
  allcores golden accept suite lib/parse.c 'parser/**'`
}

func (c *acceptCommand) Run(ctx context.Context, con *ui.Console) error {
	return accept(ctx, con, c.Suite, c.choice(), c.Check)
}

func accept(ctx context.Context, con *ui.Console, dir suite.Dir, choice verdict.Choice, id string) error {
	accepted, err := golden.Accept(ctx, dir, choice, id)
	if err != nil {
		return err
	}
	diffs.Accepted(con, accepted)
	return failedUnless(len(accepted.Refused) == 0)
}
