package report

import (
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
)

// cells holds the best setting for each pair of values, of those that were tried.
type cells struct {
	across, down []string
	best         map[[2]int]*tune.Setting
	badness      func(*tune.Setting) float64 // from 0 to 1
}

func (c cells) Dims() (columns, rows int) { return len(c.across), len(c.down) }
func (c cells) X(column int) float64      { return float64(column) }
func (c cells) Y(row int) float64         { return float64(row) }

func (c cells) Z(column, row int) float64 {
	if s := c.best[[2]int{column, row}]; s != nil {
		return c.badness(s)
	}
	return math.NaN()
}

// shades go from dark for the best to pale for the worst.
type shades struct{}

func (shades) Colors() (all []color.Color) {
	for i := range 32 {
		mix := func(dark, pale int) uint8 { return uint8(dark + (pale-dark)*i/31) }
		all = append(all, color.RGBA{mix(0x08, 0xE8), mix(0x45, 0xF1), mix(0x7E, 0xFA), 0xFF})
	}
	return all
}

// heatMap shows the two axes that matter most.
func heatMap(r *tune.Results, winner *tune.Setting, axes []tune.Axis) *chart {
	across, down := axes[0], axes[1]
	if longest(across.Values) > 8 || longest(down.Values) <= 8 && len(down.Values) > len(across.Values) && len(down.Values) > mostRows {
		across, down = down, across
	}
	grid, best, worst := gather(r, winner.Sweep, across, down)
	if len(grid.across) < 2 || len(grid.down) < 2 || len(grid.across)*len(grid.down) > 10_000 {
		return nil
	}
	c := newChart(across.Name, down.Name)
	heat := plotter.NewHeatMap(grid, shades{})
	heat.Min, heat.Max = 0, 1
	c.Add(heat)
	c.Caption = "From " + r.Objective.Show(best) + " (darkest) to " + r.Objective.Show(worst) + " (palest)."
	if len(grid.best) < len(grid.across)*len(grid.down) {
		c.Caption += " White failed or was not tried."
	}
	if len(axes) > 2 {
		c.Caption += " Each cell is the best over the other axes."
	}
	c.rows(grid.down, min(28, 300/vg.Length(len(grid.down))))
	c.Y.Tick.Marker = thin(names(grid.down, 16), 22)
	c.X.Tick.Marker = thin(names(grid.across, 12), max(2, (44-min(16, longest(grid.down)))/(min(12, longest(grid.across))+2)))
	if len(grid.across) <= 4 && len(grid.down) <= 16 {
		c.addCellLabels(grid, r.Objective)
	}
	return c
}

func longest(values []string) (chars int) {
	for _, value := range values {
		chars = max(chars, len([]rune(text.Safe(value))))
	}
	return chars
}

func gather(r *tune.Results, sweep int, across, down tune.Axis) (grid cells, best, worst float64) {
	usable := slices.DeleteFunc(slices.Clone(r.Settings), func(s *tune.Setting) bool { return s.Sweep != sweep || !s.Usable() })
	tried := func(axis tune.Axis) (values []string, position map[string]int) {
		position = map[string]int{}
		for _, s := range usable {
			position[s.Params[axis.Name]] = 0
		}
		for _, value := range axis.Values {
			if _, ok := position[value]; ok {
				position[value], values = len(values), append(values, value)
			}
		}
		return values, position
	}
	var column, row map[string]int
	grid.across, column = tried(across)
	grid.down, row = tried(down)
	grid.best = map[[2]int]*tune.Setting{}
	beats := func(a, b float64) bool { return a < b != r.Objective.Maximize }
	for _, s := range usable {
		if at := [2]int{column[s.Params[across.Name]], row[s.Params[down.Name]]}; grid.best[at] == nil || beats(s.Median, grid.best[at].Median) {
			grid.best[at] = s
		}
	}
	low, high := math.Inf(1), math.Inf(-1)
	for _, s := range grid.best {
		low, high = min(low, s.Median), max(high, s.Median)
	}
	if best, worst = low, high; r.Objective.Maximize {
		best, worst = high, low
	}
	grid.badness = func(s *tune.Setting) float64 {
		switch {
		case low == high:
			return 0
		case low > 0: // differences of a few per cent stay faint
			return math.Abs(math.Log(s.Median/best)) / max(math.Log(high/low), 0.2)
		}
		return (s.Median - best) / (worst - best)
	}
	return grid, best, worst
}

func (c *chart) addCellLabels(grid cells, objective tune.Objective) {
	var labels plotter.XYLabels
	var dark []bool
	for column := range grid.across {
		for row := range grid.down {
			if s := grid.best[[2]int{column, row}]; s != nil {
				labels.XYs = append(labels.XYs, plotter.XY{X: float64(column), Y: float64(row)})
				labels.Labels, dark = append(labels.Labels, objective.Show(s.Median)), append(dark, grid.badness(s) < 0.45)
			}
		}
	}
	drawn, err := plotter.NewLabels(labels)
	for i := 0; err == nil && i < len(dark); i++ {
		style := &drawn.TextStyle[i]
		if style.Font, style.XAlign, style.YAlign = sans(labelSize), draw.XCenter, draw.YCenter; dark[i] {
			style.Color = color.White
		}
	}
	c.add(drawn, err)
}
