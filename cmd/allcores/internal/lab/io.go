package lab

import (
	"strconv"

	"github.com/allcores/allcores/cmd/allcores/internal/tune/space"
)

func ioExperiment() experiment {
	return experiment{
		name:      "io",
		question:  "How many workers for work that waits?",
		published: "It is fastest with as many workers as units.",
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
			title: "Units that wait, and hash as well or not",
			axes:  []space.Axis{hashes, param("workers", counts...), size},
		},
		{
			title: "The count left to Adaptive",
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
		r.compare("For pure waiting, a worker for each unit", perUnit, "one for each CPU", perCPU, Faster),
		r.compare("A worker for each unit", perUnit, "half as many", half, Faster),
		computing,
		r.compare("Adaptive, which starts from the CPUs,", adaptive, "a worker for each CPU", perCPU, Unknown),
		r.compare("Adaptive", adaptive, "the best fixed count", bestFixed, Unknown),
	}
}

// ComputingKnee is the count of workers at which the gain ends, for units that compute as well as wait.
type ComputingKnee struct{ Workers int }

func (ComputingKnee) isFinding() {}
