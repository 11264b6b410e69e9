package report

import (
	"image/color"
	"strings"

	"gonum.org/v1/plot/plotter"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
)

// samplesChart shows the samples of a contest's leaders, a row for each, so that a reader can judge the noise.
func samplesChart(r *tune.Results, contest *tune.Contest) *chart {
	const maxLeaders = 10
	var axes []string
	for _, axis := range r.Sweeps[contest.Sweep].Varying() {
		if !axis.Separate {
			axes = append(axes, axis.Name)
		}
	}

	c := newChart(r.Objective.Name, "")
	c.addGrid()
	var names []string
	for row, s := range contest.Ranked[:min(maxLeaders, len(contest.Ranked))] {
		if !s.Usable() {
			break
		}
		names = append(names, rowName(axes, s))
		c.addSamples(s, float64(row))
	}

	c.caption = "Samples and median of the leading settings."
	if len(axes) > 0 {
		c.caption += " Each row is labelled with its " + text.Safe(text.List(axes, len(axes))) + "."
	}
	c.scaleValues(&c.X, r.Objective, false)
	c.setRows(names, rowHeight)
	return c
}

// rowName names a setting by its values alone, as there is little room.
func rowName(axes []string, s *tune.Setting) string {
	var values []string
	for _, axis := range axes {
		values = append(values, s.Params[axis])
	}
	name := strings.Join(values, ", ")
	if name == "" {
		return "all"
	}
	return name
}

// addSamples draws a setting's samples as dots, and its median as a stroke across them.
func (c *chart) addSamples(s *tune.Setting, row float64) {
	const maxDots = 100
	step := 1 + len(s.Samples)/maxDots
	var dots plotter.XYs
	for i := 0; i < len(s.Samples); i += step {
		jitter := 0.1 * float64(len(dots)%5-2) // It keeps equal samples apart.
		dots = append(dots, plotter.XY{X: s.Corrected(s.Samples[i]), Y: row + jitter})
	}
	translucentBlue := color.NRGBA{R: 0x00, G: 0x72, B: 0xB2, A: 0x90}
	c.addDots(dots, translucentBlue, 2)
	c.addLine(plotter.XYs{{X: s.Median, Y: row - 0.4}, {X: s.Median, Y: row + 0.4}}, color.Black, 1.5)
}
