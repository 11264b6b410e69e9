package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/compare"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
	"github.com/allcores/allcores/cmd/allcores/internal/ui/report"
)

// reportCommand shows and exports a results file, as the run that wrote it would have, or compares two.
type reportCommand struct {
	File   *os.File    `arg:"" help:"A file that --json wrote, or - for stdin."`
	Newer  *os.File    `arg:"" optional:"" help:"A second such file, to show what has changed since the first."`
	Export exportFlags `embed:"" group:"Exports (- is stdout)"`
}

func (*reportCommand) Help() string {
	return `Examples:

  allcores report results.json
  allcores report results.json --html report.html --csv table.csv
  allcores report results.json newer.json`
}

func (c *reportCommand) Run(con *ui.Console) error {
	exports := c.Export.formats()
	all, err := readResults(c.File, exports)
	if err != nil {
		return err
	}
	if err := exports.check(); err != nil {
		return err
	}
	if c.Newer != nil {
		return c.showChanges(con, all)
	}

	// The exports are written even if stdout is closed, as it is by head.
	var showErr error
	for i := 0; i < len(all) && showErr == nil; i++ {
		showErr = exports.show(con, all[i])
	}
	return errors.Join(showErr, exports.write(con, all))
}

// readResults reads and closes a results file. It returns an error if one of the exports would overwrite that file.
func readResults(file *os.File, exports resultExports) ([]*tune.Results, error) {
	defer file.Close()
	all, err := tune.Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name(), err)
	}
	source, err := file.Stat()
	if err != nil {
		return nil, err
	}
	for _, export := range exports {
		target, err := os.Stat(export.name)
		if err == nil && os.SameFile(source, target) {
			return nil, fmt.Errorf("%s is the results file, and an export would overwrite it", export.name)
		}
	}
	return all, nil
}

func (c *reportCommand) showChanges(con *ui.Console, older []*tune.Results) error {
	if c.Export != (exportFlags{Markdown: c.Export.Markdown}) {
		return errors.New("the changes between two files can be exported only with --markdown")
	}
	newer, err := readResults(c.Newer, c.Export.formats())
	if err != nil {
		return err
	}
	pair := report.SavedPair{OldName: givenName(c.File), NewName: givenName(c.Newer)}
	pair.Parts, err = compare.MatchSaved(older, newer)
	if err != nil {
		return fmt.Errorf("cannot compare %s with %s: %w", pair.OldName, pair.NewName, err)
	}
	showErr := pair.Terminal(c.Export.formats().streamForPeople(con))
	return errors.Join(showErr, export{name: c.Export.Markdown, render: pair.Markdown}.write(con))
}

// givenName returns a file's name relative to the current directory, if the file lies below it. The flag parser has
// made the name absolute.
func givenName(file *os.File) string {
	here, _ := os.Getwd() // If this fails, the absolute name will do.
	return strings.TrimPrefix(file.Name(), here+string(filepath.Separator))
}
