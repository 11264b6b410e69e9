package report

import (
	"io"
	"regexp"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/tune"
)

// Markdown writes the verdict and the tables.
func Markdown(w io.Writer, all []*tune.Results) error {
	var pages []page
	for _, r := range all {
		pages = append(pages, newPage(r))
	}
	return writeMarkdown(w, pages)
}

func writeMarkdown(w io.Writer, pages []page) error {
	m := &markdownWriter{markup: regexp.MustCompile("[\\\\`*_\\[\\]<>|~&#$!@]|://")}
	for _, p := range pages {
		m.page(p)
	}
	_, err := io.WriteString(w, m.buffer.String())
	return err
}

type markdownWriter struct {
	buffer strings.Builder
	markup *regexp.Regexp // It matches what a renderer could take for formatting, HTML, a link or a mention.
}

func (m *markdownWriter) escape(s string) string { return m.markup.ReplaceAllString(s, `\$0`) }

func (m *markdownWriter) page(p page) {
	m.buffer.WriteString("## " + m.escape(p.Title) + "\n\n")
	for _, e := range p.Verdicts {
		m.paragraphs(e.Verdict, strings.Join(e.Details, " "))
		m.paragraphs(e.Rulings...)
		if e.Command != "" {
			m.buffer.WriteString("    " + e.Command + "\n\n") // Unlike a fence, an indent cannot be closed from within.
		}
		m.paragraphs(strings.Join(e.Evidence, " "))
	}
	m.paragraphs(p.Answer...)
	if len(p.Comparisons.Rows) > 0 {
		m.table(p.Comparisons)
	}
	m.paragraphs(p.Findings...)
	m.paragraphs(p.Published)
	for _, t := range p.Tables {
		m.table(t)
	}
	m.paragraphs(p.Caveats...)
	m.paragraphs(strings.TrimSpace(p.Method + " " + p.Machine))
}

// paragraphs adds those of the texts that are not empty.
func (m *markdownWriter) paragraphs(texts ...string) {
	for _, paragraph := range texts {
		if paragraph != "" {
			m.buffer.WriteString(m.escape(paragraph) + "\n\n")
		}
	}
}

func (m *markdownWriter) table(t table) {
	m.paragraphs(t.Title)
	m.row(t.Header)
	m.buffer.WriteString(strings.Repeat("|---", t.Axes) + strings.Repeat("|--:", len(t.Header)-t.Axes) + "|\n")
	for _, line := range t.Rows {
		m.row(line.Cells)
	}
	m.buffer.WriteString("\n")
	m.paragraphs(t.Failures...)
}

func (m *markdownWriter) row(cells []string) {
	for _, cell := range cells {
		m.buffer.WriteString("| " + m.escape(cell) + " ")
	}
	m.buffer.WriteString("|\n")
}
