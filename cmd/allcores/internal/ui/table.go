package ui

import (
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	pretty "github.com/jedib0t/go-pretty/v6/text"
)

// A Table is rows under a header.
type Table struct {
	Header []string
	Rows   [][]string
	// Left is how many of the first columns hold text, which is aligned to the left. The others hold numbers.
	Left int
}

const (
	columnGap = 2
	// narrowestText is the least width to which a column of text is wrapped.
	narrowestText = 10
)

// columnWidths returns what each column takes without wrapping.
func (t Table) columnWidths() []int {
	widths := make([]int, len(t.Header))
	for _, row := range append([][]string{t.Header}, t.Rows...) {
		for i, cell := range row {
			widths[i] = max(widths[i], pretty.StringWidthWithoutEscSequences(cell))
		}
	}
	return widths
}

func totalWidth(widths []int) (total int) {
	for _, width := range widths {
		total += columnGap + width
	}
	return total
}

// Width returns what the table takes without wrapping.
func (t Table) Width() int { return totalWidth(t.columnWidths()) }

// Fit lays the table out within a width. It wraps the widest text first. If that is not enough, it leaves out the last
// columns of numbers, and returns their names.
func (t Table) Fit(width int) (laidOut string, leftOut []string) {
	for kept := len(t.Header); ; kept-- {
		widths := t.columnWidths()[:kept]
		texts := widths[:t.Left]
		for totalWidth(widths) > width && t.Left > 0 && slices.Max(texts) > narrowestText {
			texts[slices.Index(texts, slices.Max(texts))]--
		}
		if totalWidth(widths) <= width || kept <= t.Left+1 {
			return t.render(widths), t.Header[kept:]
		}
	}
}

// render shows as many columns as there are widths.
func (t Table) render(widths []int) string {
	writer := table.NewWriter()
	style := table.StyleDefault
	style.Options = table.Options{}
	style.Format.Header = pretty.FormatDefault
	style.Box.PaddingLeft = strings.Repeat(" ", columnGap)
	style.Box.PaddingRight = ""
	writer.SetStyle(style)
	var columns []table.ColumnConfig
	for i, width := range widths {
		column := table.ColumnConfig{Number: i + 1, Align: pretty.AlignRight, AlignHeader: pretty.AlignRight}
		if i < t.Left {
			column = table.ColumnConfig{Number: i + 1, WidthMax: width, WidthMaxEnforcer: wrapCell}
		}
		columns = append(columns, column)
	}
	writer.SetColumnConfigs(columns)
	writer.AppendHeader(toRow(t.Header[:len(widths)]))
	for _, row := range t.Rows {
		writer.AppendRow(toRow(row[:len(widths)]))
	}
	var trimmed strings.Builder
	for line := range strings.SplitSeq(writer.Render(), "\n") {
		trimmed.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return trimmed.String()
}

func toRow(cells []string) (row table.Row) {
	for _, cell := range cells {
		row = append(row, cell)
	}
	return row
}

// wrapCell leaves a cell that fits as it is, with its colours and its runs of spaces.
func wrapCell(cell string, width int) string {
	if pretty.StringWidthWithoutEscSequences(cell) <= width {
		return cell
	}
	const indent = " "
	return strings.ReplaceAll(pretty.WrapSoft(cell, width-len(indent)), "\n", "\n"+indent)
}
