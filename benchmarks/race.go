package main

// A machine's speed drifts, so times from different moments do not compare. A race therefore runs its contenders in
// rounds, in shuffled order, takes their ratios within each round, and reports the median.

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"runtime"
	"slices"
	"time"
)

// A race gives the same work to several contenders.
type race struct {
	name   string
	unit   string // unit is what the time is given for, such as "item".
	units  int    // units is how many of them one run does.
	rounds int
	// contenders returns allcores and then its peers. It may build large inputs, so only a chosen race calls it.
	contenders func() []contender
}

// A contender is one way to do the work of a race.
type contender struct {
	name string
	run  func()
	// selfTimed, if set, takes the place of run. It returns the time that counts.
	selfTimed func() time.Duration
	// share, if set, is the part of the measured time that counts: 1/CPUs turns a serial run into the ideal.
	share float64
	// target is how many times faster than this contender allcores aims to be.
	target float64
	// note, if set, adds a remark after the runs.
	note func() string
}

// run times the contenders whose names match, and prints a line for each.
func (r race) run(only *regexp.Regexp, limit time.Duration) {
	contenders := slices.DeleteFunc(r.contenders(), func(c contender) bool { return !only.MatchString(c.name) })
	seconds := make([][]float64, len(contenders))
	start := time.Now()
	for round := range r.rounds {
		if round > 0 && time.Since(start) > limit {
			r.rounds = round
			break
		}
		order := rand.Perm(len(contenders))
		if round == 0 {
			// The first round is in order, so that the steps of one job can be contenders.
			slices.Sort(order)
		}
		for _, i := range order {
			seconds[i] = append(seconds[i], contenders[i].time())
		}
	}

	fmt.Printf("\n%s (rounds: %d)\n", r.name, r.rounds)
	for i, c := range contenders {
		fmt.Println(r.describe(c, seconds[i], seconds[0]))
	}
}

// time runs the contender once, and returns the seconds that count.
func (c contender) time() float64 {
	runtime.GC() // Nobody should pay for another's garbage.
	if c.selfTimed != nil {
		return c.selfTimed().Seconds()
	}
	start := time.Now()
	c.run()
	took := time.Since(start).Seconds()
	if c.share > 0 {
		return took * c.share
	}
	return took
}

// describe returns a contender's line, given its time and the first contender's time in each round.
func (r race) describe(c contender, seconds, firstSeconds []float64) string {
	ratios := make([]float64, r.rounds)
	for round := range ratios {
		ratios[round] = seconds[round] / firstSeconds[round]
	}
	ratio := median(ratios)
	perUnit := formatSeconds(median(seconds) / float64(r.units))
	line := fmt.Sprintf("  %-28s %10s/%-5s %7.2fx", c.name, perUnit, r.unit, ratio)
	if c.target > 0 {
		verdict := "met"
		if ratio < c.target {
			verdict = "MISSED"
		}
		line += fmt.Sprintf("  target %.2fx %s", c.target, verdict)
	}
	if c.note != nil {
		line += "  " + c.note()
	}
	return line
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

// formatSeconds writes a time with three digits, in the unit that suits it.
func formatSeconds(seconds float64) string {
	value := seconds
	for _, unit := range []string{"s", "ms", "µs"} {
		if value >= 1 {
			return fmt.Sprintf("%.3g %s", value, unit)
		}
		value *= 1000
	}
	return fmt.Sprintf("%.3g ns", value)
}

// repeat returns a function that calls f the given number of times.
func repeat(times int, f func()) func() {
	return func() {
		for range times {
			f()
		}
	}
}
