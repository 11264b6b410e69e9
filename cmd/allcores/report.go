package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
)

// reportCommand shows and exports a results file, as the run that wrote it would have.
type reportCommand struct {
	File   *os.File    `arg:"" help:"A file that --json wrote, or - for stdin."`
	Export exportFlags `embed:"" group:"Exports (- is stdout)"`
}

func (*reportCommand) Help() string {
	return `Examples:

  allcores report results.json
  allcores report results.json --html report.html --csv table.csv`
}

func (c *reportCommand) Run(con *ui.Console) error {
	defer c.File.Close()
	all, err := tune.Read(c.File)
	if err != nil {
		return fmt.Errorf("%s: %w", c.File.Name(), err)
	}
	if err := c.refuseToOverwriteSource(); err != nil {
		return err
	}
	if err := c.Export.check(); err != nil {
		return err
	}

	// The exports are written even if stdout is closed, as it is by head.
	showErr := c.showAll(con, all)
	writeErr := c.Export.write(con, all)
	return errors.Join(showErr, writeErr)
}

func (c *reportCommand) refuseToOverwriteSource() error {
	source, err := c.File.Stat()
	if err != nil {
		return err
	}
	for _, export := range c.Export.exports(nil) {
		target, err := os.Stat(export.name)
		if err == nil && os.SameFile(source, target) {
			return fmt.Errorf("%s is the results file, and an export would overwrite it", export.name)
		}
	}
	return nil
}

func (c *reportCommand) showAll(con *ui.Console, all []*tune.Results) error {
	for _, results := range all {
		if err := c.Export.show(con, results); err != nil {
			return err
		}
	}
	return nil
}
