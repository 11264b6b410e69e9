package lab

import (
	"strconv"

	"github.com/allcores/allcores/cmd/allcores/internal/tune/space"
)

func ioExperiment() experiment {
	return experiment{
		name:      "io",
		question:  "How many workers for work that waits?",
		published: "Such work is fastest with as many workers as there are waits.",
		measure:   "time",
		sweeps:    ioSweeps,
		findings:  ioFindings,
	}
}

// The hashes that a unit computes besides waiting.
const (
	noHashes   = "0"
	manyHashes = "20000"
)

func ioSweeps(s *setup) []sweep {
	units := 200
	if s.full {
		units = 3000
	}
	size := param("units", strconv.Itoa(units))
	hashes := space.NewSeparateParam("hashes", noHashes, manyHashes)
	counts := space.Counts(1, s.Workers(), 10, 30, units/2, units, 3000)
	return []sweep{
		{
			title: "Units of work that wait, and then compute so many hashes",
			axes:  []space.Axis{hashes, param("workers", counts...), size},
		},
		{
			title: "The same, with Adaptive choosing the number of workers",
			axes:  []space.Axis{hashes, param("workers", "adaptive"), size},
		},
	}
}

func ioFindings(r reading) []Finding {
	const fixedCounts, adaptiveCount = 0, 1 // the sweeps
	units, _ := strconv.Atoi(r.Sweeps[fixedCounts].Axes[2].Values[0])

	perUnit := r.at(fixedCounts, noHashes, strconv.Itoa(units))
	half := r.at(fixedCounts, noHashes, strconv.Itoa(units/2))
	perCPU := r.at(fixedCounts, noHashes, r.cpus())
	bestFixed := fastest(r.line(fixedCounts, noHashes))
	adaptive := r.at(adaptiveCount, noHashes)

	var computing Finding
	knee := r.knee(r.line(fixedCounts, manyHashes))
	if knee != nil {
		computing = ComputingKnee{Workers: workersOf(knee)}
	}
	return []Finding{
		answering(r.compare("a worker for each wait", perUnit, "a worker for each CPU", perCPU, Faster),
			Advice{IfFaster: "For work that waits, raise Workers far above the CPUs, or use Adaptive."}),
		r.compare("a worker for each wait", perUnit, "half as many", half, Faster),
		computing,
		r.compare("Adaptive", adaptive, "a worker for each CPU", perCPU, Unknown),
		r.compare("Adaptive", adaptive, "the best fixed count", bestFixed, Unknown),
	}
}

// ComputingKnee is the count of workers at which the gain ends, for units that compute as well as wait.
type ComputingKnee struct{ Workers int }

func (ComputingKnee) isFinding() {}
