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
		r.compare("one job at a time", r.at(0, "1"), "a plain loop", loop, Equal),
		answering(r.compare("running four jobs per CPU", fourPerCPU, "a plain loop", loop, Faster), Advice{}),
		answering(r.compare("running four jobs per CPU", fourPerCPU, "one per CPU", perCPU, Unknown), Advice{
			IfFaster: "Raise -j above the CPUs, or use -j auto.",
			IfEqual:  "Keep the default, which is one job for each CPU.",
			IfSlower: "Keep the default, which is one job for each CPU.",
		}),
		r.compare("-j auto", r.at(0, "auto"), "one job per CPU", perCPU, Unknown),
	}
}
