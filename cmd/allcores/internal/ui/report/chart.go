package report

// This file wraps gonum/plot with what all charts share: fonts, scales, ticks, and drawing as SVG.

import (
	"bytes"
	"fmt"
	"html/template"
	"image/color"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
)

// A chart is narrow, so that its labels stay readable when a phone shrinks it.
const (
	chartWidth  vg.Length = 340
	chartHeight vg.Length = 220
	labelSize   vg.Length = 11
	rowHeight   vg.Length = 20

	maxChartRows = 24
	maxXTicks    = 4
	maxYTicks    = 9
	// minLogRatio is the ratio of the largest value to the smallest from which a scale is logarithmic.
	minLogRatio = 30
)

// A chart is a figure before it is drawn.
type chart struct {
	*plot.Plot
	caption string
	keys    []legendKey
	height  vg.Length
	// err is set by a value that cannot be drawn. That is rare, so it is left for render to return.
	err error
}

func sansSerif(size vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

func newChart(xLabel, yLabel string) *chart {
	c := &chart{Plot: plot.New(), height: chartHeight}
	c.X.Label.Text = shorten(xLabel, 40)
	c.Y.Label.Text = shorten(yLabel, 30)
	for _, axis := range []*plot.Axis{&c.X, &c.Y} {
		axis.Label.TextStyle.Font = sansSerif(labelSize + 1)
		axis.Label.Padding = 4
		axis.Tick.Label.Font = sansSerif(labelSize)
	}
	return c
}

func (c *chart) addDots(points plotter.XYs, colour color.Color, radius vg.Length) {
	if len(points) == 0 {
		return
	}
	dots, err := plotter.NewScatter(points)
	if err != nil {
		c.err = err
		return
	}
	dots.GlyphStyle = draw.GlyphStyle{Color: colour, Radius: radius, Shape: draw.CircleGlyph{}}
	c.Add(dots)
}

func (c *chart) addLine(points plotter.XYs, colour color.Color, width vg.Length) {
	line, err := plotter.NewLine(points)
	if err != nil {
		c.err = err
		return
	}
	line.Color = colour
	line.Width = width
	c.Add(line)
}

func (c *chart) addGrid() {
	grid := plotter.NewGrid()
	grid.Vertical.Color = color.Gray{Y: 230}
	grid.Horizontal.Color = grid.Vertical.Color
	c.Add(grid)
}

func (c *chart) render() (figure, error) {
	if c.err != nil {
		return figure{}, c.err
	}
	canvas := vgsvg.New(chartWidth, c.height)
	c.Draw(draw.Crop(draw.New(canvas), 2, -8, 2, -6)) // The margins keep the outer labels whole.
	var document bytes.Buffer
	if _, err := canvas.WriteTo(&document); err != nil {
		return figure{}, err
	}
	// The XML prologue has no place inside a page. The rest can be trusted, as vgsvg escapes all text.
	_, element, _ := strings.Cut(document.String(), "<svg")
	return figure{SVG: template.HTML("<svg" + element), Caption: c.caption, Keys: c.keys}, nil
}

// scaleValues fits one of the chart's axes to the values of the objective that were added. Values that span a wide
// range get a logarithmic scale. Others start at zero, unless they are to be seen up close.
func (c *chart) scaleValues(axis *plot.Axis, objective tune.Objective, fromZero bool) {
	if math.IsInf(axis.Max-axis.Min, 1) { // gonum/plot would look for ticks without end.
		c.err = fmt.Errorf("values from %g to %g cannot be plotted", axis.Min, axis.Max)
		return
	}
	var ticker plot.Ticker = plot.DefaultTicks{}
	switch {
	case axis.Min > 0 && axis.Max >= minLogRatio*axis.Min:
		ticker = plot.LogTicks{}
		axis.Scale = plot.LogScale{}
		axis.Min = math.Pow(10, math.Floor(math.Log10(axis.Min)))
		const remark = " The scale is logarithmic."
		c.caption = strings.TrimSuffix(c.caption, remark) + remark
	case fromZero:
		axis.Min = min(0, axis.Min)
	}
	// gonum/plot widens an empty range by 1, and panics if the value is too large to be changed by that.
	if axis.Min == axis.Max && axis.Max+1 == axis.Max {
		margin := math.Abs(axis.Max) / 100
		axis.Min -= margin
		axis.Max += margin
	}

	maxTicks := maxYTicks
	if axis == &c.X {
		maxTicks = maxXTicks
	}
	axis.Tick.Marker = plot.TickerFunc(func(from, to float64) []plot.Tick {
		ticks := slices.DeleteFunc(ticker.Ticks(from, to), plot.Tick.IsMinor)
		for i := range ticks {
			ticks[i].Label = tickLabel(objective, ticks[i].Value)
		}
		// Values that lie close together may round to one label.
		ticks = slices.CompactFunc(ticks, func(a, b plot.Tick) bool { return a.Label == b.Label })
		return thinTicks(ticks, maxTicks)
	})
}

// tickLabel writes a value without the zeros at its end, such as "1.5 ms".
func tickLabel(objective tune.Objective, value float64) string {
	number, unit, _ := strings.Cut(formatValue(objective, value), " ")
	if strings.Contains(number, ".") && !strings.Contains(number, "e") {
		number = strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
	}
	return strings.TrimSpace(number + " " + unit)
}

// thinTicks keeps at most so many ticks, evenly spaced.
func thinTicks(ticks []plot.Tick, limit int) plot.ConstantTicks {
	step := (len(ticks) + limit - 1) / limit
	var kept plot.ConstantTicks
	for i := 0; i < len(ticks); i += step {
		kept = append(kept, ticks[i])
	}
	return kept
}

// nameTicks returns a tick for each name, at 0, 1, 2 and so on.
func nameTicks(names []string, maxChars int) plot.ConstantTicks {
	var ticks plot.ConstantTicks
	for i, name := range names {
		ticks = append(ticks, plot.Tick{Value: float64(i), Label: shorten(name, maxChars)})
	}
	return ticks
}

// setRows makes the vertical axis a list of named rows, the first at the top, and fits the chart's height to them.
func (c *chart) setRows(names []string, height vg.Length) {
	c.Y.Tick.Marker = nameTicks(names, 26)
	c.Y.Scale = plot.InvertedScale{Normalizer: plot.LinearScale{}}
	c.Y.Min = -0.5
	c.Y.Max = float64(len(names)) - 0.5
	c.height = 50 + height*vg.Length(len(names))
}

// shorten cuts from the middle, since long values tend to differ at their ends.
func shorten(s string, maxChars int) string {
	chars := []rune(text.Safe(s))
	if len(chars) <= maxChars {
		return string(chars)
	}
	return string(chars[:maxChars/2]) + "…" + string(chars[len(chars)-(maxChars-1)/2:])
}
