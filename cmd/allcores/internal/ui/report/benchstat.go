package report

import (
	"io"
	"maps"
	"regexp"
	"slices"

	"golang.org/x/perf/benchfmt"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
)

// Benchstat writes each sample in Go's benchmark format, with the axes as keys in its name.
func Benchstat(w io.Writer, all []*tune.Results) error {
	writer := benchfmt.NewWriter(w)
	// A slash separates keys, and a last "-3" would be taken for GOMAXPROCS.
	separators := regexp.MustCompile(`[\s/]|-(\d+)$`)
	word := func(s string) string { return separators.ReplaceAllString(text.Safe(s), "_$1") }
	for _, r := range all {
		for _, s := range r.Settings {
			name := "Tune"
			if r.Experiment != nil {
				name = "Lab/experiment=" + word(r.Experiment.Name) + "/sweep=" + word(r.Sweeps[s.Sweep].Title)
			}
			for _, axis := range r.Sweeps[s.Sweep].Axes {
				name += "/" + word(axis.Name) + "=" + word(s.Params[axis.Name])
			}
			for _, sample := range s.Samples {
				result := &benchfmt.Result{Name: benchfmt.Name(name), Iters: 1, Values: benchValues(r.Objective, sample)}
				if !s.Usable() {
					break
				}
				if err := writer.Write(result); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func benchValues(objective tune.Objective, sample tune.Sample) (values []benchfmt.Value) {
	metrics := sample.Metrics
	if metrics == nil {
		metrics = map[string]float64{
			"ns/op": sample.Wall * 1e9, "user-ns/op": sample.User * 1e9, "sys-ns/op": sample.System * 1e9,
			"peak-RSS-bytes": float64(sample.PeakMemory),
		}
		if !objective.Seconds {
			metrics["value"] = sample.Value
		}
	}
	for _, unit := range slices.Sorted(maps.Keys(metrics)) {
		values = append(values, benchfmt.Value{Value: metrics[unit], Unit: text.Safe(unit)})
	}
	return values
}
