package report

import (
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/tune"
)

// Markdown writes the verdict and the tables.
func Markdown(w io.Writer, all []*tune.Results) error {
	var b strings.Builder
	markup := regexp.MustCompile("[\\\\`*_\\[\\]<>|~&#$!@]|://")
	escape := func(s string) string { return markup.ReplaceAllString(s, `\$0`) }
	paragraphs := func(lines ...string) {
		for _, line := range lines {
			if line != "" {
				b.WriteString(escape(line) + "\n\n")
			}
		}
	}
	tableRow := func(cells []string) {
		for _, cell := range cells {
			b.WriteString("| " + escape(cell) + " ")
		}
		b.WriteString("|\n")
	}
	for _, r := range all {
		p := newPage(r)
		b.WriteString("## " + escape(p.Title) + "\n\n")
		for _, e := range p.Verdicts {
			if paragraphs(e.Verdict, strings.Join(e.Details, " ")); e.Command != "" {
				b.WriteString("    " + e.Command + "\n\n")
			}
		}
		if paragraphs(p.Findings...); p.Published != "" {
			paragraphs("Commonly reported: " + p.Published)
		}
		for _, t := range p.Tables {
			paragraphs(t.Title)
			tableRow(t.Header)
			b.WriteString(strings.Repeat("|---", t.Axes) + strings.Repeat("|--:", len(t.Header)-t.Axes) + "|\n")
			for _, line := range t.Rows {
				tableRow(line.Cells)
			}
			b.WriteString("\n")
			paragraphs(t.Failures()...)
		}
		paragraphs(slices.Concat(p.Caveats, []string{p.Method + " " + p.Machine})...)
	}
	_, err := io.WriteString(w, b.String())
	return err
}
