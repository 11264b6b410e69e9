package lab

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/internal/cpu"
)

func init() {
	experiments = append(experiments, experiment{
		order: 1, name: "primes",
		question: "Do more workers, thread locking, pinning or nice help CPU-bound work?",
		published: "On 16 CPUs: serial 29.4 s, 50 workers 4.12 s, and best 2.97 s with 50,000, because many small ranges balance the load. " +
			"Pinned to one CPU 29.5 s, and to eight 5.3 s. Locking and nice change nothing, and all controls together take 4.7 to 5.0 s.",
		sweeps: func(s *setup) []sweep {
			all, nice := "--pin="+s.Allowed.String(), "--nice="+strconv.Itoa(min(19, cpu.ThreadNice()+5))
			controls := []string{"none", "lock threads", "pin to one CPU", "pin to half", "pin to all", "pin in place", "nice", "all together"}
			if len(s.Allowed) < 4 { // half is one
				controls = slices.Delete(controls, 3, 4)
			}
			return []sweep{
				{title: "Serial", axes: []tune.Axis{param("split", "none")}},
				{title: "Workers: one equal range each (static), or allcores' scheduler", axes: []tune.Axis{
					param("split", "static", "allcores"), param("workers", s.upToCPUs(2*s.Workers(), 50, 1000, 50_000, 100_000)...),
				}},
				{title: "Thread controls, on 50 workers with equal ranges", axes: []tune.Axis{
					param("controls", controls...), param("split", "static"), param("workers", "50"),
				}, flags: map[string][]string{
					"none": nil, "lock threads": {"--lock-threads"}, "pin in place": {"--pin-in-place"}, "nice": {nice}, "pin to all": {all},
					"pin to one CPU": {"--pin=" + s.Allowed[:1].String()}, "pin to half": {"--pin=" + s.Allowed[:len(s.Allowed)/2].String()},
					"all together": {"--lock-threads", all, nice},
				}},
			}
		},
		findings: func(r reading) []string {
			equal, plain := r.at(1, "static", r.cpus()), r.at(2, "none")
			findings := []string{
				r.versus("allcores' scheduler, with a worker for each CPU,", r.at(1, "allcores", r.cpus()), "serial", r.at(0), faster),
				r.versus("A split into 1,000 ranges", r.at(1, "static", "1000"), "one range for each CPU", equal, faster),
				r.versus("A split into 50,000 ranges", r.at(1, "static", "50000"), "50 ranges", r.at(1, "static", "50"), faster),
				r.versus("Locking threads", r.at(2, "lock threads"), "no control", plain, level),
				r.versus("Nice", r.at(2, "nice"), "no control", plain, level),
				r.versus("Pinning to one CPU", r.at(2, "pin to one CPU"), "no control", plain, slower),
				r.versus("Pinning to all CPUs", r.at(2, "pin to all"), "no control", plain, unsaid),
				r.versus("Pinning in place", r.at(2, "pin in place"), "no control", plain, unsaid),
				r.versus("Using all controls", r.at(2, "all together"), "none", plain, slower),
			}
			if r.Best != nil {
				findings = slices.Insert(findings, 0, fmt.Sprintf("Fastest, at %s: %s", text.Seconds(r.Best.Median), r.Best.Command))
			}
			return findings
		},
	})
}
