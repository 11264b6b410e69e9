package lab

import (
	"strconv"

	"github.com/allcores/allcores/cmd/allcores/internal/tune"
)

func init() {
	experiments = append(experiments, experiment{
		order: 3, name: "io",
		question:  "How many workers for work that waits?",
		published: "It is fastest with as many workers as units.",
		sweeps: func(s *setup) []sweep {
			units := choose(s, 200, 3000)
			size, computing := param("units", strconv.Itoa(units)), each("hashes", "0", "20000")
			return []sweep{
				{title: "Units that wait, and hash as well or not", axes: []tune.Axis{
					computing, param("workers", tune.Counts(1, s.Workers(), 10, 30, units/2, units, 3000)...), size,
				}},
				{title: "The count left to Adaptive", axes: []tune.Axis{computing, param("workers", "adaptive"), size}},
			}
		},
		findings: func(r reading) []string {
			units := r.Sweeps[0].Axes[2].Values[0]
			half, _ := strconv.Atoi(units)
			findings := []string{
				r.versus("For pure waiting, a worker for each unit", r.at(0, "0", units), "one for each CPU", r.at(0, "0", r.cpus()), faster),
				r.versus("A worker for each unit", r.at(0, "0", units), "half as many", r.at(0, "0", strconv.Itoa(half/2)), faster),
			}
			if knee := r.knee(r.line(0, "20000")); knee != nil {
				findings = append(findings, "When the units also compute, the gain ends at "+knee.Params["workers"]+" workers.")
			}
			return append(findings,
				r.versus("Adaptive, which starts from the CPUs,", r.at(1, "0"), "a worker for each CPU", r.at(0, "0", r.cpus()), unsaid),
				r.versus("Adaptive", r.at(1, "0"), "the best fixed count", fastest(r.line(0, "0")), unsaid))
		},
	})
}
