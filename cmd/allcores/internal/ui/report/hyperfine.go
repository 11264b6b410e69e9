package report

// This file writes a comparison in the layouts of hyperfine's exports, which other tools read. Its figures are plain
// means and medians of the samples, as those tools expect. A command that has failed is left out.

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/stats"
)

// A hyperfineResult has the fields of hyperfine's JSON. Times are in seconds.
type hyperfineResult struct {
	Command string  `json:"command"`
	Mean    float64 `json:"mean"`
	// Deviation is nil for a single sample.
	Deviation  *float64          `json:"stddev"`
	Median     float64           `json:"median"`
	User       float64           `json:"user"`
	System     float64           `json:"system"`
	Min        float64           `json:"min"`
	Max        float64           `json:"max"`
	Times      []float64         `json:"times"`
	Memory     []int64           `json:"memory_usage_byte"`
	ExitCodes  []int             `json:"exit_codes"`
	Parameters map[string]string `json:"parameters,omitempty"`
}

func hyperfineResults(r *tune.Results) []hyperfineResult {
	results := []hyperfineResult{}
	for _, s := range r.Settings {
		if !s.Usable() {
			continue
		}
		times := s.Collect(tune.Sample.WallTime)
		result := hyperfineResult{
			Command:    s.Name,
			Mean:       stats.Mean(times),
			Median:     stats.Median(times),
			User:       stats.Mean(s.Collect(func(sample tune.Sample) float64 { return sample.User })),
			System:     stats.Mean(s.Collect(func(sample tune.Sample) float64 { return sample.System })),
			Min:        slices.Min(times),
			Max:        slices.Max(times),
			Times:      times,
			Parameters: s.Parameters,
		}
		squares := 0.0
		for _, sample := range s.Samples {
			squares += (sample.Wall - result.Mean) * (sample.Wall - result.Mean)
			result.Memory = append(result.Memory, sample.PeakMemory)
			result.ExitCodes = append(result.ExitCodes, sample.ExitCode)
		}
		if len(times) > 1 {
			result.Deviation = new(math.Sqrt(squares / float64(len(times)-1)))
		}
		results = append(results, result)
	}
	return results
}

// HyperfineJSON writes what hyperfine's --export-json does.
func HyperfineJSON(w io.Writer, r *tune.Results) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(struct {
		Results []hyperfineResult `json:"results"`
	}{hyperfineResults(r)})
}

// HyperfineCSV writes what hyperfine's --export-csv does.
func HyperfineCSV(w io.Writer, r *tune.Results) error {
	header := []string{"command", "mean", "stddev", "median", "user", "system", "min", "max"}
	parameters := slices.Sorted(maps.Keys(r.Settings[0].Parameters))
	for _, name := range parameters {
		header = append(header, "parameter_"+name)
	}
	records := [][]string{header}
	for _, result := range hyperfineResults(r) {
		record := []string{inertCell(result.Command)}
		deviation := cmp.Or(result.Deviation, new(0.0))
		for _, number := range []float64{
			result.Mean, *deviation, result.Median, result.User, result.System, result.Min, result.Max,
		} {
			record = append(record, strconv.FormatFloat(number, 'f', -1, 64))
		}
		for _, name := range parameters {
			record = append(record, inertCell(result.Parameters[name]))
		}
		records = append(records, record)
	}
	return csv.NewWriter(w).WriteAll(records)
}

// A TimeUnit is the unit of a HyperfineTable's times. If it is empty, the first command's mean chooses the unit.
type TimeUnit string

// A HyperfineTable is the table that hyperfine exports in three markup languages.
type HyperfineTable struct {
	Unit       TimeUnit // "second", "millisecond", "microsecond" or ""
	SortByTime bool
}

// cells returns the header and the rows. quote marks a command up as code.
func (t HyperfineTable) cells(r *tune.Results, quote func(string) string) (header []string, rows [][]string) {
	results := hyperfineResults(r)
	symbol, perSecond, decimals := "ms", 1e3, 1
	switch {
	case t.Unit == "microsecond":
		symbol, perSecond = "µs", 1e6
	case t.Unit == "second", t.Unit == "" && len(results) > 0 && results[0].Mean >= 1:
		symbol, perSecond, decimals = "s", 1, 3
	}
	format := func(seconds float64) string { return strconv.FormatFloat(seconds*perSecond, 'f', decimals, 64) }
	header = []string{"Command", "Mean [" + symbol + "]", "Min [" + symbol + "]", "Max [" + symbol + "]", "Relative"}

	byMean := func(a, b hyperfineResult) int { return cmp.Compare(a.Mean, b.Mean) }
	if t.SortByTime {
		slices.SortStableFunc(results, byMean)
	}
	for _, result := range results {
		fastest := slices.MinFunc(results, byMean)
		ratio := result.Mean / fastest.Mean
		mean, relative := format(result.Mean), fmt.Sprintf("%.2f", ratio)
		if result.Deviation != nil {
			mean += " ± " + format(*result.Deviation)
		}
		if result.Deviation != nil && fastest.Deviation != nil && result.Mean != fastest.Mean {
			spread := ratio * math.Hypot(*result.Deviation/result.Mean, *fastest.Deviation/fastest.Mean)
			relative += fmt.Sprintf(" ± %.2f", spread)
		}
		command := quote(strings.ReplaceAll(text.Safe(result.Command), "|", `\|`))
		rows = append(rows, []string{command, mean, format(result.Min), format(result.Max), relative})
	}
	return header, rows
}

// Markdown writes what hyperfine's --export-markdown does.
func (t HyperfineTable) Markdown(w io.Writer, r *tune.Results) error {
	header, rows := t.cells(r, func(command string) string {
		if !strings.Contains(command, "`") {
			return "`" + command + "`"
		}
		fence := "``"
		for strings.Contains(command, fence) {
			fence += "`"
		}
		return fence + " " + command + " " + fence
	})
	table := "| " + strings.Join(header, " | ") + " |\n|:---|---:|---:|---:|---:|\n"
	for _, row := range rows {
		table += "| " + strings.Join(row, " | ") + " |\n"
	}
	_, err := io.WriteString(w, table)
	return err
}

// ASCIIDoc writes what hyperfine's --export-asciidoc does.
func (t HyperfineTable) ASCIIDoc(w io.Writer, r *tune.Results) error {
	header, rows := t.cells(r, func(command string) string {
		// AsciiDoc reads markup inside code too. These are how it lets raw HTML in.
		return "`" + strings.NewReplacer("++", "{plus}{plus}", "pass:", "pass&#58;").Replace(command) + "`"
	})
	var blocks []string
	for _, row := range slices.Insert(rows, 0, header) {
		blocks = append(blocks, "| "+strings.Join(row, " \n| ")+" \n")
	}
	_, err := io.WriteString(w, "[cols=\"<,>,>,>,>\"]\n|===\n"+strings.Join(blocks, "\n")+"|===\n")
	return err
}

// OrgMode writes what hyperfine's --export-orgmode does.
func (t HyperfineTable) OrgMode(w io.Writer, r *tune.Results) error {
	header, rows := t.cells(r, func(command string) string { return "=" + command + "=" })
	line := func(cells []string) string {
		return "| " + cells[0] + "  |  " + strings.Join(cells[1:], " |  ") + " |\n"
	}
	table := line(header) + "|--+--+--+--+--|\n"
	for _, row := range rows {
		table += line(row)
	}
	_, err := io.WriteString(w, table)
	return err
}
