package report

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	pretty "github.com/jedib0t/go-pretty/v6/text"
	"mvdan.cc/sh/v3/syntax"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
)

const (
	maxTerminalRows = 20 // of one contest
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
	if len(p.Answer) > 0 {
		w.lines(ui.Green, p.Answer...)
		w.blankLine()
	}
	if len(p.Comparisons.Rows) > 0 {
		w.table(p.Comparisons)
	}
	if p.IsExperiment {
		w.lines(plain, p.Findings...)
		w.lines(ui.Faint, p.Published)
		w.blankLine()
	}
	for _, t := range p.Tables {
		w.table(t)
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

// lines adds lines of prose, which are wrapped with a hanging indent.
func (w *terminalWriter) lines(style ui.Style, lines ...string) {
	const indent = "  "
	width := w.out.ReportWidth()
	for _, line := range lines {
		if pretty.StringWidthWithoutEscSequences(line) <= width {
			w.buffer.WriteString(w.out.Paint(style, line) + "\n")
			continue
		}
		start := ""
		for part := range strings.SplitSeq(pretty.WrapSoft(line, max(1, width-len(indent))), "\n") {
			w.buffer.WriteString(start + w.out.Paint(style, strings.TrimRight(part, " ")) + "\n")
			start = indent
		}
	}
}

func (w *terminalWriter) blankLine() { w.buffer.WriteString("\n") }

func (w *terminalWriter) explanation(e explanation) {
	w.lines(ui.Bold, e.Verdict)
	w.lines(plain, e.Details...)
	w.lines(ui.Bold, e.Rulings...)
	if e.Command != "" {
		w.blankLine()
		for _, line := range wrapCommand(e.Command, w.out.ReportWidth()-len("  ")) {
			w.buffer.WriteString("  " + w.out.Paint(ui.Green, line) + "\n")
		}
	}
	w.blankLine()
	if len(e.Evidence) > 0 {
		w.lines(plain, e.Evidence...)
		w.blankLine()
	}
}

// wrapCommand breaks a line for the shell only between its words, so that it can still be pasted. One word may
// therefore pass the width.
func wrapCommand(command string, width int) []string {
	const continued = ` \`
	if len(command) <= width {
		return []string{command}
	}
	var lines []string
	start := 0
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(command)) {
		if err != nil {
			return []string{command}
		}
		from, to := int(word.Pos().Offset()), int(word.End().Offset())
		if from > start && to-start+len(continued) > width {
			lines = append(lines, strings.TrimRight(command[start:from], " ")+continued)
			start = from
		}
	}
	return append(lines, command[start:])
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

	plainTable := ui.Table{Header: t.Header, Left: t.Axes}
	withBars := ui.Table{Header: slices.Insert(slices.Clone(t.Header), t.Axes, ""), Left: t.Axes + 1}
	for _, line := range shown {
		bar := w.out.Paint(barStyle(line.Standing), drawBar(line.Bar, longestBar))
		plainTable.Rows = append(plainTable.Rows, line.Cells)
		withBars.Rows = append(withBars.Rows, slices.Insert(slices.Clone(line.Cells), t.Axes, bar))
	}
	chosen := withBars
	if t.HasNoBars || withBars.Width() > w.out.ReportWidth() {
		chosen = plainTable
	}
	laidOut, leftOut := chosen.Fit(w.out.ReportWidth())
	w.buffer.WriteString(laidOut)
	if len(leftOut) > 0 {
		w.lines(ui.Faint, "There is no room for "+text.List(leftOut, len(leftOut))+"; --html has every column.")
	}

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
