package report

// This file turns the settings of a sweep into a table of text. A column appears only if some setting has a value
// in it.

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/space"
)

// maxFailureReasons is the number of different errors that a table lists.
const maxFailureReasons = 20

type table struct {
	sweep     int
	Title     string
	Header    []string
	Axes      int // how many of the first columns are axes
	HasNoBars bool
	// IsRanking is true if the best rows come first, so that a terminal may leave out the last rows.
	IsRanking bool
	Rows      []row
	Failures  []string // why settings failed
}

type row struct {
	Cells    []string
	Bar      float64 // the median, as a share of the largest
	Standing tune.Standing
}

// newTables returns a table for each sweep that has settings. A tuning's rows are ranked. An experiment's rows follow
// the axes, since they are read as a curve, and a comparison's rows follow the order of its commands.
func newTables(r *tune.Results) []table {
	ordered := r.Settings
	if r.Experiment == nil && r.Gate == nil {
		ordered = rankedSettings(r)
	}
	bySweep := make([][]*tune.Setting, len(r.Sweeps))
	for _, s := range ordered {
		bySweep[s.Sweep] = append(bySweep[s.Sweep], s)
	}

	var tables []table
	for sweep, settings := range bySweep {
		if len(settings) > 0 {
			tables = append(tables, newTable(r, sweep, settings))
		}
	}
	return tables
}

// rankedSettings returns the settings contest by contest, each with its best first.
func rankedSettings(r *tune.Results) []*tune.Setting {
	var settings []*tune.Setting
	for _, contest := range r.Contests() {
		settings = append(settings, contest.Ranked...)
	}
	return settings
}

func newTable(r *tune.Results, sweep int, settings []*tune.Setting) table {
	axes := r.Sweeps[sweep].Varying()
	measures := columns(r, settings)
	t := table{
		sweep:     sweep,
		Title:     text.Safe(r.Sweeps[sweep].Title),
		Axes:      len(axes),
		IsRanking: r.Experiment == nil && r.Gate == nil,
		Failures:  failures(r, settings),
	}
	for _, axis := range axes {
		t.Header = append(t.Header, text.Safe(axis.Name))
	}
	for _, measure := range measures {
		t.Header = append(t.Header, text.Safe(measure.name))
	}

	largest := 0.0
	for _, s := range settings {
		if s.Usable() {
			largest = max(largest, s.Median)
		}
	}
	for _, s := range settings {
		line := row{Cells: rowCells(s, axes, measures), Standing: s.Standing}
		if s.Usable() && largest > 0 {
			line.Bar = max(0, s.Median/largest)
		}
		t.Rows = append(t.Rows, line)
	}
	return t
}

func rowCells(s *tune.Setting, axes []space.Axis, measures []column) []string {
	cells := make([]string, len(axes)+len(measures))
	for i, axis := range axes {
		cells[i] = text.Safe(s.Params[axis.Name])
	}
	measured := cells[len(axes):]
	switch {
	case s.HasFailed():
		measured[0] = "failed"
	case !s.Usable():
		measured[0] = "untried"
	default:
		for i, measure := range measures {
			measured[i] = measure.format(s)
		}
	}
	return cells
}

// failures returns a sentence for each different error, which names the settings that had it.
func failures(r *tune.Results, settings []*tune.Setting) []string {
	var reasons []string
	names := map[string][]string{}
	for _, s := range settings {
		if !s.HasFailed() {
			continue
		}
		if names[s.Error] == nil {
			reasons = append(reasons, s.Error)
		}
		names[s.Error] = append(names[s.Error], settingName(r, s))
	}

	verb := " failed: "
	if r.Experiment != nil {
		verb = ": left out: "
	}
	var sentences []string
	for _, reason := range reasons[:min(len(reasons), maxFailureReasons)] {
		sentences = append(sentences, text.Safe(text.List(names[reason], maxNamed)+verb+reason))
	}
	return sentences
}

// A column is one measure of a usable setting.
type column struct {
	name   string
	format func(*tune.Setting) string
}

func columns(r *tune.Results, settings []*tune.Setting) []column {
	hasRatios := !slices.ContainsFunc(settings, func(s *tune.Setting) bool { return s.Usable() && s.Low <= 0 })
	all := []column{
		{r.Objective.Name, func(s *tune.Setting) string { return formatValue(r.Objective, s.Median) }},
		{"±", formatSpread},
		{"vs best", func(s *tune.Setting) string { return formatGap(s, hasRatios) }},
	}
	addIfMeasured := func(name string, measure func(tune.Sample) float64, format func(float64) string) {
		if slices.ContainsFunc(settings, func(s *tune.Setting) bool { return s.MedianOf(measure) > 0 }) {
			all = append(all, column{name, func(s *tune.Setting) string { return format(s.MedianOf(measure)) }})
		}
	}
	if r.Experiment == nil && r.Objective != tune.WallTime && r.Objective != tune.OperationTime {
		addIfMeasured("wall time", tune.Sample.WallTime, text.Seconds)
	}
	// An experiment times only a part of its process, so what the whole process used would mislead.
	if r.Experiment == nil {
		addIfMeasured("CPU", tune.Sample.CPUTime, text.Seconds)
	}
	if r.Experiment == nil && r.Objective != tune.PeakMemory {
		addIfMeasured("memory", tune.Sample.Memory, formatMemory)
	}
	addIfMeasured("throttled", func(s tune.Sample) float64 { return s.Throttled }, text.Seconds)

	for _, unit := range metricUnits(settings) {
		if unit != "ns/op" { // That is the objective.
			all = append(all, metricColumn(unit))
		}
	}
	samplesAreUneven := r.Method != tune.Exhaustive || r.Interrupted
	if samplesAreUneven {
		all = append(all, column{"runs", func(s *tune.Setting) string { return text.Int(len(s.Samples)) }})
	}
	return all
}

func metricColumn(unit string) column {
	name, isTime := strings.CutSuffix(unit, "-ns/op")
	if isTime {
		return column{name, func(s *tune.Setting) string { return text.Seconds(s.Metric(unit) / 1e9) }}
	}
	return column{unit, func(s *tune.Setting) string { return text.Number(s.Metric(unit)) }}
}

// metricUnits lists the units of the metrics that any of the settings has.
func metricUnits(settings []*tune.Setting) []string {
	metrics := map[string]float64{}
	for _, s := range settings {
		if len(s.Samples) > 0 {
			maps.Copy(metrics, s.Samples[0].Metrics)
		}
	}
	return slices.Sorted(maps.Keys(metrics))
}

// formatSpread writes the wider side of the median's interval.
func formatSpread(s *tune.Setting) string {
	if len(s.Samples) < 2 || s.Median == 0 {
		return ""
	}
	return text.Percent(max(s.High-s.Median, s.Median-s.Low) / math.Abs(s.Median))
}

// formatGap writes how far a setting is behind the winner. It gives a figure only if hasRatios, which means that all
// values are positive.
func formatGap(s *tune.Setting, hasRatios bool) string {
	switch s.Standing {
	case tune.Best:
		return "best"
	case tune.Tied:
		return "tied"
	}
	var gap string
	switch {
	case !hasRatios:
		gap = "behind"
	case s.Gap >= 1:
		gap = text.Number(1+s.Gap) + "x"
	case s.Gap >= 0:
		gap = "+" + text.Percent(s.Gap)
	default:
		gap = text.Percent(s.Gap)
	}
	if s.Standing == tune.Unclear {
		gap += "?"
	}
	return gap
}

func formatMemory(bytes float64) string {
	if bytes == 0 {
		return "?"
	}
	return text.Size(int64(bytes))
}
