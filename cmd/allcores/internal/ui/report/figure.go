package report

// This file chooses the figures for a sweep. All are drawn through its best setting: a curve changes one axis, and
// holds the others at the winner's values.

import (
	"html/template"
	"slices"

	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/space"
)

// A figure is a drawn chart.
type figure struct {
	SVG     template.HTML
	Caption string
	Keys    []legendKey
}

// A legendKey names a series. The legend is HTML, so that it wraps on a narrow screen.
type legendKey struct{ Name, Colour string }

// drawFigures draws a sweep's curves, and for a tuning also a heat map, the samples of the leaders and the trade-off.
func drawFigures(r *tune.Results, sweep int) ([]figure, error) {
	contest := bestContest(r, sweep)
	if contest == nil {
		return nil, nil
	}
	axes := axesByEffect(r, contest)
	var charts []*chart
	if r.Gate == nil { // The commands of a comparison lie on no curve.
		charts = curveCharts(r, contest.Winner(), axes)
	}
	if r.Experiment == nil {
		charts = append(charts, heatMapChart(r, sweep, axes), samplesChart(r, contest), tradeOffChart(r, contest))
	}
	charts = slices.DeleteFunc(charts, func(c *chart) bool { return c == nil })

	var figures []figure
	for _, c := range charts {
		f, err := c.render()
		if err != nil {
			return nil, err
		}
		figures = append(figures, f)
	}
	return figures, nil
}

// bestContest returns the sweep's contest that has the best setting of all, or else its first that has a winner.
func bestContest(r *tune.Results, sweep int) *tune.Contest {
	var first *tune.Contest
	for _, contest := range r.Contests() {
		winner := contest.Winner()
		if contest.Sweep != sweep || winner == nil {
			continue
		}
		if &winner.Summary == r.Best {
			return contest
		}
		if first == nil {
			first = contest
		}
	}
	return first
}

// axesByEffect returns the axes that vary: the separate ones, and then the others by how much they matter.
func axesByEffect(r *tune.Results, contest *tune.Contest) []space.Axis {
	var axes []space.Axis
	for _, axis := range r.Sweeps[contest.Sweep].Separate().Axes {
		if len(axis.Values) > 1 {
			axes = append(axes, axis)
		}
	}
	for _, effect := range r.Effects(contest) {
		axes = append(axes, effect.Axis)
	}
	return axes
}
