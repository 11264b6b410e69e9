package report

// A heat map shows the two axes that matter most against each other. A cell is the best setting that has its two
// values.

import (
	"image/color"
	"math"
	"unicode/utf8"

	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/space"
)

const (
	maxHeatMapCells = 10_000
	// A map with no more columns and rows than these has room for a value in each cell.
	maxLabelledColumns = 4
	maxLabelledRows    = 16
)

// heatMapChart returns the heat map of the first two axes, or nil if it would show too little or too much.
func heatMapChart(r *tune.Results, sweep int, axes []space.Axis) *chart {
	if len(axes) < 2 {
		return nil
	}
	across, down := orient(axes[0], axes[1])
	grid := newHeatGrid(r, sweep, across, down)
	columns, rows := grid.Dims()
	if columns < 2 || rows < 2 || columns*rows > maxHeatMapCells {
		return nil
	}

	c := newChart(across.Name, down.Name)
	heat := plotter.NewHeatMap(grid, blues{})
	heat.Min = 0
	heat.Max = 1
	c.Add(heat)
	c.setRows(grid.down, min(28, 300/vg.Length(rows)))
	c.setHeatMapTicks(grid)
	if columns <= maxLabelledColumns && rows <= maxLabelledRows {
		c.addCellLabels(grid, r.Objective)
	}

	c.caption = "From " + formatValue(r.Objective, grid.best) + " (darkest) to " +
		formatValue(r.Objective, grid.worst) + " (palest)."
	if len(grid.cells) < columns*rows {
		c.caption += " A white cell failed or was not tried."
	}
	if len(axes) > 2 {
		c.caption += " Each cell is the best over the other axes."
	}
	return c
}

// orient chooses the axis that goes across. Long values need to go down, and very many short ones fit better across.
func orient(first, second space.Axis) (across, down space.Axis) {
	const shortValue = 8 // characters
	firstIsLong := longestValue(first.Values) > shortValue
	secondIsShort := longestValue(second.Values) <= shortValue
	secondIsMany := len(second.Values) > max(len(first.Values), maxChartRows)
	if firstIsLong || secondIsShort && secondIsMany {
		return second, first
	}
	return first, second
}

func longestValue(values []string) int {
	chars := 0
	for _, value := range values {
		chars = max(chars, utf8.RuneCountInString(text.Safe(value)))
	}
	return chars
}

// setHeatMapTicks names as many rows and columns as there is room for.
func (c *chart) setHeatMapTicks(grid *heatGrid) {
	const (
		charsAcross    = 44
		maxRowChars    = 16
		maxColumnChars = 12
		maxRowTicks    = 22
	)
	c.Y.Tick.Marker = thinTicks(nameTicks(grid.down, maxRowChars), maxRowTicks)
	room := charsAcross - min(maxRowChars, longestValue(grid.down))
	columnChars := min(maxColumnChars, longestValue(grid.across)) + 2
	c.X.Tick.Marker = thinTicks(nameTicks(grid.across, maxColumnChars), max(2, room/columnChars))
}

func (c *chart) addCellLabels(grid *heatGrid, objective tune.Objective) {
	var cells plotter.XYLabels
	var isDark []bool
	for column := range grid.across {
		for row := range grid.down {
			median, ok := grid.cells[cell{column, row}]
			if !ok {
				continue
			}
			cells.XYs = append(cells.XYs, plotter.XY{X: float64(column), Y: float64(row)})
			cells.Labels = append(cells.Labels, formatValue(objective, median))
			isDark = append(isDark, grid.paleness(median) < 0.45)
		}
	}
	labels, err := plotter.NewLabels(cells)
	if err != nil {
		c.err = err
		return
	}
	for i := range labels.TextStyle {
		style := &labels.TextStyle[i]
		style.Font = sansSerif(labelSize)
		style.XAlign = draw.XCenter
		style.YAlign = draw.YCenter
		if isDark[i] {
			style.Color = color.White
		}
	}
	c.Add(labels)
}

type cell struct{ column, row int }

// A heatGrid holds the best median for each pair of values. It implements plotter.GridXYZ.
type heatGrid struct {
	across, down []string // the values that some usable setting has
	cells        map[cell]float64
	best, worst  float64 // among the cells
}

func newHeatGrid(r *tune.Results, sweep int, across, down space.Axis) *heatGrid {
	var usable []*tune.Setting
	for _, s := range r.Settings {
		if s.Sweep == sweep && s.Usable() {
			usable = append(usable, s)
		}
	}
	columns, columnOf := triedValues(across, usable)
	rows, rowOf := triedValues(down, usable)
	grid := &heatGrid{across: columns, down: rows, cells: map[cell]float64{}}
	for _, s := range usable {
		at := cell{column: columnOf[s.Params[across.Name]], row: rowOf[s.Params[down.Name]]}
		median, ok := grid.cells[at]
		if !ok || r.Objective.Prefers(s.Median, median) {
			grid.cells[at] = s.Median
		}
	}

	low, high := math.Inf(1), math.Inf(-1)
	for _, median := range grid.cells {
		low = min(low, median)
		high = max(high, median)
	}
	grid.best, grid.worst = low, high
	if r.Objective.Maximize {
		grid.best, grid.worst = high, low
	}
	return grid
}

// triedValues returns those of an axis's values that some setting has, and the position of each among them.
func triedValues(axis space.Axis, settings []*tune.Setting) (values []string, positions map[string]int) {
	tried := map[string]bool{}
	for _, s := range settings {
		tried[s.Params[axis.Name]] = true
	}
	positions = map[string]int{}
	for _, value := range axis.Values {
		if tried[value] {
			positions[value] = len(values)
			values = append(values, value)
		}
	}
	return values, positions
}

// paleness is 0 for the best median, and at most 1 for the worst.
func (g *heatGrid) paleness(median float64) float64 {
	low, high := min(g.best, g.worst), max(g.best, g.worst)
	switch {
	case low == high:
		return 0
	case low > 0:
		const minSpan = 0.2 // With it, differences of a few per cent stay faint.
		return math.Abs(math.Log(median/g.best)) / max(math.Log(high/low), minSpan)
	default:
		return (median - g.best) / (g.worst - g.best)
	}
}

func (g *heatGrid) Dims() (columns, rows int) { return len(g.across), len(g.down) }
func (g *heatGrid) X(column int) float64      { return float64(column) }
func (g *heatGrid) Y(row int) float64         { return float64(row) }

func (g *heatGrid) Z(column, row int) float64 {
	median, ok := g.cells[cell{column, row}]
	if !ok {
		return math.NaN() // The cell stays white.
	}
	return g.paleness(median)
}

// blues is a palette from dark to pale.
type blues struct{}

func (blues) Colors() []color.Color {
	const shades = 32
	var colours []color.Color
	for i := range shades {
		mix := func(dark, pale int) uint8 { return uint8(dark + (pale-dark)*i/(shades-1)) }
		colours = append(colours, color.RGBA{R: mix(0x08, 0xE8), G: mix(0x45, 0xF1), B: mix(0x7E, 0xFA), A: 0xFF})
	}
	return colours
}
