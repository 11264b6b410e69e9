package report

import (
	"cmp"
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
	terminalRows = 40 // of a contest
	barCells     = 16
)

// Terminal writes tables with bars, and then the verdict, so that it stays on the screen.
func Terminal(out *ui.Stream, r *tune.Results) error {
	var b strings.Builder
	p := newPage(r)
	say := func(style ui.Style, lines ...string) {
		for _, line := range lines {
			if out.Width() > 0 {
				line = strings.ReplaceAll(pretty.WrapSoft(line, min(out.Width(), 110)-2), "\n", "\n  ")
			}
			b.WriteString(out.Paint(style, line) + "\n")
		}
	}
	if p.experiment {
		say(ui.Bold, p.Name+": "+p.Title)
		b.WriteString("\n")
	}
	for _, t := range p.Tables {
		if t.Title != "" {
			say(0, t.Title)
		}
		b.WriteString(terminalTable(out, t))
		say(ui.Red, t.Failures()...)
		b.WriteString("\n")
	}
	for _, e := range p.Verdicts {
		say(ui.Bold, e.Verdict)
		if say(0, e.Details...); e.Command != "" {
			b.WriteString("\n  " + out.Paint(ui.Green, e.Command) + "\n")
		}
		b.WriteString("\n")
	}
	if p.Findings != nil {
		say(ui.Bold, "Here:")
		for _, finding := range p.Findings {
			say(0, "- "+finding)
		}
	}
	if p.Published != "" {
		say(0, "Commonly reported: "+p.Published)
	}
	say(ui.Yellow, p.Caveats...)
	say(ui.Faint, p.Method)
	_, err := io.WriteString(out, b.String())
	return err
}

func terminalTable(out *ui.Stream, t table) string {
	var shown []row
	for i, sinceBest := 0, 0; i < len(t.Rows); i++ {
		if sinceBest++; t.Rows[i].Standing == tune.Best {
			sinceBest = 0
		}
		if sinceBest < terminalRows {
			shown = append(shown, t.Rows[i])
		}
	}
	left := make([]int, t.Axes+1)
	for i := range left {
		left[i] = i
	}
	longest := slices.MaxFunc(shown, func(a, b row) int { return cmp.Compare(a.Bar, b.Bar) }).Bar
	var rows [][]string
	for _, line := range shown {
		style := map[tune.Standing]ui.Style{tune.Best: ui.Green, tune.Tied: ui.Cyan}[line.Standing]
		rows = append(rows, slices.Insert(slices.Clone(line.Cells), t.Axes, out.Paint(cmp.Or(style, ui.Faint), bar(line.Bar/longest))))
	}
	rendered := ui.Table(slices.Insert(slices.Clone(t.Header), t.Axes, ""), rows, left...)
	if hidden := len(t.Rows) - len(shown); hidden > 0 {
		rendered += fmt.Sprintf("  and %s more, which --csv and --html show\n", text.Int(hidden))
	}
	return rendered
}

func bar(share float64) string {
	if !(share > 0) {
		return ""
	}
	eighths := max(1, int(math.Round(share*barCells*8)))
	return strings.Repeat("█", eighths/8) + strings.TrimSpace(string([]rune(" ▏▎▍▌▋▊▉")[eighths%8]))
}
