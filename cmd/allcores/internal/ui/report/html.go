package report

import (
	"context"
	_ "embed"
	"html/template"
	"io"
	"math"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
)

//go:embed page.html
var pageTemplate string

// minFoldedRows is the number of rows from which a table starts folded.
const minFoldedRows = 40

type htmlPage struct {
	page
	Parts []htmlPart
}

// An htmlPart shows one sweep.
type htmlPart struct {
	table
	Figures []figure
	Folded  bool
}

// HTML writes one page that needs no other file, and has no script.
func HTML(w io.Writer, all []*tune.Results) error {
	percent := func(share float64) int { return int(math.Round(100 * share)) }
	layout, err := template.New("page").Funcs(template.FuncMap{"percent": percent}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	// Drawing is the slow part, so the experiments are drawn in parallel.
	pages, err := allcores.Map(context.Background(), all, func(_ context.Context, r *tune.Results) (htmlPage, error) {
		return newHTMLPage(r)
	})
	if err != nil {
		return err
	}
	return layout.Execute(w, pages)
}

func newHTMLPage(r *tune.Results) (htmlPage, error) {
	p := htmlPage{page: newPage(r)}
	for _, t := range p.Tables {
		figures, err := drawFigures(r, t.sweep)
		if err != nil {
			return htmlPage{}, err
		}
		figuresSuffice := p.IsExperiment || len(t.Rows) >= minFoldedRows
		p.Parts = append(p.Parts, htmlPart{table: t, Figures: figures, Folded: len(figures) > 0 && figuresSuffice})
	}
	return p, nil
}
