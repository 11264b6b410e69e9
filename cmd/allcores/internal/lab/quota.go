package lab

import (
	"fmt"
	"math"
	"strconv"

	"github.com/allcores/allcores/cmd/allcores/internal/proc"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
)

func init() {
	experiments = append(experiments, experiment{
		order: 6, name: "quota", measure: "time per 1,000 primes",
		question: "What does GOMAXPROCS above a container's CPU limit cost?",
		published: "On 4 CPUs with a limit of 2: 131 ms with GOMAXPROCS=2, 150 ms with 4, and 161 ms with 8. " +
			"Under docker run --cpus 1, GOMAXPROCS=1 is faster than the default.",
		sweeps: func(s *setup) []sweep {
			var quotas []string
			for quota := 1.0; quota <= 2 && quota < s.Capacity(); quota++ {
				if err := (proc.Placement{Quota: quota}).Prepare(); err != nil {
					s.leftOut = append(s.leftOut, fmt.Sprintf("Quotas are left out: %v. Under docker run --cpus 1, the container's limit is used.", err))
					break
				}
				quotas = append(quotas, fmt.Sprint(quota))
			}
			return []sweep{{title: "cpus is the quota; none means as inherited, and for GOMAXPROCS Go's default", axes: []tune.Axis{
				tune.NewAxis(tune.Quota, "cpus", append(quotas, tune.None)...),
				tune.NewAxis(tune.GoMaxProcs, "gomaxprocs", "1", "2", "4", "8", tune.None),
			}}}
		},
		findings: func(r reading) (findings []string) {
			for _, value := range r.Sweeps[0].Axes[0].Values {
				quota, err := strconv.ParseFloat(value, 64)
				if err != nil {
					quota = r.Machine.Quota
				}
				if quota == 0 {
					findings = append(findings, r.versus("Without a limit, Go's default", r.at(0, value, tune.None), "GOMAXPROCS=1", r.at(0, value, "1"), unsaid))
					continue
				}
				procs := fmt.Sprint(math.Ceil(quota))
				under, fitting, reported := fmt.Sprintf("Under a limit of %g, ", quota), r.at(0, value, procs), unsaid
				if quota <= 1 {
					reported = slower
				}
				findings = append(findings,
					r.versus(under+"Go's default", r.at(0, value, tune.None), "GOMAXPROCS="+procs, fitting, reported),
					r.versus(under+"GOMAXPROCS=8", r.at(0, value, "8"), "GOMAXPROCS="+procs, fitting, slower))
				if s := r.at(0, value, "8"); s != nil {
					findings = append(findings, fmt.Sprintf("%sGOMAXPROCS=8 had its threads throttled for %s in a run of %s.", under,
						text.Seconds(s.MedianOf(func(s tune.Sample) float64 { return s.Throttled })), text.Seconds(s.Wall)))
				}
			}
			return findings
		},
	})
}
