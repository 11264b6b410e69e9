package main

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"
	"time"
)

// commandRaces time the command beside the tools that people use for the same jobs.
func commandRaces() []race {
	return []race{
		{name: "run/4,000 x true", unit: "run", units: 1, rounds: 7, contenders: manyShortJobs},
		{name: "run/a job that prints 1 GB", unit: "run", units: 1, rounds: 3, contenders: oneLoudJob},
		{name: "run/5M inputs from stdin, many to a job", unit: "run", units: 1, rounds: 5, contenders: manyInputs},
		{name: "run/--from a tar of 3,000 small files", unit: "run", units: 1, rounds: 15, contenders: smallFiles},
		{name: "run/--pipe wc -l, 1 GB from a pipe", unit: "run", units: 1, rounds: 5, contenders: blocksFromPipe},
		{name: "run/--pipe wc -l, 1 GB from a file", unit: "run", units: 1, rounds: 11, contenders: blocksFromFile},
		{name: "start-up/cpus -n", unit: "start", units: starts, rounds: 7, contenders: startUp},
		{name: "exec/a channel sieve under a quota of 1 CPU", unit: "run", units: 1, rounds: 9, contenders: underQuota},
		{name: "tune/16 settings of a 0.1 s command", unit: "run", units: 1, rounds: 1, contenders: tuners},
		{name: "compare/three commands of 0.1 to 0.2 s", unit: "run", units: 1, rounds: 5, contenders: comparers},
	}
}

func manyShortJobs() []contender {
	write("spawn.c", spawnSource)
	write("true.mk", "all: $(shell cat list)\n$(shell cat list):\n\t@true $@\n")
	sh("cc -O2 -o spawn spawn.c; seq 4000 >list")
	return []contender{
		scripted("allcores run", "allcores run true <list", 0),
		scripted("posix_spawn loop in C", "./spawn 4000 $J $(which true) 1", 1/1.12),
		scripted("make -j", "make -r -j$J -f true.mk", 1),
		scripted("xargs -P", "xargs -n1 -P$J true <list", 1.5),
		scripted("GNU parallel", "parallel --will-cite -j$J true <list", 8),
	}
}

func oneLoudJob() []contender {
	const job = "head /dev/zero -c ::: 1000000000 >/dev/null"
	return []contender{
		watched("allcores run", "", "allcores run "+job),
		scripted("GNU parallel", "parallel --will-cite "+job, 0),
	}
}

func manyInputs() []contender {
	return []contender{
		watched("allcores run -X", "seq 5000000 |", "allcores run -X true"),
		scripted("xargs -P", "seq 5000000 | xargs -P$J true", 3),
	}
}

func smallFiles() []contender {
	placeCorpus("", 3000, 4000)
	const byHand = "mkdir unpacked; tar -C unpacked -xf corpus.tar; ls unpacked | xargs true; rm -r unpacked"
	return []contender{
		watched("allcores run --from", "", "allcores run -X --from corpus.tar true"),
		scripted("tar and xargs", byHand, 1),
	}
}

// writeLines makes 1 GB in lines of 60 bytes.
var writeLines = sync.OnceFunc(func() { sh("yes $(printf %059d 0) | head -c 1000000000 >lines; sync lines") })

func blocksFromPipe() []contender {
	writeLines()
	return []contender{
		watched("allcores run", "cat lines |", "allcores run --pipe --block 10M wc -l"),
		scripted("GNU parallel", "cat lines | parallel --will-cite -j$J --pipe --block 10M wc -l", 8),
	}
}

func blocksFromFile() []contender {
	writeLines()
	return []contender{
		watched("allcores run", "", "allcores run --pipe --block 100M wc -l :::: lines"),
		scripted("GNU parallel", "parallel --will-cite -j$J --pipepart -a lines --block 100M wc -l", 1.5),
		scripted("GNU parallel, a block a job", "parallel --will-cite -j$J --pipepart -a lines --block -1 wc -l", 1.5),
	}
}

const starts = 200

func startUp() []contender {
	setUpWorkDir() // The build must not be timed.
	return []contender{
		{name: "allcores cpus -n", run: repeat(starts, func() { execute("allcores", "cpus", "-n") })},
		{name: "true", run: repeat(starts, func() { execute("true") }), target: 0.2},
	}
}

func underQuota() []contender {
	const sieve = " allcores work quota --repeat 10"
	setUpWorkDir() // The build must not be timed.
	return []contender{
		scripted("allcores exec", "allcores exec --cpus 1"+sieve, 0),
		scripted("Go's default", "allcores exec --cpus 1 --keep-env"+sieve, 2),
	}
}

// tuners compare settings that count primes up to limits 1% apart. Time grows with the square of the limit, so the
// first two settings are within 3% of the best, and the others are not.
func tuners() []contender {
	const trials = 20
	const command = "allcores work primes --split none --to {to}"
	limits := primeLimits()
	values := strings.Join(limits, ",")

	right := 0
	tune := func() {
		output := sh("allcores tune --json - -p to=" + values + " " + command)
		var results struct {
			Best struct{ Params struct{ To string } }
		}
		check(json.Unmarshal([]byte(output), &results))
		best := results.Best.Params.To
		if best == limits[0] || best == limits[1] {
			right++
		}
	}
	return []contender{
		{
			name:  "allcores tune",
			run:   repeat(trials, tune),
			share: 1.0 / trials,
			note:  func() string { return fmt.Sprintf("within 3%% of the best in %d of %d runs", right, trials) },
		},
		scripted("hyperfine", "hyperfine -N -L to "+values+" '"+command+"'", 6),
	}
}

func comparers() []contender {
	least := float64(must(strconv.Atoi(primeLimits()[0])))
	var lines string
	for _, factor := range []float64{1, 1.5, 2} {
		lines += fmt.Sprintf(" 'allcores work primes --split none --to %.0f'", least*math.Sqrt(factor))
	}
	return []contender{
		scripted("allcores compare", "allcores compare"+lines+" | grep 'is fastest'", 0),
		scripted("hyperfine", "hyperfine -N"+lines, 3),
	}
}

// primeLimits returns 16 limits that are 1% apart, of which the first takes 0.1 s on this machine.
func primeLimits() []string {
	setUpWorkDir() // The build must not be timed.
	start := time.Now()
	sh("allcores work primes --split none --to 30000")
	least := 30000 * math.Sqrt(0.1/time.Since(start).Seconds())
	var limits []string
	for i := range 16 {
		limits = append(limits, fmt.Sprint(int(least*(1+0.01*float64(i)))))
	}
	return limits
}
