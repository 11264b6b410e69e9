package main

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
	"github.com/allcores/allcores/cmd/allcores/internal/ui/report"
)

// An export is a file that the user may have asked for. "-" is stdout.
type export struct {
	name   string
	render func(io.Writer) error
}

func (e export) write(con *ui.Console) error {
	switch e.name {
	case "":
		return nil
	case "-":
		return e.render(con.Out)
	}
	var whole bytes.Buffer
	if err := e.render(&whole); err != nil {
		return err
	}
	return store.ReplaceFile(e.name, whole.Bytes())
}

// checkWritable finds a bad name before the work and not after it. It changes nothing.
func checkWritable(name string) error {
	info, err := os.Stat(name)
	if name == "" || name == "-" || err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
		return nil
	}
	_, absent := os.Lstat(name)
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	if err = file.Close(); errors.Is(absent, fs.ErrNotExist) {
		return cmp.Or(err, os.Remove(name))
	}
	return err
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
		{f.JSON, as(tune.Write)}, {f.HTML, as(report.HTML)}, {f.CSV, as(report.CSV)},
		{f.Markdown, as(report.Markdown)}, {f.Benchstat, as(report.Benchstat)},
	}
}

func (f exportFlags) check() (err error) {
	taken := map[string]bool{}
	for _, e := range f.exports(nil) {
		if taken[e.name] && e.name != "" {
			return errors.New("two exports cannot both go to " + e.name)
		}
		taken[e.name], err = true, cmp.Or(err, checkWritable(e.name))
	}
	return err
}

// show prints results for a person, out of the way of an export to stdout.
func (f exportFlags) show(con *ui.Console, results *tune.Results) error {
	for _, e := range f.exports(nil) {
		if e.name == "-" {
			return report.Terminal(con.Err, results)
		}
	}
	return report.Terminal(con.Out, results)
}

// write tries every export, so that one bad file does not lose the samples.
func (f exportFlags) write(con *ui.Console, all []*tune.Results) (err error) {
	for _, e := range f.exports(all) {
		err = errors.Join(err, e.write(con))
	}
	return err
}
