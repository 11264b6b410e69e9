package lab

import "github.com/allcores/allcores/cmd/allcores/internal/tune/space"

func cacheExperiment() experiment {
	return experiment{
		name:      "cache",
		question:  "What do cache misses, false sharing and moving between CPUs cost?",
		published: "There are no figures. Moving to another core is said to cost what was in the L1 and L2 caches.",
		measure:   "time per step",
		sweeps:    cacheSweeps,
		findings:  cacheFindings,
	}
}

func cacheSweeps(*setup) []sweep {
	return []sweep{
		{
			title: "Chasing pointers through so many KiB",
			axes:  []space.Axis{param("kib", space.Counts(16, 128, 1024, 8192, 32768, 131072)...)},
		},
		{
			title: "Two CPUs' counters, on one cache line or apart",
			axes:  []space.Axis{param("mode", "shared", "apart")},
		},
		{
			title: "A chase through 256 KiB, by a worker that stays on its CPU or hops after each lap",
			axes:  []space.Axis{param("mode", "stay", "hop")},
		},
	}
}

func cacheFindings(r reading) []Finding {
	const sizes, counters, moves = 0, 1, 2 // the sweeps
	large, small := r.at(sizes, "131072"), r.at(sizes, "16")
	shared, apart := r.at(counters, "shared"), r.at(counters, "apart")
	hop, stay := r.at(moves, "hop"), r.at(moves, "stay")
	return []Finding{
		answering(r.compare("a step through 128 MiB", large, "a step through 16 KiB", small, Unknown),
			Advice{IfSlower: "Keep the data of a hot loop small."}),
		answering(r.compare("counting on one cache line", shared, "counting on two", apart, Unknown),
			Advice{IfSlower: "Give each worker its own counters, as Fold does."}),
		r.compare("a step after changing CPU", hop, "a step on the same CPU", stay, Slower),
	}
}
