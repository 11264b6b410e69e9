package lab

import (
	"strconv"

	"github.com/allcores/allcores/cmd/allcores/internal/machine"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/space"
)

func primesExperiment() experiment {
	return experiment{
		name:     "primes",
		question: "Do more workers, thread locking, pinning or nice help CPU-bound work?",
		published: "On 16 CPUs: serial 29.4 s, 50 workers 4.12 s, and best 2.97 s with 50,000, " +
			"because many small ranges balance the load. Pinned to one CPU 29.5 s, and to eight 5.3 s. " +
			"Locking and nice change nothing, and all controls together take 4.7 to 5.0 s.",
		measure:  "time",
		sweeps:   primesSweeps,
		findings: primesFindings,
	}
}

func primesSweeps(s *setup) []sweep {
	counts := s.countsUpToCPUs(2*s.Workers(), 50, 1000, 50_000, 100_000)
	return []sweep{
		{
			title: "Serial",
			axes:  []space.Axis{param("split", "none")},
		},
		{
			title: "Workers: one equal range each (static), or allcores' scheduler",
			axes:  []space.Axis{param("split", "static", "allcores"), param("workers", counts...)},
		},
		threadControlSweep(s),
	}
}

func threadControlSweep(s *setup) sweep {
	var controls []string
	flags := map[string][]string{}
	add := func(control string, words ...string) {
		controls = append(controls, control)
		flags[control] = words
	}
	pinToAll := "--pin=" + s.Allowed.String()
	nice := "--nice=" + strconv.Itoa(min(19, machine.Nice()+5))

	add("none")
	add("lock threads", "--lock-threads")
	add("pin to one CPU", "--pin="+s.Allowed[:1].String())
	half := s.Allowed[:len(s.Allowed)/2]
	if len(half) > 1 {
		add("pin to half", "--pin="+half.String())
	}
	add("pin to all", pinToAll)
	add("pin in place", "--pin-in-place")
	add("nice", nice)
	add("all together", "--lock-threads", pinToAll, nice)

	return sweep{
		title: "Thread controls, on 50 workers with equal ranges",
		axes:  []space.Axis{param("controls", controls...), param("split", "static"), param("workers", "50")},
		flags: flags,
	}
}

func primesFindings(r reading) []Finding {
	const serial, splits, controls = 0, 1, 2 // the sweeps
	scheduled := r.at(splits, "allcores", r.cpus())
	rangePerCPU := r.at(splits, "static", r.cpus())
	ranges50 := r.at(splits, "static", "50")
	ranges1000 := r.at(splits, "static", "1000")
	ranges50000 := r.at(splits, "static", "50000")
	plain := r.at(controls, "none")

	var best Finding
	if r.Best != nil {
		best = Fastest{Seconds: r.Best.Median, Command: r.Best.Command}
	}
	return []Finding{
		best,
		r.compare("allcores' scheduler, with a worker for each CPU,", scheduled, "serial", r.at(serial), Faster),
		r.compare("A split into 1,000 ranges", ranges1000, "one range for each CPU", rangePerCPU, Faster),
		r.compare("A split into 50,000 ranges", ranges50000, "50 ranges", ranges50, Faster),
		r.compare("Locking threads", r.at(controls, "lock threads"), "no control", plain, Level),
		r.compare("Nice", r.at(controls, "nice"), "no control", plain, Level),
		r.compare("Pinning to one CPU", r.at(controls, "pin to one CPU"), "no control", plain, Slower),
		r.compare("Pinning to all CPUs", r.at(controls, "pin to all"), "no control", plain, Unknown),
		r.compare("Pinning in place", r.at(controls, "pin in place"), "no control", plain, Unknown),
		r.compare("Using all controls", r.at(controls, "all together"), "none", plain, Slower),
	}
}

// Fastest is the best setting of a whole experiment.
type Fastest struct {
	Seconds float64
	Command string
}

func (Fastest) isFinding() {}
