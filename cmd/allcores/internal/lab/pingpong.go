package lab

import "github.com/allcores/allcores/cmd/allcores/internal/tune"

func init() {
	experiments = append(experiments, experiment{
		order: 8, name: "pingpong", measure: "time per round trip",
		question:  "What does a goroutine switch cost beside a thread switch?",
		published: "For a round trip: Go channels 0.57 µs, pipes 20 µs, and a condition variable 29 µs.",
		sweeps: func(*setup) []sweep {
			return []sweep{{title: "Go channels, the same on locked threads, and C threads; on one CPU or two", axes: []tune.Axis{
				param("via", "channel", "locked", "condvar", "pipe"), param("cpu", "same", "different"),
			}}}
		},
		findings: func(r reading) []string {
			cpu := "different"
			if r.at(0, "channel", cpu) == nil {
				cpu = "same"
			}
			return []string{
				r.versus("A channel between goroutines", r.at(0, "channel", cpu), "pipes between threads", r.at(0, "pipe", cpu), faster),
				r.versus("A condition variable", r.at(0, "condvar", cpu), "pipes", r.at(0, "pipe", cpu), slower),
				r.versus("A channel between locked threads", r.at(0, "locked", cpu), "one between free goroutines", r.at(0, "channel", cpu), unsaid),
				r.versus("A pipe on one CPU", r.at(0, "pipe", "same"), "one between two", r.at(0, "pipe", "different"), unsaid),
			}
		},
	})
}
