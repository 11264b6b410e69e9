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

var sampleColumns = []struct {
	name string
	of   func(tune.Sample) float64
}{
	{"median_s", func(s tune.Sample) float64 { return s.Wall }},
	{"user_s", func(s tune.Sample) float64 { return s.User }},
	{"system_s", func(s tune.Sample) float64 { return s.System }},
	{"throttled_s", func(s tune.Sample) float64 { return s.Throttled }},
	{"peak_memory_bytes", func(s tune.Sample) float64 { return float64(s.PeakMemory) }},
	{"context_switches", func(s tune.Sample) float64 { return float64(s.Switches) }},
}

// CSV writes a row of medians for each setting, the best first.
func CSV(w io.Writer, all []*tune.Results) error {
	var axes []string
	var settings []*tune.Setting
	for _, r := range all {
		settings = append(settings, r.Settings...)
		for _, sweep := range r.Sweeps {
			for _, axis := range sweep.Axes {
				if !slices.Contains(axes, axis.Name) {
					axes = append(axes, axis.Name)
				}
			}
		}
	}
	metrics, isLab := units(settings), len(all) > 0 && all[0].Experiment != nil
	header := append(slices.Clone(axes), "standing", "samples", "median", "low", "high", "gap")
	for _, c := range sampleColumns {
		header = append(header, c.name)
	}
	header = append(append(header, metrics...), "error", "command")
	if isLab {
		header = append(header, "experiment", "sweep")
	}
	records := [][]string{header}
	for _, r := range all {
		for _, c := range r.Contests() {
			for _, s := range c.Ranked {
				record := csvRecord(s, axes, metrics)
				if isLab && r.Experiment != nil {
					record = append(record, r.Experiment.Name, r.Sweeps[s.Sweep].Title)
				}
				records = append(records, record)
			}
		}
	}
	for _, record := range records {
		for i, cell := range record {
			record[i] = inertCell(cell)
		}
	}
	return csv.NewWriter(w).WriteAll(records)
}

func csvRecord(s *tune.Setting, axes, metrics []string) (record []string) {
	for _, name := range axes {
		record = append(record, s.Params[name])
	}
	record = append(record, string(s.Standing), strconv.Itoa(len(s.Samples)))
	numbers := []float64{s.Median, s.Low, s.High, s.Gap}
	for _, c := range sampleColumns {
		numbers = append(numbers, s.MedianOf(c.of))
	}
	for _, unit := range metrics {
		numbers = append(numbers, s.Metric(unit))
	}
	for _, n := range numbers {
		if record = append(record, strconv.FormatFloat(n, 'g', 10, 64)); !s.Usable() {
			record[len(record)-1] = ""
		}
	}
	return append(record, s.Error, s.Command)
}

// inertCell keeps a spreadsheet from running text as a formula.
func inertCell(cell string) string {
	cell = text.Safe(cell)
	if _, err := strconv.ParseFloat(cell, 64); err != nil && strings.IndexAny(strings.TrimSpace(cell), "=+-@") == 0 {
		return "'" + cell
	}
	return cell
}
