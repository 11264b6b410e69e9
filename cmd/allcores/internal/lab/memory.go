package lab

import "github.com/allcores/allcores/cmd/allcores/internal/tune/space"

func memoryExperiment() experiment {
	return experiment{
		name:      "memory",
		question:  "When do more workers stop helping memory-bound work?",
		published: "There are no figures. Such work is said to stop scaling before the CPUs run out.",
		measure:   "time per pass",
		sweeps:    memorySweeps,
		findings:  memoryFindings,
	}
}

func memorySweeps(s *setup) []sweep {
	counts := s.countsUpToCPUs(2*s.Workers(), 4*s.Workers())
	return []sweep{{axes: []space.Axis{param("workers", counts...)}}}
}

func memoryFindings(r reading) []Finding {
	comparison := r.compare("reading on all CPUs", r.at(0, r.cpus()), "reading on one", r.at(0, "1"), Unknown)
	scaling := answering(comparison, Advice{IfEqual: "More workers will not help such work: make its data smaller."})
	knee := r.knee(r.line(0))
	if knee == nil {
		return []Finding{scaling}
	}
	workers := workersOf(knee)
	spare := max(0, r.Machine.Workers-workers)
	return []Finding{BandwidthKnee{Workers: workers, GBPerSecond: knee.Metric("GB/s"), SpareCPUs: spare}, scaling}
}

// BandwidthKnee is the count of workers at which reading memory gets no faster.
type BandwidthKnee struct {
	Workers     int
	GBPerSecond float64
	SpareCPUs   int // If there are none, the CPUs are the limit, and not the memory.
}

func (BandwidthKnee) isFinding() {}
