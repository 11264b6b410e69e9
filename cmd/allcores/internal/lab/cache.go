package lab

import "github.com/allcores/allcores/cmd/allcores/internal/tune"

func init() {
	experiments = append(experiments, experiment{
		order: 10, name: "cache", measure: "time per step",
		question:  "What do cache misses, false sharing and moving between CPUs cost?",
		published: "No figure: moving to another core is said to cost what was in the L1 and L2 caches.",
		sweeps: func(*setup) []sweep {
			return []sweep{
				{title: "Chasing pointers through so many KiB", axes: []tune.Axis{param("kib", tune.Counts(16, 128, 1024, 8192, 32768, 131072)...)}},
				{title: "Two CPUs' counters, on one cache line or apart", axes: []tune.Axis{param("mode", "shared", "apart")}},
				{title: "A chase through 256 KiB, by a worker that stays on its CPU or hops after each lap", axes: []tune.Axis{param("mode", "stay", "hop")}},
			}
		},
		findings: func(r reading) []string {
			return []string{
				r.versus("A step through 128 MiB", r.at(0, "131072"), "one through 16 KiB", r.at(0, "16"), unsaid),
				r.versus("Adding to counters on one cache line", r.at(1, "shared"), "counters apart", r.at(1, "apart"), unsaid),
				r.versus("A step after moving to another CPU", r.at(2, "hop"), "one after staying", r.at(2, "stay"), slower),
			}
		},
	})
}
