package report

// A curve shows the medians along one axis, with a series for each value of a second axis. Numbers run from left to
// right and are joined by a line. Other values have no order, so each gets a row, and no line.

import (
	"cmp"
	"fmt"
	"image/color"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/space"
)

// seriesColours can be told apart with the common kinds of colour blindness.
var seriesColours = []color.RGBA{
	{0x00, 0x72, 0xB2, 0xFF}, {0xD5, 0x5E, 0x00, 0xFF}, {0x00, 0x9E, 0x73, 0xFF},
	{0xCC, 0x79, 0xA7, 0xFF}, {0xE6, 0x9F, 0x00, 0xFF}, {0x55, 0x55, 0x55, 0xFF},
}

func cssColour(c color.RGBA) string { return fmt.Sprintf("#%02x%02x%02x", c.R, c.G, c.B) }

// isNumeric reports whether an axis has enough numbers to be drawn as a line.
func isNumeric(axis space.Axis) bool { return len(axis.Values) > 2 && axis.Numbers() != nil }

// curveCharts shows each axis once: along a chart, or as the series of another axis's chart.
func curveCharts(r *tune.Results, winner *tune.Setting, axes []space.Axis) []*chart {
	var charts []*chart
	shown := map[string]bool{}
	for _, axis := range longestFirst(axes) {
		if shown[axis.Name] {
			continue
		}
		shown[axis.Name] = true
		c := curve{results: r, winner: winner, axis: axis}
		for _, other := range axes {
			switch {
			case other.Name == axis.Name:
			case c.series == nil && !shown[other.Name] && len(other.Values) <= len(seriesColours):
				c.series = &other
				shown[other.Name] = true
			default:
				c.fixed = append(c.fixed, other)
			}
		}
		charts = append(charts, c.chart())
	}
	return charts
}

// longestFirst puts the numeric axes before the others, and in each group those with more values first.
func longestFirst(axes []space.Axis) []space.Axis {
	ordered := slices.Clone(axes)
	slices.SortStableFunc(ordered, func(a, b space.Axis) int {
		switch {
		case isNumeric(a) == isNumeric(b):
			return cmp.Compare(len(b.Values), len(a.Values))
		case isNumeric(a):
			return -1
		default:
			return 1
		}
	})
	return ordered
}

type curve struct {
	results *tune.Results
	winner  *tune.Setting
	axis    space.Axis
	series  *space.Axis  // nil if there is only one series
	fixed   []space.Axis // These stay at the winner's values.
}

// A series is the settings that are drawn in one colour.
type series struct {
	name     string // empty if it is the only one
	colour   color.RGBA
	settings []*tune.Setting
}

func (c curve) chart() *chart {
	if isNumeric(c.axis) {
		return c.lineChart()
	}
	return c.rowChart()
}

func (c curve) lineChart() *chart {
	objective := c.results.Objective
	out := newChart(c.axis.Name, objective.Name)
	out.caption = c.caption()
	out.addGrid()
	pointAt := func(s *tune.Setting, value float64) plotter.XY {
		x, _ := strconv.ParseFloat(s.Params[c.axis.Name], 64)
		return plotter.XY{X: x, Y: value}
	}
	for _, s := range c.seriesAlong(c.axis) {
		medians := out.addIntervals(s, pointAt)
		slices.SortFunc(medians, func(a, b plotter.XY) int { return cmp.Compare(a.X, b.X) })
		if len(medians) > 0 {
			out.addLine(medians, s.colour, 1.5)
		}
		out.addMedians(s, medians)
	}
	out.scaleValues(&out.Y, objective, true)
	out.scaleNumbers(c.axis.Numbers())
	return out
}

func (c curve) rowChart() *chart {
	objective := c.results.Objective
	out := newChart(objective.Name, c.axis.Name)
	out.caption = c.caption()
	out.addGrid()
	rows := c.rowValues()
	all := c.seriesAlong(space.Axis{Name: c.axis.Name, Values: rows})
	for i, s := range all {
		// The series share the middle 70% of a row, so that they do not hide each other.
		offset := 0.7 * ((float64(i)+0.5)/float64(len(all)) - 0.5)
		medians := out.addIntervals(s, func(setting *tune.Setting, value float64) plotter.XY {
			row := slices.Index(rows, setting.Params[c.axis.Name])
			return plotter.XY{X: value, Y: float64(row) + offset}
		})
		out.addMedians(s, medians)
	}
	out.scaleValues(&out.X, objective, true)
	out.setRows(rows, max(rowHeight, 7*vg.Length(len(all))))
	return out
}

// rowValues returns the axis's values, or the best of them if they would not all fit.
func (c curve) rowValues() []string {
	if len(c.axis.Values) <= maxChartRows {
		return c.axis.Values
	}
	line := c.results.Along(c.winner.Sweep, c.winner.Params, c.axis)
	slices.SortFunc(line, func(a, b *tune.Setting) int { return cmp.Compare(a.Gap, b.Gap) })
	var values []string
	for _, s := range line[:min(len(line), maxChartRows)] {
		values = append(values, s.Params[c.axis.Name])
	}
	return values
}

func (c curve) seriesAlong(axis space.Axis) []series {
	if c.series == nil {
		return []series{{colour: seriesColours[0], settings: c.results.Along(c.winner.Sweep, c.winner.Params, axis)}}
	}
	var all []series
	for i, value := range c.series.Values {
		all = append(all, series{
			name:     c.series.Name + "=" + value,
			colour:   seriesColours[i],
			settings: c.results.Along(c.winner.Sweep, c.winner.Params.With(c.series.Name, value), axis),
		})
	}
	return all
}

func (c curve) caption() string {
	caption := "Medians with their intervals; less is better."
	if c.results.Objective.Maximize {
		caption = "Medians with their intervals; more is better."
	}
	if len(c.fixed) > 0 {
		caption += " With " + text.Safe(label(c.fixed, c.winner.Params)) + "."
	}
	return caption
}

// addIntervals draws the interval of each setting of a series, and returns the points of their medians.
func (c *chart) addIntervals(s series, pointAt func(*tune.Setting, float64) plotter.XY) plotter.XYs {
	var medians plotter.XYs
	for _, setting := range s.settings {
		c.addLine(plotter.XYs{pointAt(setting, setting.Low), pointAt(setting, setting.High)}, s.colour, 1)
		medians = append(medians, pointAt(setting, setting.Median))
	}
	return medians
}

// addMedians draws the dots of a series, which are smaller if there are many, and adds it to the legend.
func (c *chart) addMedians(s series, medians plotter.XYs) {
	radius := min(3, max(1, 120/vg.Length(1+len(medians))))
	c.addDots(medians, s.colour, radius)
	if s.name != "" && len(medians) > 0 {
		c.keys = append(c.keys, legendKey{Name: text.Safe(s.name), Colour: cssColour(s.colour)})
	}
}

// scaleNumbers fits the horizontal axis to some numbers, and puts a tick at each whose label has room.
func (c *chart) scaleNumbers(numbers []float64) {
	numbers = slices.Sorted(slices.Values(numbers))
	c.X.Min = numbers[0]
	c.X.Max = numbers[len(numbers)-1]
	middle := numbers[len(numbers)/2]
	growsByFactors := c.X.Min > 0 && c.X.Max >= 8*c.X.Min && middle < 0.4*c.X.Max
	if growsByFactors {
		c.X.Scale = plot.LogScale{}
	}

	const charsAcross = 40 // About so many fit along the axis.
	var ticks plot.ConstantTicks
	freeFrom := math.Inf(-1) // as a share of the axis
	for _, number := range numbers {
		tick := plot.Tick{Value: number, Label: numberLabel(number)}
		centre := c.X.Norm(number)
		halfWidth := float64(len(tick.Label)+2) / (2 * charsAcross)
		if centre-halfWidth >= freeFrom {
			ticks = append(ticks, tick)
			freeFrom = centre + halfWidth
		}
	}
	c.X.Tick.Marker = ticks
}

func numberLabel(number float64) string {
	if number == math.Trunc(number) {
		return text.Int(int(number))
	}
	return strconv.FormatFloat(number, 'g', 6, 64)
}
