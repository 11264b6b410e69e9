package report

import (
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
)

// CSV writes a row of medians for each setting, the best first.
func CSV(w io.Writer, all []*tune.Results) error {
	layout := newCSVLayout(all)
	records := [][]string{layout.header()}
	for _, r := range all {
		for _, s := range rankedSettings(r) {
			records = append(records, layout.record(r, s))
		}
	}
	for _, record := range records {
		for i, cell := range record {
			record[i] = inertCell(cell)
		}
	}
	return csv.NewWriter(w).WriteAll(records)
}

// A csvLayout is the columns that all rows of a file share.
type csvLayout struct {
	axes    []string
	numbers []csvNumber
	isLab   bool
}

// A csvNumber is a column that only a usable setting has a value in.
type csvNumber struct {
	name  string
	value func(*tune.Setting) float64
}

func newCSVLayout(all []*tune.Results) csvLayout {
	layout := csvLayout{isLab: len(all) > 0 && all[0].Experiment != nil}
	var settings []*tune.Setting
	for _, r := range all {
		settings = append(settings, r.Settings...)
		for _, sweep := range r.Sweeps {
			for _, axis := range sweep.Axes {
				if !slices.Contains(layout.axes, axis.Name) {
					layout.axes = append(layout.axes, axis.Name)
				}
			}
		}
	}

	medianOf := func(measure func(tune.Sample) float64) func(*tune.Setting) float64 {
		return func(s *tune.Setting) float64 { return s.MedianOf(measure) }
	}
	layout.numbers = []csvNumber{
		{"median", func(s *tune.Setting) float64 { return s.Median }},
		{"low", func(s *tune.Setting) float64 { return s.Low }},
		{"high", func(s *tune.Setting) float64 { return s.High }},
		{"gap", func(s *tune.Setting) float64 { return s.Gap }},
		{"median_s", func(s *tune.Setting) float64 { return s.Wall }},
		{"user_s", medianOf(func(s tune.Sample) float64 { return s.User })},
		{"system_s", medianOf(func(s tune.Sample) float64 { return s.System })},
		{"throttled_s", medianOf(func(s tune.Sample) float64 { return s.Throttled })},
		{"peak_memory_bytes", medianOf(tune.Sample.Memory)},
		{"context_switches", medianOf(func(s tune.Sample) float64 { return float64(s.Switches) })},
	}
	for _, unit := range metricUnits(settings) {
		metric := func(s *tune.Setting) float64 { return s.Metric(unit) }
		layout.numbers = append(layout.numbers, csvNumber{unit, metric})
	}
	return layout
}

func (l csvLayout) header() []string {
	header := slices.Concat(l.axes, []string{"standing", "samples"})
	for _, number := range l.numbers {
		header = append(header, number.name)
	}
	header = append(header, "error", "command")
	if l.isLab {
		header = append(header, "experiment", "sweep")
	}
	return header
}

func (l csvLayout) record(r *tune.Results, s *tune.Setting) []string {
	var record []string
	for _, name := range l.axes {
		record = append(record, s.Params[name])
	}
	record = append(record, string(s.Standing), strconv.Itoa(len(s.Samples)))
	for _, number := range l.numbers {
		cell := ""
		if s.Usable() {
			cell = strconv.FormatFloat(number.value(s), 'g', 10, 64)
		}
		record = append(record, cell)
	}
	record = append(record, s.Error, s.Command)
	if l.isLab && r.Experiment != nil {
		record = append(record, r.Experiment.Name, r.Sweeps[s.Sweep].Title)
	}
	return record
}

// inertCell keeps a spreadsheet from running text as a formula. A number with a sign is left as it is.
func inertCell(cell string) string {
	cell = text.Safe(cell)
	startsFormula := strings.IndexAny(strings.TrimSpace(cell), "=+-@") == 0
	if !startsFormula {
		return cell
	}
	if _, err := strconv.ParseFloat(cell, 64); err == nil {
		return cell
	}
	return "'" + cell
}
