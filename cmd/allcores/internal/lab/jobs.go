package lab

import (
	"slices"
	"strconv"

	"github.com/allcores/allcores/cmd/allcores/internal/tune/space"
)

func jobsExperiment() experiment {
	return experiment{
		name:      "jobs",
		question:  "How many jobs at once for an external tool?",
		published: "On 8 CPUs, for 15,000 files and 1 GB: serial 213.8 s, one worker 217.9 s, and 32 jobs 38.4 s.",
		measure:   "time",
		sweeps:    jobsSweeps,
		findings:  jobsFindings,
	}
}

func jobsSweeps(s *setup) []sweep {
	counts := s.countsUpToCPUs(2*s.Workers(), 4*s.Workers())
	values := slices.Concat([]string{"serial"}, counts, []string{"auto"})
	return []sweep{{
		axes:  []space.Axis{param("jobs", values...)},
		flags: map[string][]string{"serial": {"--serial"}},
	}}
}

func jobsFindings(r reading) []Finding {
	loop := r.at(0, "serial")
	perCPU := r.at(0, r.cpus())
	fourPerCPU := r.at(0, strconv.Itoa(4*r.Machine.Workers))
	return []Finding{
		r.compare("One job at a time", r.at(0, "1"), "a plain loop", loop, Level),
		r.compare("Running four jobs for each CPU", fourPerCPU, "a plain loop", loop, Faster),
		r.compare("Running four jobs for each CPU", fourPerCPU, "one for each", perCPU, Unknown),
		r.compare("-j auto", r.at(0, "auto"), "a job for each CPU", perCPU, Unknown),
	}
}
