package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
	"github.com/allcores/allcores/cmd/allcores/internal/ui/report"
)

type exportFlags struct {
	JSON      string `help:"Save everything as JSON." placeholder:"FILE"`
	HTML      string `help:"Write one page with plots." placeholder:"FILE"`
	CSV       string `help:"Write a row for each setting." placeholder:"FILE"`
	Markdown  string `help:"Write the verdict and the tables." placeholder:"FILE"`
	Benchstat string `help:"Write each sample in Go's benchmark format." placeholder:"FILE"`
}

func (f exportFlags) formats() resultExports {
	return resultExports{
		{name: f.JSON, write: tune.Write, hasSamples: true},
		{name: f.HTML, write: report.HTML},
		{name: f.CSV, write: report.CSV},
		{name: f.Markdown, write: report.Markdown},
		{name: f.Benchstat, write: report.Benchstat},
	}
}

// resultExports are the exports of samples that the user may have asked for.
type resultExports []resultExport

type resultExport struct {
	name  string
	write func(io.Writer, []*tune.Results) error
	// hasSamples is true for the format that holds every sample. allcores report can make the other formats from it.
	hasSamples bool
}

func (f resultExport) of(all []*tune.Results) export {
	return export{name: f.name, render: func(w io.Writer) error { return f.write(w, all) }}
}

func (f resultExports) exports(all []*tune.Results) []export {
	var exports []export
	for _, format := range f {
		exports = append(exports, format.of(all))
	}
	return exports
}

func (f resultExports) isAsked() bool {
	return slices.ContainsFunc(f, func(format resultExport) bool { return format.name != "" })
}

// saveEarly writes the samples so far, so that a kill cannot lose them. The last write reports any error.
func (f resultExports) saveEarly(all []*tune.Results) {
	for _, format := range f {
		e := format.of(all)
		if format.hasSamples && e.isFile() && store.IsReplaceable(e.name) {
			_ = e.write(nil)
		}
	}
}

func (f resultExports) check() error {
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
func (f resultExports) checkNotAmong(words []string) error {
	for _, format := range f {
		if isAmong(format.name, words) {
			return fmt.Errorf("the command uses %s, and an export would overwrite it", format.name)
		}
	}
	return nil
}

// isAmong reports whether file is an existing regular file, and one of the words is a path to it.
func isAmong(file string, words []string) bool {
	target, err := os.Stat(file)
	return err == nil && target.Mode().IsRegular() && slices.ContainsFunc(words, func(word string) bool {
		named, err := os.Stat(word)
		return err == nil && os.SameFile(named, target)
	})
}

// streamForPeople returns the stream for the terminal report: stdout, or stderr if an export goes to stdout.
func (f resultExports) streamForPeople(con *ui.Console) *ui.Stream {
	if slices.ContainsFunc(f, func(format resultExport) bool { return format.name == stdoutName }) {
		return con.Err
	}
	return con.Out
}

func (f resultExports) show(con *ui.Console, results *tune.Results) error {
	return report.Terminal(f.streamForPeople(con), results)
}

// write tries every export, so that one bad file does not lose the samples.
func (f resultExports) write(con *ui.Console, all []*tune.Results) error {
	var errs []error
	hasSamples := slices.ContainsFunc(all, func(results *tune.Results) bool {
		return slices.ContainsFunc(results.Settings, func(s *tune.Setting) bool { return len(s.Samples) > 0 })
	})
	for _, e := range f.exports(all) {
		// A run without samples keeps an existing file, so that a mistyped command does not destroy earlier results.
		if info, err := os.Stat(e.name); !hasSamples && err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			con.NoteExportKept(e.name)
			continue
		}
		errs = append(errs, e.write(con))
	}
	return errors.Join(errs...)
}
