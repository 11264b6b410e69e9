package lab

import "github.com/allcores/allcores/cmd/allcores/internal/tune/space"

func dispatchExperiment() experiment {
	return experiment{
		name:     "dispatch",
		question: "What does handing out a task cost?",
		published: "On 8 CPUs, for 100 million tasks: Go 38 s with GOMAXPROCS=1, and C++ 327 s. " +
			"With GOMAXPROCS=8, Go was as slow as C++.",
		measure:  "time per task",
		sweeps:   dispatchSweeps,
		findings: dispatchFindings,
	}
}

// dispatchSweeps returns a sweep for one thread and a sweep for all CPUs, which on one CPU are the same sweep.
func dispatchSweeps(s *setup) []sweep {
	tasks := space.Counts(1e4, 1e5, 5e5)
	if s.full {
		tasks = space.Counts(1e4, 1e5, 1e6, 1e7, 1e8)
	}
	var sweeps []sweep
	for _, threads := range space.Counts(1, s.Workers()) {
		sweeps = append(sweeps, sweep{
			title: "GOMAXPROCS, workers and C++ threads: " + threads,
			axes: []space.Axis{
				space.NewSeparateParam("tasks", tasks...),
				param("via", "channel", "goroutines", "pool", "cpp"),
				space.NewAxis(space.GoMaxProcs, "gomaxprocs", threads),
			},
		})
	}
	return sweeps
}

func dispatchFindings(r reading) []Finding {
	const oneThread = 0
	allCPUs := len(r.Sweeps) - 1
	counts := r.Sweeps[oneThread].Axes[0].Values
	mostTasks := counts[len(counts)-1]

	serialChannel := r.at(oneThread, mostTasks, "channel")
	channel := r.at(allCPUs, mostTasks, "channel")
	goroutines := r.at(allCPUs, mostTasks, "goroutines")
	pool := r.at(allCPUs, mostTasks, "pool")
	cpp := r.at(allCPUs, mostTasks, "cpp")
	return []Finding{
		r.compare("a channel at GOMAXPROCS=1", serialChannel, "the C++ pool", cpp, Faster),
		r.compare("a channel on all CPUs", channel, "the C++ pool", cpp, Equal),
		r.compare("a channel on all CPUs", channel, "one at GOMAXPROCS=1", serialChannel, Slower),
		answering(r.compare("a goroutine for each task", goroutines, "a channel to workers", channel, Unknown), Advice{
			IfSlower: "For tiny tasks, use a pool.",
			IfFaster: "A pool saves no time here.",
			IfEqual:  "A pool saves no time here.",
		}),
		answering(r.compare("allcores' Pool", pool, "a channel to workers", channel, Unknown), Advice{}),
	}
}
