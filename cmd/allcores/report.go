package main

import (
	"cmp"
	"fmt"
	"os"

	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
)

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
	source, _ := c.File.Stat()
	for _, e := range c.Export.exports(nil) {
		if target, err := os.Stat(e.name); err == nil && os.SameFile(source, target) {
			return fmt.Errorf("%s is the results file, and an export would overwrite it", e.name)
		}
	}
	if err := c.Export.check(); err != nil {
		return err
	}
	for _, results := range all {
		err = cmp.Or(err, c.Export.show(con, results))
	}
	return cmp.Or(err, c.Export.write(con, all))
}
