package main

// These flags of compare are there so that command lines which were written for hyperfine work.

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/alecthomas/kong"

	"github.com/allcores/allcores/cmd/allcores/internal/compare"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/space"
	"github.com/allcores/allcores/cmd/allcores/internal/ui/report"
)

type parameters struct {
	Lists parameterLists `help:"Run each line for each value of {NAME}." name:"parameter-list" short:"L" placeholder:"NAME A,B"`
	Scan  parameterScan  `help:"Run each line for each number from MIN to MAX, as {NAME}." name:"parameter-scan" short:"P" placeholder:"NAME MIN MAX"`
	Step  string         `help:"The step of that range (default: 1)." name:"parameter-step-size" short:"D" placeholder:"STEP"`
}

type parameterLists struct{ given []compare.Parameter }

// Decode implements kong.MapperValue, since the flag takes two arguments.
func (l *parameterLists) Decode(ctx *kong.DecodeContext) error {
	args, err := popArguments(ctx, 2)
	if err != nil {
		return errors.New("it takes a name and its values, as in -L level 1,6,9")
	}
	l.given = append(l.given, compare.Parameter{Name: args[0], Values: space.SplitList(args[1])})
	return nil
}

type parameterScan struct{ name, from, to string }

// Decode implements kong.MapperValue, since the flag takes three arguments.
func (s *parameterScan) Decode(ctx *kong.DecodeContext) error {
	if s.name != "" {
		return errors.New("it can be given only once: use -L for further parameters")
	}
	args, err := popArguments(ctx, 3)
	if err != nil {
		return errors.New("it takes a name and two numbers, as in -P threads 1 8")
	}
	*s = parameterScan{name: args[0], from: args[1], to: args[2]}
	return nil
}

func popArguments(ctx *kong.DecodeContext, count int) ([]string, error) {
	var args []string
	for range count {
		token := ctx.Scan.Pop()
		if token.IsEOL() {
			return nil, io.ErrUnexpectedEOF
		}
		args = append(args, token.String())
	}
	return args, nil
}

func (p parameters) all() ([]compare.Parameter, error) {
	if p.Scan.name == "" {
		if p.Step != "" {
			return nil, errors.New("--parameter-step-size needs --parameter-scan")
		}
		return p.Lists.given, nil
	}
	values, err := space.Range(p.Scan.from, p.Scan.to, cmp.Or(p.Step, "1"))
	if err != nil {
		return nil, fmt.Errorf("--parameter-scan: %w", err)
	}
	return append(p.Lists.given, compare.Parameter{Name: p.Scan.name, Values: values}), nil
}

type hyperfineFlags struct {
	ExportJSON     string `help:"Write each command's times as JSON." name:"export-json" placeholder:"FILE"`
	ExportCSV      string `help:"Write their summary as CSV." name:"export-csv" placeholder:"FILE"`
	ExportMarkdown string `help:"Write a table in Markdown." placeholder:"FILE"`
	ExportAsciidoc string `help:"Write it in AsciiDoc." placeholder:"FILE"`
	ExportOrgmode  string `help:"Write it for Org mode." placeholder:"FILE"`
	TimeUnit       string `help:"That table's unit: second, millisecond or microsecond." short:"u" enum:",second,millisecond,microsecond" default:"" placeholder:"UNIT"`
	Sort           string `help:"That table's order: command or mean-time." enum:"auto,command,mean-time" default:"auto" placeholder:"ORDER"`
	Style          string `help:"With basic or nocolor, print plain text. With none, print only a failure." enum:"auto,basic,full,nocolor,color,none" default:"auto" placeholder:"STYLE"`
}

func (f hyperfineFlags) isPlain() bool {
	return slices.Contains([]string{"basic", "nocolor", "none"}, f.Style)
}

func (f hyperfineFlags) formats() resultExports {
	ofFirst := func(write func(io.Writer, *tune.Results) error) func(io.Writer, []*tune.Results) error {
		return func(w io.Writer, all []*tune.Results) error { return write(w, all[0]) }
	}
	table := report.HyperfineTable{Unit: report.TimeUnit(f.TimeUnit), SortByTime: f.Sort == "mean-time"}
	return resultExports{
		{name: f.ExportJSON, write: ofFirst(report.HyperfineJSON), hasSamples: true},
		{name: f.ExportCSV, write: ofFirst(report.HyperfineCSV)},
		{name: f.ExportMarkdown, write: ofFirst(table.Markdown)},
		{name: f.ExportAsciidoc, write: ofFirst(table.ASCIIDoc)},
		{name: f.ExportOrgmode, write: ofFirst(table.OrgMode)},
	}
}
