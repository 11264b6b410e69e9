package input

// This file cuts text into cells. Spaces around a cell do not count, unless they are inside its quotes.

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// longestRow keeps a quote that is never closed from taking all memory.
const longestRow = 16 << 20

var (
	errLongRow   = fmt.Errorf("the row is longer than %s: is a quote not closed?", text.Size(longestRow))
	errBadQuotes = errors.New(`its quotes are not those of CSV, in which a whole cell is quoted and "" stands for ` +
		`one quote: check the separator, or add --no-csv to keep quotes as text`)
)

// cut yields all rows, including empty ones. With an error, it yields a row whose line number says where that is.
func (t Table) cut(group Group) rows {
	return func(yield func(row, error) bool) {
		var content io.Reader = strings.NewReader(strings.Join(group.Values, "\n"))
		if group.File != "" {
			file, done, err := group.OpenFile()
			if err != nil {
				yield(row{line: 1}, err)
				return
			}
			defer done()
			content = text.Decode(file)
		}
		hasQuotes := t.Quoting == CSVQuoting || t.Quoting == UsualQuoting && t.Separator != '\t'
		if hasQuotes && t.Separator != Blanks {
			t.cutQuoted(content, yield)
		} else {
			t.cutPlain(content, yield)
		}
	}
}

func (t Table) cutPlain(content io.Reader, yield func(row, error) bool) {
	lines := bufio.NewScanner(content)
	lines.Buffer(nil, longestRow)
	number := 1
	for isFirst := true; lines.Scan(); number++ {
		cells := strings.Split(lines.Text(), string(t.Separator))
		if t.Separator == Blanks {
			cells = strings.FieldsFunc(lines.Text(), func(char rune) bool { return char == ' ' || char == '\t' })
		}
		for i, cell := range cells {
			cells[i] = trimCell(cell)
		}
		var err error
		if t.Quoting == UsualQuoting && t.Separator == '\t' && looksQuoted(cells, isFirst) {
			err = errors.New("it has quotes as a spreadsheet writes them: add --csv to read them so, " +
				"or --no-csv to keep them as text")
		}
		isFirst = isFirst && isEmpty(cells)
		if !yield(row{cells: cells, line: number}, err) || err != nil {
			return
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		yield(row{line: number}, errLongRow)
	} else if lines.Err() != nil {
		yield(row{line: number}, lines.Err())
	}
}

// trimCell trims spaces. It keeps a carriage return, so that tableReader.check can refuse it.
func trimCell(cell string) string {
	return strings.TrimFunc(cell, func(char rune) bool { return unicode.IsSpace(char) && char != '\r' })
}

// looksQuoted reports whether a row seems to use CSV quoting. It does if a cell's quotes protect a separator, a line
// break or a quote, or if it is the first row and all its cells are quoted.
func looksQuoted(cells []string, isFirst bool) bool {
	quoted := 0
	for _, cell := range cells {
		if strings.HasPrefix(cell, `"`) && strings.Count(cell, `"`)%2 == 1 {
			return true // The cell goes on past a tab or a newline.
		}
		if len(cell) < 2 || cell[0] != '"' || cell[len(cell)-1] != '"' {
			continue
		}
		if inner := cell[1 : len(cell)-1]; strings.Contains(inner, `""`) || strings.Contains(inner, ",") {
			return true
		}
		quoted++
	}
	return isFirst && quoted > 1 && quoted == len(cells)
}

func (t Table) cutQuoted(content io.Reader, yield func(row, error) bool) {
	raw := &recorder{from: content, line: 1}
	reader := csv.NewReader(raw)
	reader.Comma = rune(t.Separator)
	reader.FieldsPerRecord = -1
	reader.TrimLeadingSpace = !unicode.IsSpace(reader.Comma) // Otherwise it would swallow empty cells.
	for {
		cells, err := reader.Read()
		if err == io.EOF {
			return
		}
		if parseErr, ok := errors.AsType[*csv.ParseError](err); ok {
			yield(row{line: parseErr.StartLine}, errBadQuotes)
			return
		}
		if err != nil {
			yield(row{line: raw.line}, err)
			return
		}

		firstLine := raw.line
		lines := raw.takeLines(reader.InputOffset())
		for i, cell := range cells {
			line, column := reader.FieldPos(i)
			written := lines[line-firstLine]
			if isQuoted := column <= len(written) && written[column-1] == '"'; !isQuoted {
				cells[i] = trimCell(cell)
			}
		}
		line, _ := reader.FieldPos(0)
		if !yield(row{cells: cells, line: line}, nil) {
			return
		}
	}
}

// A recorder keeps the text of a row, since encoding/csv does not tell which cells had quotes.
type recorder struct {
	from io.Reader
	kept []byte
	// offset and line say where kept starts.
	offset int64
	line   int
}

func (r *recorder) Read(buffer []byte) (int, error) {
	if len(r.kept) > longestRow {
		return 0, errLongRow
	}
	n, err := r.from.Read(buffer)
	r.kept = append(r.kept, buffer[:n]...)
	return n, err
}

// takeLines returns the lines up to an offset, and forgets them.
func (r *recorder) takeLines(end int64) [][]byte {
	length := end - r.offset
	lines := bytes.Split(r.kept[:length], []byte("\n"))
	r.kept = r.kept[length:]
	r.offset = end
	r.line += len(lines) - 1
	return lines
}
