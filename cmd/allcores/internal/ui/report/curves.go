package report

import (
	"cmp"
	"image/color"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
)

const mostRows = 24 // of a chart

func isCurve(axis tune.Axis) bool { return len(axis.Values) > 2 && axis.Numbers() != nil }

// curves draws each axis through the winner, with a series for each value of another axis if one is short enough.
func curves(r *tune.Results, winner *tune.Setting, axes []tune.Axis) (charts []*chart) {
	order := slices.Clone(axes)
	rank := func(a tune.Axis) int { return len(a.Values) + map[bool]int{true: 1 << 20}[isCurve(a)] }
	slices.SortStableFunc(order, func(a, b tune.Axis) int { return rank(b) - rank(a) })
	shown := map[string]bool{}
	for _, axis := range order {
		if shown[axis.Name] {
			continue
		}
		shown[axis.Name] = true
		series := tune.Axis{Values: []string{""}}
		if i := slices.IndexFunc(axes, func(a tune.Axis) bool { return !shown[a.Name] && len(a.Values) <= len(seriesColours) }); i >= 0 {
			series, shown[axes[i].Name] = axes[i], true
		}
		charts = append(charts, curve(r, winner, axis, series, axes))
	}
	return charts
}

func curve(r *tune.Results, winner *tune.Setting, axis, series tune.Axis, all []tune.Axis) *chart {
	c := newChart(axis.Name, r.Objective.Name)
	values := axis.Values
	if !isCurve(axis) {
		c = newChart(r.Objective.Name, axis.Name)
		values = bestValues(r, winner, axis)
	}
	c.Caption = "Medians with their intervals; " + map[bool]string{true: "more", false: "less"}[r.Objective.Maximize] + " is better."
	var fixed []string
	for _, other := range all {
		if other.Name != axis.Name && other.Name != series.Name {
			fixed = append(fixed, other.Name+"="+winner.Params[other.Name])
		}
	}
	if fixed != nil {
		c.Caption += " With " + text.Safe(strings.Join(fixed, " ")) + "."
	}
	c.addGrid()
	for i, value := range series.Values {
		var medians plotter.XYs
		for _, s := range r.Along(winner.Sweep, winner.Params.With(series.Name, value), tune.Axis{Name: axis.Name, Values: values}) {
			at := func(v float64) plotter.XY {
				if x, _ := strconv.ParseFloat(s.Params[axis.Name], 64); isCurve(axis) {
					return plotter.XY{X: x, Y: v}
				}
				offset := 0.7 * ((float64(i)+0.5)/float64(len(series.Values)) - 0.5)
				return plotter.XY{X: v, Y: float64(slices.Index(values, s.Params[axis.Name])) + offset}
			}
			medians = append(medians, at(s.Median))
			c.addLine(plotter.XYs{at(s.Low), at(s.High)}, seriesColours[i], 1)
		}
		if isCurve(axis) && medians != nil {
			slices.SortFunc(medians, func(a, b plotter.XY) int { return cmp.Compare(a.X, b.X) })
			c.addLine(medians, seriesColours[i], 1.5)
		}
		if c.addDots(medians, seriesColours[i], vg.Length(min(3, max(1, 120/float64(1+len(medians)))))); series.Name != "" && medians != nil {
			c.Keys = append(c.Keys, key{text.Safe(series.Name + "=" + value), hex(seriesColours[i])})
		}
	}
	if isCurve(axis) {
		c.scaleValues(&c.Y, r.Objective, true)
		c.markCounts(axis)
	} else {
		c.scaleValues(&c.X, r.Objective, true)
		c.rows(values, max(20, 7*vg.Length(len(series.Values))))
	}
	return c
}

// bestValues returns an axis's values, or the best of them if they would not fit.
func bestValues(r *tune.Results, winner *tune.Setting, axis tune.Axis) (values []string) {
	line := r.Along(winner.Sweep, winner.Params, axis)
	if len(axis.Values) <= mostRows {
		return axis.Values
	}
	slices.SortFunc(line, func(a, b *tune.Setting) int { return cmp.Compare(a.Gap, b.Gap) })
	for _, s := range line[:min(len(line), mostRows)] {
		values = append(values, s.Params[axis.Name])
	}
	return values
}

// markCounts puts ticks at the axis's own values, as far as their labels have room.
func (c *chart) markCounts(axis tune.Axis) {
	numbers := slices.Sorted(slices.Values(axis.Numbers()))
	c.X.Min, c.X.Max = numbers[0], numbers[len(numbers)-1]
	if c.X.Min > 0 && c.X.Max >= 8*c.X.Min && numbers[len(numbers)/2] < 0.4*c.X.Max { // they grow by factors
		c.X.Scale = plot.LogScale{}
	}
	var ticks plot.ConstantTicks
	for free := math.Inf(-1); len(numbers) > 0; numbers = numbers[1:] {
		label := strconv.FormatFloat(numbers[0], 'g', 6, 64)
		if numbers[0] == math.Trunc(numbers[0]) {
			label = text.Int(int(numbers[0]))
		}
		at, half := c.X.Norm(numbers[0]), float64(len(label)+2)/80
		if at-half >= free {
			ticks, free = append(ticks, plot.Tick{Value: numbers[0], Label: label}), at+half
		}
	}
	c.X.Tick.Marker = ticks
}

// distributions shows every sample of a contest's leaders.
func distributions(r *tune.Results, contest *tune.Contest) *chart {
	const leaders, mostDots = 10, 100
	c := newChart(r.Objective.Name, "")
	c.addGrid()
	axes := slices.DeleteFunc(slices.Clone(r.Sweeps[contest.Sweep].Varying()), func(a tune.Axis) bool { return a.Separate })
	var labels, order []string
	for _, axis := range axes {
		order = append(order, axis.Name)
	}
	for row, s := range contest.Ranked[:min(leaders, len(contest.Ranked))] {
		if !s.Usable() {
			break
		}
		var values []string
		for _, name := range order {
			values = append(values, s.Params[name])
		}
		labels = append(labels, cmp.Or(strings.Join(values, ", "), "all"))
		var dots plotter.XYs
		for i := 0; i < len(s.Samples); i += 1 + len(s.Samples)/mostDots {
			dots = append(dots, plotter.XY{X: s.Samples[i].Value, Y: float64(row) + 0.1*float64(len(dots)%5-2)})
		}
		c.addDots(dots, color.NRGBA{0x00, 0x72, 0xB2, 0x90}, 2)
		c.addLine(plotter.XYs{{X: s.Median, Y: float64(row) - 0.4}, {X: s.Median, Y: float64(row) + 0.4}}, color.Black, 1.5)
	}
	c.Caption = "Samples and median of the leading settings, named by " + text.Safe(cmp.Or(text.List(order, len(order)), "nothing")) + "."
	c.scaleValues(&c.X, r.Objective, false)
	c.rows(labels, 20)
	return c
}
