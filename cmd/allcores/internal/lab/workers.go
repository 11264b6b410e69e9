package lab

import (
	"fmt"
	"math"
	"strconv"

	"github.com/aclements/go-moremath/fit"
	"github.com/aclements/go-moremath/stats"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
)

func init() {
	experiments = append(experiments, experiment{
		order: 2, name: "workers",
		question:  "Is there a penalty for more goroutines than CPUs? What do allocations cost?",
		published: "Time falls until the workers equal the logical CPUs, and then rises by about 500 ns for each extra goroutine. Allocation and GC noise hide this.",
		sweeps: func(s *setup) []sweep {
			counts := []int{2 * s.Workers(), 24, 100, 300, 600, 1000}
			for n := range choose(s, 0, 24) {
				counts = append(counts, n+1)
			}
			return []sweep{
				{title: "Workers, by what a unit allocates: a string each round, bytes each unit, a buffer each worker, or nothing (count)", axes: []tune.Axis{
					each("unit", "string", "bytes", "buffer", "count"), param("workers", s.upToCPUs(counts...)...),
				}},
				{title: "The channel's buffer, when counting", axes: []tune.Axis{param("queue", "0", "1", "30", "3000")}},
			}
		},
		findings: func(r reading) []string {
			findings := []string{
				r.versus("Counting on a worker for each CPU", r.at(0, "count", r.cpus()), "one worker", r.at(0, "count", "1"), faster),
				r.extraGoroutine("count", "Without allocation", slower),
				r.extraGoroutine("string", "With a string for each round", level),
				r.versus("Hashing a new string each round", r.at(0, "string", r.cpus()), "8 bytes in a buffer", r.at(0, "buffer", r.cpus()), unsaid),
				r.versus("Allocating those bytes for each unit", r.at(0, "bytes", r.cpus()), "a buffer for each worker", r.at(0, "buffer", r.cpus()), unsaid),
				r.versus("A channel without a buffer", r.at(1, "0"), "one that holds all units", r.at(1, "3000"), unsaid),
			}
			if s := r.at(0, "string", r.cpus()); s != nil {
				findings = append(findings, fmt.Sprintf("The strings are %s allocations, and stop the program for %s of collection.",
					text.Number(s.Metric("allocs/op")), text.Seconds(s.Metric("GC-pause-ns/op")/1e9)))
			}
			return findings
		},
	})
}

// extraGoroutine fits a line to each round, so that drift between rounds does not count.
func (r reading) extraGoroutine(unit, subject string, reported order) string {
	workers, times := map[int][]float64{}, map[int][]float64{}
	for _, s := range r.line(0, unit) {
		for _, sample := range s.Samples {
			if n, _ := strconv.Atoi(s.Params["workers"]); n >= r.Machine.Workers {
				workers[sample.Round], times[sample.Round] = append(workers[sample.Round], float64(n)), append(times[sample.Round], sample.Value)
			}
		}
	}
	var slopes []float64
	for round := range workers {
		if len(workers[round]) > 2 {
			slopes = append(slopes, fit.PolynomialRegression(workers[round], times[round], nil, 1).Coefficients[1])
		}
	}
	mean, low, high := stats.MeanCI(slopes, 0.95)
	if math.IsNaN(mean) || math.IsInf(high, 0) {
		return ""
	}
	interval := fmt.Sprintf("(%s to %s)", text.Seconds(low), text.Seconds(high))
	switch {
	case low > 0:
		return fmt.Sprintf("%s, each goroutine beyond the CPUs costs %s %s.%s", subject, text.Seconds(mean), interval, agreement(slower, reported))
	case high < 0:
		return fmt.Sprintf("%s, each goroutine beyond the CPUs saves %s %s.%s", subject, text.Seconds(-mean), interval, agreement(faster, reported))
	case reported == slower && high > 500e-9: // the reported cost lies within the noise
		reported = unsaid
	}
	return fmt.Sprintf("%s, the cost of a goroutine beyond the CPUs cannot be told from noise %s.%s", subject, interval, agreement(level, reported))
}
