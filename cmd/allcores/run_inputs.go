package main

// This file turns run's flags and groups into records: of lists, of tables, or of the blocks of a stream.

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/template"
)

// listFlags say how lists become jobs. They have GNU parallel's spelling.
type listFlags struct {
	Null    bool                  `help:"Inputs end in NUL instead of a newline, as from find -print0." short:"0"`
	Colsep  input.ColumnSeparator `help:"Cut each line into the columns {1}, {2} and so on, at this character." short:"C" aliases:"col-sep" placeholder:"SEP"`
	CSV     *bool                 `help:"Read quotes as in CSV, or as text (default: as in CSV, unless the separator is a tab)." name:"csv" negatable:""`
	Header  headerFlag            `help:"The first line names the columns, as {name}. With --pipe, it starts each block."`
	Link    bool                  `help:"Pair the lists, as :::+ does, instead of running every combination." aliases:"xapply"`
	PerJob  *count                `help:"Give each job N inputs, or with --pipe N records." name:"max-replace-args" short:"N" placeholder:"N" xor:"count"`
	MaxArgs *count                `help:"The same as -N." short:"n" placeholder:"N" xor:"count"`
	Plus    bool                  `help:"Turn on {..}, {/..}, {%suffix}, {#prefix} and {/old/new}."`
	Replace string                `help:"Use this text as the placeholder for the input, and leave {} as it is." name:"placeholder" short:"I" placeholder:"TEXT"`
}

// A headerFlag takes no value, but tolerates the one that GNU parallel needs.
type headerFlag bool

// IsBool implements kong.BoolMapperValue.
func (*headerFlag) IsBool() bool { return true }

// Decode implements kong.MapperValue.
func (h *headerFlag) Decode(ctx *kong.DecodeContext) error {
	*h = true
	next := ctx.Scan.Peek()
	_, err := strconv.Atoi(next.String())
	isNumber := err == nil
	switch {
	case next.String() == ":", next.String() == "1":
		ctx.Scan.Pop()
	case next.Type == kong.FlagValueToken, isNumber:
		return errors.New("a header is always one line, so it takes no value")
	}
	return nil
}

// pipeFlags say how a stream becomes jobs.
type pipeFlags struct {
	Pipe     bool         `help:"Cut stdin, or the file after ::::, into blocks of whole records. Each is one job's stdin."`
	Block    blockSize    `help:"The largest size of a block, unless one record is larger (default: 1M)." aliases:"block-size" placeholder:"SIZE"`
	Lines    count        `help:"Treat N lines as one record. Without --pipe, this is the same as -N." name:"max-lines" short:"L" placeholder:"N"`
	Recstart escapedText  `help:"A record starts with this text, such as '>'." placeholder:"TEXT"`
	Recend   *escapedText `help:"A record ends with this text (default: a newline)." placeholder:"TEXT"`
}

// A blockSize has GNU parallel's units: 1M is 1024 times 1K, and 1m is 1000 times 1k.
type blockSize int64

func (b *blockSize) UnmarshalText(text []byte) error {
	written := string(text)
	if strings.TrimRight(written, "KMGT") != written {
		written += "i"
	}
	var size byteSize
	const largest = 1 << 40
	if err := size.UnmarshalText([]byte(written)); err != nil || size < 1 || size > largest {
		return fmt.Errorf("%q is not a size from 1 to 1T, such as 10M", text)
	}
	*b = blockSize(size)
	return nil
}

// An escapedText may have \n, \r, \t, \0 and \\.
type escapedText string

func (e *escapedText) UnmarshalText(text []byte) error { //nolint:unparam // The interface has the error.
	escapes := strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\r`, "\r", `\t`, "\t", `\0`, "\x00")
	*e = escapedText(escapes.Replace(string(text)))
	return nil
}

// perJob returns the number of inputs or records for each job. It is nil if no flag gives one.
func (c *runCommand) perJob() *count {
	if !c.Stream.Pipe && c.Stream.Lines > 0 {
		return &c.Stream.Lines
	}
	return cmp.Or(c.List.PerJob, c.List.MaxArgs)
}

// bundleSize returns how many records of a list make one job.
func (c *runCommand) bundleSize() int {
	if c.Stream.Pipe || c.perJob() == nil {
		return 1
	}
	return max(1, int(*c.perJob()))
}

func (f listFlags) isTable() bool { return f.Colsep != 0 || f.CSV != nil || bool(f.Header) }

func (f listFlags) format() input.Format {
	format := input.Format{LinkAll: f.Link}
	if f.Null {
		format.Separator = input.NUL
	}
	if !f.isTable() {
		return format
	}
	table := input.Table{Separator: '\t', HasHeader: bool(f.Header)}
	switch {
	case f.CSV != nil && *f.CSV:
		table.Quoting = input.CSVQuoting
		table.Separator = ','
	case f.CSV != nil:
		table.Quoting = input.NoQuoting
	}
	table.Separator = cmp.Or(f.Colsep, table.Separator)
	format.Table = &table
	return format
}

// checkInputs refuses the flags that do not go together.
func (c *runCommand) checkInputs(groups []input.Group) error {
	if c.Stream.Pipe {
		return c.checkPipe(groups)
	}
	switch {
	case c.Stream.Block != 0 || c.Stream.Recstart != "" || c.Stream.Recend != nil:
		return errors.New("--block, --recstart and --recend need --pipe")
	case c.Stream.Lines > 0 && cmp.Or(c.List.PerJob, c.List.MaxArgs) != nil:
		return errors.New("without --pipe, -L is the same as -N: give only one")
	case c.Batch && (c.perJob() != nil || c.List.isTable()):
		return errors.New("-X gives a job any number of single inputs, so it cannot go with -N or with columns")
	case c.From != "" && (c.List.isTable() || c.List.Link):
		return errors.New("--from gives files, which have no columns and no second group")
	case c.List.Null && c.List.isTable():
		return errors.New("a table's rows are lines, so -0 cannot go with --colsep, --csv or --header")
	case c.List.Colsep == input.Blanks && c.List.CSV != nil && *c.List.CSV:
		return errors.New("--csv needs one character as the separator")
	}
	return nil
}

func (c *runCommand) checkPipe(groups []input.Group) error {
	switch {
	case len(groups) > 1 || len(groups) == 1 && groups[0].File == "" || c.From != "":
		return errors.New("--pipe cuts up stdin, or the one file after ::::, and takes no other inputs")
	case c.List.Colsep != 0 || c.List.CSV != nil:
		return errors.New("--pipe passes bytes on as they are, and knows nothing of columns or quotes: " +
			"leave out --colsep and --csv")
	case c.Batch || c.List.Link || c.Redirect.Stdin != "":
		return errors.New("under --pipe, a job's input is a block on its stdin: leave out -X, --link and --stdin")
	case c.Cluster.Slurm != nil:
		return errors.New("the tasks of --slurm cannot read the stream of --pipe: " +
			"give each machine the file, and --shard K/N")
	case c.Halt.percent > 0:
		return errors.New("under --pipe, the number of jobs is not known, so --halt needs a count and not a percentage")
	case c.perJob() != nil && *c.perJob() == 0:
		return errors.New("under --pipe, -N must be at least 1")
	case c.cutting().End+c.cutting().Start == "" && (c.perJob() != nil || c.Stream.Lines > 0):
		return errors.New("with an empty --recend and no --recstart, there are no records for -N or -L to count")
	}
	return nil
}

func (c *runCommand) cutting() input.Cutting {
	cutting := input.Cutting{
		Size:      int64(cmp.Or(c.Stream.Block, 1<<20)),
		End:       "\n",
		Start:     string(c.Stream.Recstart),
		Multiple:  max(1, int(c.Stream.Lines)),
		HasHeader: bool(c.List.Header),
		WantsHash: c.Log != "",
	}
	if c.Stream.Recend != nil {
		cutting.End = string(*c.Stream.Recend)
	} else if c.List.Null {
		cutting.End = "\x00"
	}
	if c.perJob() != nil {
		cutting.Count = int(*c.perJob())
	}
	return cutting
}

// recordOptions describes the records to the command's template, given the layout of the lists.
func (c *runCommand) recordOptions(layout input.Layout) template.RecordOptions {
	return template.RecordOptions{
		Shell:       c.Job.Shell,
		Fields:      layout.Width * c.bundleSize(),
		IsTable:     c.List.isTable() && !c.Stream.Pipe,
		Columns:     layout.Names,
		InBundles:   c.bundleSize() > 1,
		InBatches:   c.Batch,
		InTree:      c.From != "",
		HasNoInputs: c.Stream.Pipe || c.perJob() != nil && *c.perJob() == 0,
		Plus:        c.List.Plus,
		OffersPlus:  true,
		Replace:     c.List.Replace,
	}
}

// identityFlags returns the flags that give the same words another meaning, or make a job do something else.
func (c *runCommand) identityFlags() []string {
	var flags []string
	for _, flag := range [][2]string{
		{"-I", c.List.Replace}, {"--stdin", c.Redirect.Stdin}, {"--stdout", c.Redirect.Stdout},
	} {
		if flag[1] != "" {
			flags = append(flags, flag[:]...)
		}
	}
	if c.List.Plus {
		flags = append(flags, "--plus")
	}
	if c.Stream.Pipe {
		flags = append(flags, "--pipe")
	}
	return flags
}
