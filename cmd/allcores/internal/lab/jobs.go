package lab

import (
	"strconv"

	"github.com/allcores/allcores/cmd/allcores/internal/tune"
)

func init() {
	experiments = append(experiments, experiment{
		order: 5, name: "jobs",
		question:  "How many jobs at once for an external tool?",
		published: "On 8 CPUs, for 15,000 files and 1 GB: serial 213.8 s, one worker 217.9 s, and 32 jobs 38.4 s.",
		sweeps: func(s *setup) []sweep {
			counts := append(s.upToCPUs(2*s.Workers(), 4*s.Workers()), "auto")
			return []sweep{{
				axes: []tune.Axis{param("jobs", append([]string{"serial"}, counts...)...)}, flags: map[string][]string{"serial": {"--serial"}},
			}}
		},
		findings: func(r reading) []string {
			many, usual := r.at(0, strconv.Itoa(4*r.Machine.Workers)), r.at(0, r.cpus())
			return []string{
				r.versus("One job at a time", r.at(0, "1"), "a plain loop", r.at(0, "serial"), level),
				r.versus("Running four jobs for each CPU", many, "a plain loop", r.at(0, "serial"), faster),
				r.versus("Running four jobs for each CPU", many, "one for each", usual, unsaid),
				r.versus("-j auto", r.at(0, "auto"), "a job for each CPU", usual, unsaid),
			}
		},
	})
}
