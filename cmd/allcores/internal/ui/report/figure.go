package report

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

// A figure is narrow, so that its labels stay readable when a phone shrinks it.
const (
	figureWidth  vg.Length = 340
	figureHeight vg.Length = 220
	labelSize    vg.Length = 11
	logFrom                = 30 // the ratio of largest to smallest from which a scale is logarithmic
)

type figure struct {
	SVG     template.HTML
	Caption string
	Keys    []key
}

type key struct{ Name, Colour string }

// seriesColours can be told apart with the common kinds of colour blindness.
var seriesColours = []color.RGBA{
	{0x00, 0x72, 0xB2, 0xFF}, {0xD5, 0x5E, 0x00, 0xFF}, {0x00, 0x9E, 0x73, 0xFF},
	{0xCC, 0x79, 0xA7, 0xFF}, {0xE6, 0x9F, 0x00, 0xFF}, {0x55, 0x55, 0x55, 0xFF},
}

func hex(c color.RGBA) string { return fmt.Sprintf("#%02x%02x%02x", c.R, c.G, c.B) }

// figures draws a sweep: curves, and for a tuning also a heat map and distributions.
func figures(r *tune.Results, sweep int) (all []figure, err error) {
	var best *tune.Contest
	for _, c := range r.Contests() {
		if c.Sweep == sweep && c.Winner() != nil && (best == nil || &c.Winner().Summary == r.Best) {
			best = c
		}
	}
	if best == nil {
		return nil, nil
	}
	add := func(c *chart) {
		if c != nil && err == nil {
			var f figure
			f, err = c.render()
			all = append(all, f)
		}
	}
	axes := byEffect(r, best)
	for _, c := range curves(r, best.Winner(), axes) {
		add(c)
	}
	if r.Experiment == nil {
		if len(axes) >= 2 {
			add(heatMap(r, best.Winner(), axes))
		}
		add(distributions(r, best))
	}
	return all, err
}

// byEffect returns the axes that vary: the separate ones, and then the others by how much they matter.
func byEffect(r *tune.Results, c *tune.Contest) []tune.Axis {
	axes := slices.DeleteFunc(slices.Clone(r.Sweeps[c.Sweep].Axes), func(a tune.Axis) bool { return !a.Separate || len(a.Values) < 2 })
	for _, effect := range r.Effects(c) {
		axes = append(axes, effect.Axis)
	}
	return axes
}

// A chart is a figure before it is drawn. It keeps the first error, as plotters fail only on values like NaN.
type chart struct {
	*plot.Plot
	figure
	height vg.Length
	err    error
}

func sans(size vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

func newChart(xLabel, yLabel string) *chart {
	c := &chart{Plot: plot.New(), height: figureHeight}
	c.X.Label.Text, c.Y.Label.Text = shorten(xLabel, 40), shorten(yLabel, 30)
	for _, axis := range []*plot.Axis{&c.X, &c.Y} {
		axis.Label.TextStyle.Font, axis.Tick.Label.Font, axis.Label.Padding = sans(labelSize+1), sans(labelSize), 4
	}
	return c
}

func (c *chart) add(p plot.Plotter, err error) {
	if err != nil {
		c.err = err
	} else {
		c.Add(p)
	}
}

func (c *chart) addDots(points plotter.XYer, colour color.Color, radius vg.Length) {
	dots, err := plotter.NewScatter(points)
	if err == nil {
		dots.GlyphStyle = draw.GlyphStyle{Color: colour, Radius: radius, Shape: draw.CircleGlyph{}}
	}
	c.add(dots, err)
}

func (c *chart) addLine(points plotter.XYs, colour color.Color, width vg.Length) {
	line, err := plotter.NewLine(points)
	if err == nil {
		line.Color, line.Width = colour, width
	}
	c.add(line, err)
}

func (c *chart) addGrid() {
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{Y: 230}, color.Gray{Y: 230}
	c.Add(grid)
}

func (c *chart) render() (figure, error) {
	if c.err != nil {
		return figure{}, c.err
	}
	canvas := vgsvg.New(figureWidth, c.height)
	c.Draw(draw.Crop(draw.New(canvas), 2, -8, 2, -6))
	var svg bytes.Buffer
	_, err := canvas.WriteTo(&svg)
	_, drawing, _ := bytes.Cut(svg.Bytes(), []byte("<svg"))
	c.SVG = "<svg" + template.HTML(drawing) // vgsvg escapes all text
	return c.figure, err
}

// scaleValues fits an axis to the objective's values, from zero unless they are to be seen up close.
func (c *chart) scaleValues(axis *plot.Axis, objective tune.Objective, fromZero bool) {
	ticker := plot.Ticker(plot.DefaultTicks{})
	if axis.Min > 0 && axis.Max >= logFrom*axis.Min {
		axis.Scale, ticker = plot.LogScale{}, plot.LogTicks{}
		axis.Min = math.Pow(10, math.Floor(math.Log10(axis.Min)))
		c.Caption += " The scale is logarithmic."
	} else if fromZero {
		axis.Min = min(0, axis.Min)
	}
	axis.Tick.Marker = plot.TickerFunc(func(from, to float64) []plot.Tick {
		ticks := slices.DeleteFunc(ticker.Ticks(from, to), plot.Tick.IsMinor)
		for i := range ticks {
			number, unit, _ := strings.Cut(objective.Show(ticks[i].Value), " ")
			if strings.Contains(number, ".") && !strings.Contains(number, "e") {
				number = strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
			}
			ticks[i].Label = strings.TrimSpace(number + " " + unit)
		}
		return thin(slices.CompactFunc(ticks, func(a, b plot.Tick) bool { return a.Label == b.Label }), map[bool]int{true: 4, false: 9}[axis == &c.X])
	})
}

// thin keeps at most so many evenly spaced ticks.
func thin(ticks []plot.Tick, most int) (kept plot.ConstantTicks) {
	for i := 0; i < len(ticks); i += (len(ticks) + most - 1) / most {
		kept = append(kept, ticks[i])
	}
	return kept
}

// names returns a tick for each name, at 0, 1, 2 and so on.
func names(all []string, longest int) (ticks plot.ConstantTicks) {
	for i, name := range all {
		ticks = append(ticks, plot.Tick{Value: float64(i), Label: shorten(name, longest)})
	}
	return ticks
}

// rows labels the vertical axis with names, the first at the top.
func (c *chart) rows(labels []string, each vg.Length) {
	c.Y.Tick.Marker, c.Y.Scale = names(labels, 26), plot.InvertedScale{Normalizer: plot.LinearScale{}}
	c.Y.Min, c.Y.Max, c.height = -0.5, float64(len(labels))-0.5, 50+each*vg.Length(len(labels))
}

// shorten cuts from the middle, since long values tend to differ at their ends.
func shorten(label string, longest int) string {
	chars := []rune(text.Safe(label))
	if len(chars) <= longest {
		return string(chars)
	}
	return string(chars[:longest/2]) + "…" + string(chars[len(chars)-(longest-1)/2:])
}
