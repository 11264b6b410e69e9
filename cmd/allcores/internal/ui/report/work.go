package report

// This file writes what one run of a workload measured.

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
)

// BenchmarkLine writes metrics, which are keyed by their units, as one line of Go's benchmark format.
func BenchmarkLine(metrics map[string]float64) string {
	line := "BenchmarkWork 1"
	for _, unit := range slices.Sorted(maps.Keys(metrics)) {
		line += fmt.Sprintf(" %.9g %s", metrics[unit], unit)
	}
	return line
}

// WorkerTable writes a row for each worker.
func WorkerTable(workers []allcores.WorkerStats) string {
	var rows [][]string
	for i, worker := range workers {
		rows = append(rows, []string{
			strconv.Itoa(i + 1),
			text.Int(worker.Items),
			text.Duration(worker.Busy),
			strconv.Itoa(worker.ThreadID),
			allcores.CPUSet(worker.CPUs).String(),
			strconv.Itoa(worker.Nice),
		})
	}
	t := ui.Table{Header: []string{"worker", "items", "busy", "thread", "CPUs", "nice"}, Rows: rows}
	laidOut, _ := t.Fit(t.Width())
	return laidOut
}
