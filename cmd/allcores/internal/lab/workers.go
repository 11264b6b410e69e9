package lab

import (
	"maps"
	"slices"

	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/space"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/stats"
)

// reportedGoroutineCost is the commonly reported cost of a goroutine beyond the CPUs, in seconds.
const reportedGoroutineCost = 500e-9

func workersExperiment() experiment {
	return experiment{
		name:     "workers",
		question: "Is there a penalty for more goroutines than CPUs? What do allocations cost?",
		published: "Time falls until the workers equal the logical CPUs, and then rises by about 500 ns " +
			"for each extra goroutine. Allocation and GC noise hide this.",
		measure:  "time",
		sweeps:   workersSweeps,
		findings: workersFindings,
	}
}

func workersSweeps(s *setup) []sweep {
	counts := []int{2 * s.Workers(), 24, 100, 300, 600, 1000}
	if s.full {
		for count := 1; count <= 24; count++ {
			counts = append(counts, count)
		}
	}
	return []sweep{
		{
			title: "Workers, by what a unit of work allocates: " +
				"a string for each hash, bytes once, nothing but its worker's buffer, or nothing at all (count)",
			axes: []space.Axis{
				space.NewSeparateParam("unit", "string", "bytes", "buffer", "count"),
				param("workers", s.countsUpToCPUs(counts...)...),
			},
		},
		{
			title: "The size of the channel's buffer, for units that only count",
			axes:  []space.Axis{param("queue", "0", "1", "30", "3000")},
		},
	}
}

func workersFindings(r reading) []Finding {
	const units, queues = 0, 1 // the sweeps
	counting := r.at(units, "count", r.cpus())
	strings := r.at(units, "string", r.cpus())
	bytes := r.at(units, "bytes", r.cpus())
	buffer := r.at(units, "buffer", r.cpus())
	noQueue := r.at(queues, "0")
	fullQueue := r.at(queues, "3000")

	findings := []Finding{
		r.compare("a worker for each CPU", counting, "one worker", r.at(units, "count", "1"), Faster),
		goroutineCost(r, "without allocation", r.line(units, "count"), Slower),
		goroutineCost(r, "with allocation", r.line(units, "string"), Equal),
		answering(r.compare("hashing new strings", strings, "hashing bytes in a buffer", buffer, Unknown),
			Advice{IfSlower: "Give each worker a buffer to reuse, as MapWith does."}),
		r.compare("a new buffer for each unit", bytes, "one for each worker", buffer, Unknown),
		r.compare("an unbuffered channel", noQueue, "one that holds all units", fullQueue, Unknown),
	}
	if strings != nil {
		findings = append(findings, StringAllocations{
			Count: strings.Metric("allocs/op"),
			Pause: strings.Metric("GC-pause-ns/op") / 1e9,
		})
	}
	return findings
}

// StringAllocations is what a new string for each round costs the garbage collector.
type StringAllocations struct {
	Count float64
	Pause float64 // in seconds
}

func (StringAllocations) isFinding() {}

// GoroutineCost is the time that each goroutine beyond the CPUs adds.
type GoroutineCost struct {
	Condition string // such as "without allocation"
	Seconds   stats.Interval
	Found     Order // Slower means a cost, and Faster a saving.
	Reported  Order
}

func (GoroutineCost) isFinding() {}

func goroutineCost(r reading, condition string, line []*tune.Setting, reported Order) Finding {
	cost := stats.SignInterval(slopesByRound(line, r.Machine.Workers), tune.ClaimRisk/2)
	if !cost.IsBounded() {
		return nil
	}
	finding := GoroutineCost{Condition: condition, Seconds: cost, Found: Equal, Reported: reported}
	switch {
	case cost.Low > 0:
		finding.Found = Slower
	case cost.High < 0:
		finding.Found = Faster
	case reported == Slower && cost.High > reportedGoroutineCost:
		// The reported cost lies within the noise, so it is neither confirmed nor refuted.
		finding.Reported = Unknown
	}
	return finding
}

// slopesByRound fits time against workers in each round, so that drift between rounds does not count.
func slopesByRound(line []*tune.Setting, minWorkers int) []float64 {
	workers := map[int][]float64{}
	times := map[int][]float64{}
	for _, s := range line {
		if workersOf(s) < minWorkers {
			continue
		}
		for _, sample := range s.Samples {
			workers[sample.Round] = append(workers[sample.Round], float64(workersOf(s)))
			times[sample.Round] = append(times[sample.Round], sample.Value)
		}
	}

	var slopes []float64
	for _, round := range slices.Sorted(maps.Keys(workers)) {
		if len(workers[round]) > 2 {
			slopes = append(slopes, stats.Slope(workers[round], times[round]))
		}
	}
	return slopes
}
