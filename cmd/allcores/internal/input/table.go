package input

// A misread table does not fail: its jobs run on the wrong cells. So every row must have the width of the first, and
// what looks like another separator or a title is refused. Nothing is guessed.

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// A Table says how to cut lines into cells.
type Table struct {
	Separator ColumnSeparator
	Quoting   Quoting
	HasHeader bool
}

// A ColumnSeparator is a character, or Blanks.
type ColumnSeparator rune

// Blanks stands for any run of spaces and tabs.
const Blanks ColumnSeparator = -1

// UnmarshalText reads one character, or one of the few regular expressions that people give to GNU parallel.
func (s *ColumnSeparator) UnmarshalText(written []byte) error {
	chars := []rune(string(written))
	switch {
	case string(written) == `\t`:
		*s = '\t'
	case slices.Contains([]string{" +", `\s+`, `[ \t]+`}, string(written)):
		*s = Blanks
	case len(chars) == 1 && !strings.ContainsAny(string(written), "\"\r\n\uFFFD"):
		*s = ColumnSeparator(chars[0])
	case len(chars) == 2 && chars[0] == '\\' && strings.ContainsRune(`|.+*^$\,;: `, chars[1]):
		*s = ColumnSeparator(chars[1])
	default:
		return fmt.Errorf(`%q is not one character, '\t' for a tab, or ' +' for any blanks`, written)
	}
	return nil
}

// A Quoting says what quotes mean in a table.
type Quoting int

// The quotings.
const (
	// UsualQuoting is that of CSV, unless the separator is a tab or Blanks.
	UsualQuoting Quoting = iota
	CSVQuoting
	NoQuoting
)

// A tableReader checks the rows of one table.
type tableReader struct {
	Table
	name string
	// first is the first row, which sets the width.
	first row
	width int
}

// open returns a table's rows. It checks all rows of a file first, so that no job runs if one is bad. For a pipe, it
// checks the first two rows now, and the others as they arrive.
func (t Table) open(group Group) (rows, Layout, error) {
	r := &tableReader{Table: t, name: group.name()}
	all := r.rows(group)
	if group.isRepeatable() {
		for _, err := range all {
			if err != nil {
				return nil, Layout{}, err
			}
		}
		readAgain := func(yield func(row, error) bool) {
			reader := &tableReader{Table: t, name: r.name}
			reader.rows(group)(yield)
		}
		return readAgain, r.layout(), nil
	}

	next, stop := iter.Pull2(all)
	var held []row
	for len(held) == 0 || len(held) == 1 && !t.HasHeader {
		one, err, ok := next()
		if err != nil {
			stop()
			return nil, Layout{}, err
		}
		if !ok {
			break
		}
		held = append(held, one)
	}
	return func(yield func(row, error) bool) {
		defer stop()
		for _, one := range held {
			if !yield(one, nil) {
				return
			}
		}
		for {
			one, err, ok := next()
			if !ok || !yield(one, err) {
				return
			}
		}
	}, r.layout(), nil
}

func (r *tableReader) layout() Layout {
	if !r.HasHeader {
		return Layout{Width: r.width}
	}
	return Layout{Width: r.width, Names: r.first.cells[:r.width]}
}

// rows yields the rows that become jobs, which are all but the header and empty rows.
func (r *tableReader) rows(group Group) rows {
	return func(yield func(row, error) bool) {
		for next, err := range r.cut(group) {
			if err == nil && isEmpty(next.cells) {
				continue
			}
			isFirst := r.width == 0
			if err == nil {
				err = r.check(next)
			}
			if err != nil {
				yield(row{}, fmt.Errorf("%s, line %d: %w", r.name, next.line, err))
				return
			}
			if isFirst && r.HasHeader {
				continue
			}
			if !yield(row{cells: next.cells[:r.width], line: next.line}, nil) {
				return
			}
		}
		if r.HasHeader && r.width == 0 {
			yield(row{}, fmt.Errorf("%s is empty, and has no header", r.name))
		}
	}
}

func isEmpty(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" })
}

func (r *tableReader) check(next row) error {
	for _, cell := range next.cells {
		switch {
		case strings.Contains(cell, "\x00"):
			return errors.New("it is not text: a workbook must be saved as CSV first")
		case strings.Contains(cell, "\r"):
			return errors.New("it holds a carriage return: if the lines end in CR alone, " +
				`convert them with tr '\r' '\n'`)
		case len(cell) > MaxLength:
			return fmt.Errorf("a cell is longer than %d bytes, the most for one argument", MaxLength)
		}
	}
	if r.width == 0 {
		r.first = next
		r.width = len(next.cells)
		// A spreadsheet may add empty columns at the end. They are dropped if the header has no name for them.
		for r.HasHeader && next.cells[r.width-1] == "" {
			r.width--
		}
		return r.checkSeparator(next)
	}

	if len(next.cells) >= r.width && isEmpty(next.cells[r.width:]) {
		return nil
	}
	cause := "a cell that holds the separator needs quotes"
	switch {
	case len(next.cells) < r.width:
		cause = "an empty cell still needs its separator"
	case isEmpty(r.first.cells[1:]):
		cause = fmt.Sprintf("if line %d is a title, remove it, as with <(tail -n +%d FILE)", r.first.line, next.line)
	}
	cells := text.Count(len(next.cells), "cell")
	return fmt.Errorf("it has %s, and line %d has %d: %s", cells, r.first.line, r.width, cause)
}

// checkSeparator refuses a first row that is one cell, where a common separator would have made several.
func (r *tableReader) checkSeparator(first row) error {
	if len(first.cells) > 1 {
		return nil
	}
	for _, other := range []struct{ char, written string }{{"\t", `'\t'`}, {";", "';'"}, {",", ","}, {"|", "'|'"}} {
		if strings.Contains(first.cells[0], other.char) && other.char != string(r.Separator) {
			return fmt.Errorf("it has only one column: if %q separates the cells, use --colsep %s; "+
				"if the line is a title, remove it", other.char, other.written)
		}
	}
	return nil
}
