package lab

import (
	"fmt"
	"strconv"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
)

func init() {
	experiments = append(experiments, experiment{
		order: 9, name: "memory", measure: "time per pass",
		question:  "When do more workers stop helping memory-bound work?",
		published: "No figure: such work is only said to stop scaling before the CPUs run out.",
		sweeps: func(s *setup) []sweep {
			return []sweep{{axes: []tune.Axis{param("workers", s.upToCPUs(2*s.Workers(), 4*s.Workers())...)}}}
		},
		findings: func(r reading) []string {
			knee := r.knee(r.line(0))
			if knee == nil {
				return nil
			}
			workers, _ := strconv.Atoi(knee.Params["workers"])
			limit := "the CPUs run out before the memory's bandwidth does"
			if workers < r.Machine.Workers {
				limit = fmt.Sprintf("memory is the limit, with %s to spare", text.Count(r.Machine.Workers-workers, "CPU"))
			}
			return []string{
				fmt.Sprintf("The gain ends at %s and %s GB/s: %s.", text.Count(workers, "worker"), text.Number(knee.Metric("GB/s")), limit),
				r.versus("Reading on all CPUs", r.at(0, r.cpus()), "on one", r.at(0, "1"), unsaid),
			}
		},
	})
}
