package lab

import (
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
)

func init() {
	experiments = append(experiments, experiment{
		order: 4, name: "dispatch", measure: "time per task",
		question:  "What does handing out a task cost?",
		published: "On 8 CPUs, for 100 million tasks: Go 38 s with GOMAXPROCS=1, and C++ 327 s. With GOMAXPROCS=8, Go was as slow as C++.",
		sweeps: func(s *setup) (sweeps []sweep) {
			for _, threads := range tune.Counts(1, s.Workers()) {
				sweeps = append(sweeps, sweep{title: "GOMAXPROCS, workers and C++ threads: " + threads, axes: []tune.Axis{
					each("tasks", choose(s, tune.Counts(1e4, 1e5, 5e5), tune.Counts(1e4, 1e5, 1e6, 1e7, 1e8))...),
					param("via", "channel", "goroutines", "pool", "cpp"), tune.NewAxis(tune.GoMaxProcs, "gomaxprocs", threads),
				}})
			}
			return sweeps
		},
		findings: func(r reading) []string {
			counts, all := r.Sweeps[0].Axes[0].Values, len(r.Sweeps)-1
			most := counts[len(counts)-1]
			channel := r.at(all, most, "channel")
			return []string{
				r.versus("A channel pool with GOMAXPROCS=1", r.at(0, most, "channel"), "the C++ pool on all CPUs", r.at(all, most, "cpp"), faster),
				r.versus("A channel pool on all CPUs", channel, "the C++ pool", r.at(all, most, "cpp"), level),
				r.versus("A channel pool on all CPUs", channel, "one with GOMAXPROCS=1", r.at(0, most, "channel"), slower),
				r.versus("A goroutine for each task", r.at(all, most, "goroutines"), "a channel pool", channel, unsaid),
				r.versus("allcores' Pool", r.at(all, most, "pool"), "a channel pool", channel, unsaid),
			}
		},
	})
}
