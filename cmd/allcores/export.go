package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
	"github.com/allcores/allcores/cmd/allcores/internal/ui/diffs"
	"github.com/allcores/allcores/cmd/allcores/internal/ui/report"
)

// stdoutName is the name of an export that goes to stdout.
const stdoutName = "-"

// An export is a file that the user may have asked for. Without a name, it does nothing.
type export struct {
	name   string
	render func(io.Writer) error
	// mode is that of an earlier file which has been removed already, or 0.
	mode fs.FileMode
	// replacesOther says that a file has this name which is not an earlier report.
	replacesOther bool
}

func (e export) isFile() bool { return e.name != "" && e.name != stdoutName }

// check finds a bad name before the work, and not after it.
func (e export) check() error {
	if !e.isFile() {
		return nil
	}
	if store.IsProgram(e.name) {
		return fmt.Errorf("%s is a program, and an export would overwrite it: is the export's name missing?", e.name)
	}
	return store.CheckWritable(e.name)
}

// dropEarlier is check for a report of verdicts. It also removes the earlier one, which could pass for the new.
func (e *export) dropEarlier() error {
	if err := e.check(); err != nil || !e.isFile() {
		return err
	}
	target, isStream := store.FollowLinks(e.name)
	info, err := os.Stat(target)
	if err != nil || isStream || !info.Mode().IsRegular() {
		return nil //nolint:nilerr // There is no earlier report.
	}
	if info.Size() > 0 && !diffs.IsReport(target) {
		e.replacesOther = true
		return nil
	}
	e.mode = info.Mode().Perm()
	if err := os.Remove(target); err != nil {
		return os.Truncate(target, 0) // Its directory may be read-only.
	}
	return nil
}

// checkSpares refuses to replace a file in some places, other than an earlier report.
func (e export) checkSpares(what string, places ...string) error {
	for _, place := range places {
		if e.replacesOther && store.IsWithin(e.name, place) {
			return fmt.Errorf("%s is part of %s, and the report would overwrite it", e.name, what)
		}
	}
	return nil
}

func (e export) write(con *ui.Console) error {
	if e.name == stdoutName {
		return e.render(con.Out)
	}
	if !e.isFile() {
		return nil
	}
	var whole bytes.Buffer
	if err := e.render(&whole); err != nil {
		return err
	}
	if err := store.ReplaceFile(e.name, whole.Bytes()); err != nil {
		return err
	}
	if e.mode != 0 {
		_ = os.Chmod(e.name, e.mode) // This fails only for the earlier file itself, which has that mode.
	}
	return nil
}

type exportFlags struct {
	JSON      string `help:"Save everything, for allcores report." placeholder:"FILE"`
	HTML      string `help:"Write one page with plots." placeholder:"FILE"`
	CSV       string `help:"Write a row for each setting." placeholder:"FILE"`
	Markdown  string `help:"Write the verdict and the tables." placeholder:"FILE"`
	Benchstat string `help:"Write each sample in Go's benchmark format." placeholder:"FILE"`
}

func (f exportFlags) exports(all []*tune.Results) []export {
	as := func(format func(io.Writer, []*tune.Results) error) func(io.Writer) error {
		return func(w io.Writer) error { return format(w, all) }
	}
	return []export{
		{name: f.JSON, render: as(tune.Write)},
		{name: f.HTML, render: as(report.HTML)},
		{name: f.CSV, render: as(report.CSV)},
		{name: f.Markdown, render: as(report.Markdown)},
		{name: f.Benchstat, render: as(report.Benchstat)},
	}
}

func (f exportFlags) check() error {
	isTaken := map[string]bool{}
	for _, e := range f.exports(nil) {
		target := e.name
		if e.isFile() {
			target, _ = store.FollowLinks(e.name)
		}
		if isTaken[target] && e.name != "" {
			return errors.New("two exports cannot both go to " + e.name)
		}
		isTaken[target] = true
		if err := e.check(); err != nil {
			return err
		}
	}
	return nil
}

// checkNotAmong refuses an export that would replace a file which the command names.
func (f exportFlags) checkNotAmong(words []string) error {
	for _, e := range f.exports(nil) {
		target, err := os.Stat(e.name)
		if err != nil || !target.Mode().IsRegular() {
			continue
		}
		for _, word := range words {
			if named, err := os.Stat(word); err == nil && os.SameFile(named, target) {
				return fmt.Errorf("the command uses %s, and an export would overwrite it", word)
			}
		}
	}
	return nil
}

// show prints results for a person, out of the way of an export to stdout.
func (f exportFlags) show(con *ui.Console, results *tune.Results) error {
	for _, e := range f.exports(nil) {
		if e.name == stdoutName {
			return report.Terminal(con.Err, results)
		}
	}
	return report.Terminal(con.Out, results)
}

// write tries every export, so that one bad file does not lose the samples.
func (f exportFlags) write(con *ui.Console, all []*tune.Results) error {
	var errs []error
	hasSamples := slices.ContainsFunc(all, func(results *tune.Results) bool {
		return slices.ContainsFunc(results.Settings, func(setting *tune.Setting) bool { return len(setting.Samples) > 0 })
	})
	for _, e := range f.exports(all) {
		// A mistyped command must not cost the results of an earlier one.
		if info, err := os.Stat(e.name); !hasSamples && err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			con.NoteExportKept(e.name)
			continue
		}
		errs = append(errs, e.write(con))
	}
	return errors.Join(errs...)
}
