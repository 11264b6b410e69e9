package lab

import "github.com/allcores/allcores/cmd/allcores/internal/tune"

func init() {
	experiments = append(experiments, experiment{
		order: 7, name: "float",
		question:  "Is Go as fast as C at arithmetic?",
		published: "For 100 million terms: Go 161 to 190 ms, and C 130 to 141 ms.",
		sweeps: func(s *setup) []sweep {
			return []sweep{
				{title: "One thread", axes: []tune.Axis{param("via", "go", "c")}},
				{title: "Go through Reduce", axes: []tune.Axis{param("workers", s.upToCPUs(2*s.Workers())...), param("via", "reduce")}},
			}
		},
		findings: func(r reading) []string {
			return []string{
				r.versus("Go", r.at(0, "go"), "C at -O2", r.at(0, "c"), slower),
				r.versus("Reduce on all CPUs", r.at(1, r.cpus()), "the plain Go loop", r.at(0, "go"), unsaid),
				r.versus("Reduce on all CPUs", r.at(1, r.cpus()), "C on one", r.at(0, "c"), unsaid),
			}
		},
	})
}
