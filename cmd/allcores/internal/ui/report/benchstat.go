package report

import (
	"io"
	"maps"
	"regexp"
	"slices"
	"sync"

	"golang.org/x/perf/benchfmt"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
)

// Benchstat writes each sample in Go's benchmark format, with the axes as keys in its name.
func Benchstat(w io.Writer, all []*tune.Results) error {
	writer := benchfmt.NewWriter(w)
	for _, r := range all {
		for _, s := range r.Settings {
			if !s.Usable() {
				continue
			}
			name := benchfmt.Name(benchmarkName(r, s))
			for _, sample := range s.Samples {
				result := &benchfmt.Result{Name: name, Iters: 1, Values: benchmarkValues(r.Objective, sample)}
				if err := writer.Write(result); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func benchmarkName(r *tune.Results, s *tune.Setting) string {
	sweep := r.Sweeps[s.Sweep]
	name := "Tune"
	if r.Experiment != nil {
		name = "Lab" + nameKey("experiment", r.Experiment.Name) + nameKey("sweep", sweep.Title)
	}
	for _, axis := range sweep.Axes {
		name += nameKey(axis.Name, s.Params[axis.Name])
	}
	return name
}

// nameSyntax matches what has a meaning in a benchmark's name: a space ends it, a slash separates keys, and a last
// "-3" would be taken for GOMAXPROCS.
var nameSyntax = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\s/]|-(\d+)$`) })

func nameKey(key, value string) string {
	escape := func(s string) string { return nameSyntax().ReplaceAllString(text.Safe(s), "_$1") }
	return "/" + escape(key) + "=" + escape(value)
}

// benchmarkValues returns a benchmark's own metrics, or for any other sample what its process used.
func benchmarkValues(objective tune.Objective, sample tune.Sample) []benchfmt.Value {
	metrics := sample.Metrics
	if metrics == nil {
		metrics = map[string]float64{
			"ns/op":          sample.Wall * 1e9,
			"user-ns/op":     sample.User * 1e9,
			"sys-ns/op":      sample.System * 1e9,
			"peak-RSS-bytes": float64(sample.PeakMemory),
		}
		if !objective.Seconds {
			metrics["value"] = sample.Value
		}
	}
	var values []benchfmt.Value
	for _, unit := range slices.Sorted(maps.Keys(metrics)) {
		values = append(values, benchfmt.Value{Value: metrics[unit], Unit: text.Safe(unit)})
	}
	return values
}
