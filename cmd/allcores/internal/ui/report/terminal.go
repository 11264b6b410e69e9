package report

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	pretty "github.com/jedib0t/go-pretty/v6/text"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
)

const (
	maxTerminalRows = 20 // of one contest
	maxLineWidth    = 110
	barWidth        = 16

	plain ui.Style = 0
)

// Terminal writes the answer, and then the evidence for it as tables with bars.
func Terminal(out *ui.Stream, r *tune.Results) error { return writeTerminal(out, newPage(r)) }

func writeTerminal(out *ui.Stream, pages ...page) error {
	w := &terminalWriter{out: out}
	for _, p := range pages {
		w.page(p)
	}
	_, err := io.WriteString(out, w.buffer.String())
	return err
}

func (w *terminalWriter) page(p page) {
	if p.IsExperiment {
		w.lines(ui.Bold, p.Name+": "+p.Title)
		w.blankLine()
	}
	for _, e := range p.Verdicts {
		w.explanation(e)
	}
	for _, t := range p.Tables {
		w.table(t)
	}
	if len(p.Findings) > 0 {
		w.lines(ui.Bold, "Here:")
		for _, finding := range p.Findings {
			w.lines(plain, "- "+finding)
		}
	}
	if p.Published != "" {
		w.lines(plain, "Commonly reported: "+p.Published)
	}
	w.lines(ui.Yellow, p.Caveats...)
	if p.Method != "" {
		w.lines(ui.Faint, p.Method)
	}
}

// A terminalWriter collects a report for one stream, whose width and colours it follows.
type terminalWriter struct {
	out    *ui.Stream
	buffer strings.Builder
}

// lines adds lines of prose. In a terminal they are wrapped, with a hanging indent.
func (w *terminalWriter) lines(style ui.Style, lines ...string) {
	const indent = "  "
	width := min(w.out.Width(), maxLineWidth)
	for _, line := range lines {
		if width > 0 {
			line = strings.ReplaceAll(pretty.WrapSoft(line, width-len(indent)), "\n", "\n"+indent)
		}
		w.buffer.WriteString(w.out.Paint(style, line) + "\n")
	}
}

func (w *terminalWriter) blankLine() { w.buffer.WriteString("\n") }

func (w *terminalWriter) explanation(e explanation) {
	w.lines(ui.Bold, e.Verdict)
	w.lines(plain, e.Details...)
	w.lines(ui.Bold, e.Rulings...)
	if e.Command != "" {
		w.blankLine()
		// The command is not wrapped, so that it can be pasted.
		w.buffer.WriteString("  " + w.out.Paint(ui.Green, e.Command) + "\n")
	}
	w.blankLine()
}

// table adds a table, with a column of bars between the axes and the numbers.
func (w *terminalWriter) table(t table) {
	if t.Title != "" {
		w.lines(plain, t.Title)
	}
	shown := t.Rows
	if t.IsRanking {
		shown = leadingRows(t.Rows)
	}
	longestBar := 0.0
	for _, line := range shown {
		longestBar = max(longestBar, line.Bar)
	}

	withBar := func(cells []string, bar string) []string {
		if t.HasNoBars {
			return cells
		}
		return slices.Insert(slices.Clone(cells), t.Axes, bar)
	}
	var rows [][]string
	for _, line := range shown {
		bar := w.out.Paint(barStyle(line.Standing), drawBar(line.Bar, longestBar))
		rows = append(rows, withBar(line.Cells, bar))
	}
	var leftAligned []int
	for column := range withBar(t.Header[:t.Axes], "") {
		leftAligned = append(leftAligned, column)
	}
	w.buffer.WriteString(ui.Table(withBar(t.Header, ""), rows, leftAligned...))

	hidden := len(t.Rows) - len(shown)
	if hidden > 0 {
		fmt.Fprintf(&w.buffer, "  and %s more, which --csv and --html show\n", text.Int(hidden))
	}
	w.lines(ui.Red, t.Failures...)
	w.blankLine()
}

// leadingRows returns the first rows of each contest. A contest starts with its best setting.
func leadingRows(rows []row) []row {
	var shown []row
	sinceBest := 0
	for _, line := range rows {
		sinceBest++
		if line.Standing == tune.Best {
			sinceBest = 0
		}
		if sinceBest < maxTerminalRows {
			shown = append(shown, line)
		}
	}
	return shown
}

func barStyle(standing tune.Standing) ui.Style {
	switch standing {
	case tune.Best:
		return ui.Green
	case tune.Tied:
		return ui.Cyan
	default:
		return ui.Faint
	}
}

// drawBar draws a length to an eighth of a character.
func drawBar(length, longest float64) string {
	if length <= 0 {
		return ""
	}
	partial := [8]string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}
	eighths := max(1, int(math.Round(length/longest*barWidth*8)))
	return strings.Repeat("█", eighths/8) + partial[eighths%8]
}
