package lab

import (
	"strconv"

	"github.com/allcores/allcores/cmd/allcores/internal/machine"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/space"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/stats"
)

func primesExperiment() experiment {
	return experiment{
		name:     "primes",
		question: "Do more workers, thread locking, pinning or nice help CPU-bound work?",
		published: "On 16 CPUs, a serial loop took 29.4 s, 50 ranges 4.12 s, and 50,000 ranges 2.97 s. " +
			"Pinned to one CPU it took 29.5 s, and to eight 5.3 s. " +
			"Locking and nice changed nothing, and all controls together took 4.7 to 5.0 s.",
		measure:  "time",
		sweeps:   primesSweeps,
		findings: primesFindings,
	}
}

func primesSweeps(s *setup) []sweep {
	counts := s.countsUpToCPUs(2*s.Workers(), 50, 1000, 50_000, 100_000)
	return []sweep{
		{
			title: "A serial loop",
			axes:  []space.Axis{param("split", "none")},
		},
		{
			title: "Workers that get one equal range each (static), or share the work through allcores",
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

	return []Finding{
		answering(r.compare("allcores' loop on all CPUs", scheduled, "a serial loop", r.at(serial), Faster), Advice{
			IfFaster: "Give CPU-bound work one worker for each CPU, as allcores does by default.",
			IfEqual:  "Check with allcores cpus that this process has the CPUs that you expect.",
		}),
		r.compare("1,000 equal ranges", ranges1000, "one range for each CPU", rangePerCPU, Faster),
		r.compare("50,000 equal ranges", ranges50000, "50 ranges", ranges50, Faster),
		r.compare("locked threads", r.at(controls, "lock threads"), "free threads", plain, Equal),
		r.compare("a higher nice value", r.at(controls, "nice"), "free threads", plain, Equal),
		r.compare("pinning to one CPU", r.at(controls, "pin to one CPU"), "free threads", plain, Slower),
		r.compare("pinning to all CPUs", r.at(controls, "pin to all"), "free threads", plain, Unknown),
		r.compare("pinning in place", r.at(controls, "pin in place"), "free threads", plain, Unknown),
		r.compare("locking, pinning and nice", r.at(controls, "all together"), "free threads", plain, Slower),
		helpfulControls(r, r.line(controls), plain),
	}
}

// HelpfulControls names the thread controls that are proven faster than using no control. The list may be empty.
type HelpfulControls struct{ Names []string }

func (HelpfulControls) isFinding() {}

func helpfulControls(r reading, all []*tune.Setting, plain *tune.Setting) Finding {
	if plain == nil || len(all) < 2 || len(plain.Samples) < stats.MinRounds {
		return nil
	}
	var helpful HelpfulControls
	isAnyProven := false
	for _, s := range all {
		if s == plain {
			continue
		}
		order := r.order(s, plain)
		isAnyProven = isAnyProven || order != Unknown
		if order == Faster {
			helpful.Names = append(helpful.Names, s.Params["controls"])
		}
	}
	if !isAnyProven {
		return nil // The noise hides even the cost of pinning to one CPU, so it would hide any gain too.
	}
	return helpful
}
