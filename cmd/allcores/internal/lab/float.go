package lab

import "github.com/allcores/allcores/cmd/allcores/internal/tune/space"

func floatExperiment() experiment {
	return experiment{
		name:      "float",
		question:  "Is Go as fast as C at arithmetic?",
		published: "For 100 million terms: Go 161 to 190 ms, and C 130 to 141 ms.",
		measure:   "time",
		sweeps:    floatSweeps,
		findings:  floatFindings,
	}
}

func floatSweeps(s *setup) []sweep {
	return []sweep{
		{
			title: "One thread",
			axes:  []space.Axis{param("via", "go", "c")},
		},
		{
			title: "Go through Reduce",
			axes:  []space.Axis{param("workers", s.countsUpToCPUs(2*s.Workers())...), param("via", "reduce")},
		},
	}
}

func floatFindings(r reading) []Finding {
	const oneThread, parallel = 0, 1 // the sweeps
	inGo, inC := r.at(oneThread, "go"), r.at(oneThread, "c")
	reduce := r.at(parallel, r.cpus())
	return []Finding{
		answering(r.compare("Go", inGo, "C at -O2", inC, Slower), Advice{}),
		r.compare("Reduce on all CPUs", reduce, "the plain Go loop", inGo, Unknown),
		answering(r.compare("Reduce on all CPUs", reduce, "C on one CPU", inC, Unknown),
			Advice{IfFaster: "Use all CPUs before you rewrite a loop in C."}),
	}
}
