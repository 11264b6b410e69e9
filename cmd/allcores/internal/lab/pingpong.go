package lab

import "github.com/allcores/allcores/cmd/allcores/internal/tune/space"

func pingPongExperiment() experiment {
	return experiment{
		name:      "pingpong",
		question:  "What does a goroutine switch cost beside a thread switch?",
		published: "For a round trip: Go channels 0.57 µs, pipes 20 µs, and a condition variable 29 µs.",
		measure:   "time per round trip",
		sweeps:    pingPongSweeps,
		findings:  pingPongFindings,
	}
}

func pingPongSweeps(*setup) []sweep {
	return []sweep{{
		title: "Go channels, the same on locked threads, and C threads; on one CPU or two",
		axes: []space.Axis{
			param("via", "channel", "locked", "condvar", "pipe"),
			param("cpu", "same", "different"),
		},
	}}
}

func pingPongFindings(r reading) []Finding {
	// The mechanisms are compared on two CPUs, if there are two.
	cpu := "different"
	if r.at(0, "channel", cpu) == nil {
		cpu = "same"
	}
	channel := r.at(0, "channel", cpu)
	locked := r.at(0, "locked", cpu)
	condvar := r.at(0, "condvar", cpu)
	pipe := r.at(0, "pipe", cpu)
	pipeOnOne := r.at(0, "pipe", "same")
	pipeOnTwo := r.at(0, "pipe", "different")
	return []Finding{
		answering(r.compare("a channel between goroutines", channel, "a pipe between threads", pipe, Faster), Advice{}),
		r.compare("a condition variable", condvar, "a pipe", pipe, Slower),
		answering(r.compare("a channel between locked threads", locked, "a plain channel", channel, Unknown),
			Advice{IfSlower: "Do not lock or pin goroutines that often wait for each other."}),
		r.compare("a pipe on one CPU", pipeOnOne, "a pipe between two", pipeOnTwo, Unknown),
	}
}
