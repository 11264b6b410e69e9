package ui

import (
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	pretty "github.com/jedib0t/go-pretty/v6/text"
)

// Table lays out rows under a header, with the columns at the given positions to the left and the rest to the right.
func Table(header []string, rows [][]string, left ...int) string {
	t := table.NewWriter()
	style := table.StyleDefault
	style.Options = table.Options{}
	style.Format.Header = pretty.FormatDefault
	style.Box.PaddingLeft = "  "
	style.Box.PaddingRight = ""
	t.SetStyle(style)
	var columns []table.ColumnConfig
	for i := range header {
		if !slices.Contains(left, i) {
			right := table.ColumnConfig{Number: i + 1, Align: pretty.AlignRight, AlignHeader: pretty.AlignRight}
			columns = append(columns, right)
		}
	}
	t.SetColumnConfigs(columns)
	t.AppendHeader(toRow(header))
	for _, row := range rows {
		t.AppendRow(toRow(row))
	}
	var trimmed strings.Builder
	for line := range strings.SplitSeq(t.Render(), "\n") {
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
