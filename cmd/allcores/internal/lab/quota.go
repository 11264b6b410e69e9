package lab

import (
	"fmt"
	"math"
	"strconv"

	"github.com/allcores/allcores/cmd/allcores/internal/machine"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/space"
)

func quotaExperiment() experiment {
	return experiment{
		name:     "quota",
		question: "What does GOMAXPROCS above a container's CPU limit cost?",
		published: "On 4 CPUs with a limit of 2: 131 ms with GOMAXPROCS=2, 150 ms with 4, and 161 ms with 8. " +
			"Under docker run --cpus 1, GOMAXPROCS=1 is faster than the default.",
		measure:  "time per 1,000 primes",
		sweeps:   quotaSweeps,
		findings: quotaFindings,
	}
}

func quotaSweeps(s *setup) []sweep {
	var quotas []string
	for _, quota := range []int{1, 2} {
		if float64(quota) >= s.Capacity() { // Such a quota would limit nothing.
			break
		}
		if err := s.host.PreparePlacement(machine.Placement{Quota: float64(quota)}); err != nil {
			s.omissions = append(s.omissions, Omission{
				Subject: "Quotas",
				Cause:   err,
				Advice:  "Under docker run --cpus 1, the container's limit is used.",
			})
			break
		}
		quotas = append(quotas, strconv.Itoa(quota))
	}
	quotas = append(quotas, space.None)

	return []sweep{{
		title: "Each quota (cpus) with each GOMAXPROCS. none means that it is not set.",
		axes: []space.Axis{
			space.NewAxis(space.Quota, "cpus", quotas...),
			space.NewAxis(space.GoMaxProcs, "gomaxprocs", "1", "2", "4", "8", space.None),
		},
	}}
}

func quotaFindings(r reading) []Finding {
	var findings []Finding
	for _, value := range r.Sweeps[0].Axes[0].Values {
		findings = append(findings, findingsUnderQuota(r, value)...)
	}
	return findings
}

// findingsUnderQuota reads the settings that have one value on the axis of quotas.
func findingsUnderQuota(r reading, value string) []Finding {
	quota := r.Machine.Quota
	if value != space.None {
		quota, _ = strconv.ParseFloat(value, 64)
	}
	byDefault := r.at(0, value, space.None)
	if quota == 0 {
		serial := r.at(0, value, "1")
		return []Finding{r.compare("Go's default without a limit", byDefault, "GOMAXPROCS=1", serial, Unknown)}
	}

	under := fmt.Sprintf(" under a limit of %g", quota)
	fittingProcs := strconv.Itoa(int(math.Ceil(quota)))
	fitting := r.at(0, value, fittingProcs)
	excessive := r.at(0, value, "8")
	reported := Unknown
	if quota <= 1 { // Go's default is never below 2.
		reported = Slower
	}
	findings := []Finding{
		answering(r.compare("Go's default"+under, byDefault, "GOMAXPROCS="+fittingProcs, fitting, reported), Advice{
			IfSlower: "Set GOMAXPROCS to the limit, as allcores exec does.",
			IfEqual:  "There is no need to set GOMAXPROCS.",
		}),
		r.compare("GOMAXPROCS=8"+under, excessive, "GOMAXPROCS="+fittingProcs, fitting, Slower),
	}
	if excessive != nil {
		findings = append(findings, Throttling{
			Subject:   "GOMAXPROCS=8" + under,
			Throttled: excessive.MedianOf(func(s tune.Sample) float64 { return s.Throttled }),
			Wall:      excessive.Wall,
		})
	}
	return findings
}

// Throttling is how long a quota held up the threads of a setting.
type Throttling struct {
	Subject         string
	Throttled, Wall float64 // in seconds
}

func (Throttling) isFinding() {}
