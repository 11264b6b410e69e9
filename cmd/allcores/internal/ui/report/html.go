package report

import (
	"context"
	_ "embed"
	"html/template"
	"io"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
)

//go:embed page.html
var pageTemplate string

// foldedFrom is the number of rows from which a table starts folded.
const foldedFrom = 40

type htmlPage struct {
	page
	Parts []htmlPart
}

type htmlPart struct {
	table
	Figures []figure
	Folded  bool
}

// HTML writes one page that needs no other file, and has no script.
func HTML(w io.Writer, all []*tune.Results) error {
	pages, err := allcores.Map(context.Background(), all, func(_ context.Context, r *tune.Results) (htmlPage, error) {
		p := htmlPage{page: newPage(r)}
		for _, t := range p.Tables {
			drawn, err := figures(r, t.sweep)
			if err != nil {
				return p, err
			}
			p.Parts = append(p.Parts, htmlPart{t, drawn, drawn != nil && (p.experiment || len(t.Rows) >= foldedFrom)})
		}
		return p, nil
	})
	if err != nil {
		return err
	}
	percent := func(share float64) int { return int(100*share + 0.5) }
	return template.Must(template.New("").Funcs(template.FuncMap{"percent": percent}).Parse(pageTemplate)).Execute(w, pages)
}
