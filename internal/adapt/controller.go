// Package adapt finds a good number of workers from measured throughput.
//
// The controller climbs a hill. It measures the throughput at its base count, then runs a trial with another count,
// and makes that the base if it pays. A step is the factor from the base to the count on trial. The first steps are
// large, and one round of items shows their effect. After one that does not pay in full, the steps get smaller. In
// the end the controller tries small steps, up and down in turn and ever less often. When the work changes, it starts
// again with large ones.
//
// Adding one worker at a time would be simpler, but work that waits may need a thousand, and could end before that.
//
// The controller is a value with no clock, goroutine or randomness: the same samples give the same decisions.
package adapt

import "time"

// Load is what the work has cost so far. It has the fields of allcores.Load, which documents them.
type Load struct {
	CPUTime     time.Duration
	MemoryShare float64
}

// A Sample is one look at the work. Its counts and times run from any fixed start.
type Sample struct {
	Load
	At       time.Duration
	Finished int     // Finished counts the items that have succeeded.
	Active   int     // Active counts workers.
	Starting bool    // Starting is true if there is work for more workers, and they are on their way.
	Capacity float64 // Capacity is the CPU time that the work can get in each second, in CPUs.
}

// A Controller chooses the number of workers.
type Controller struct {
	cpus    int
	ceiling int
	workers int // workers is the count in force: base, or the count on trial.

	base     int           // base is the best count so far.
	baseRate float64       // baseRate is the items per second at base, or 0 if that is not known.
	itemTime time.Duration // itemTime is how long an item takes at base, or 0 until one has finished.

	step          float64 // step is the factor for the next trial. It is below 1 for a step down.
	cooldown      int     // cooldown counts the windows to go before the next trial.
	failedTrials  int     // failedTrials counts the small steps in a row that did not pay.
	wasOverloaded bool    // wasOverloaded is true once too many workers have made items fail.

	window   window
	settling bool // settling is true if the window has items that started under another count, and so proves nothing.
}

// New returns a controller that starts with a worker for each CPU.
func New(cpus, ceiling int) Controller {
	start := min(cpus, ceiling)
	return Controller{cpus: cpus, ceiling: ceiling, workers: start, base: start, step: largestStep}
}

// Workers returns the number of workers to use now.
func (c Controller) Workers() int {
	return c.workers
}

// Interval returns the time until the next sample is wanted.
func (c Controller) Interval() time.Duration {
	if c.takesLargeSteps() {
		// The count is still far from the best, so the end of a round of items must be noticed soon.
		return clamp(c.window.age()/16, time.Millisecond, 50*time.Millisecond)
	}
	return clamp(c.itemTime/4, 10*time.Millisecond, 100*time.Millisecond)
}

// WithCeiling changes the most workers that may be used, and starts the search again.
func (c Controller) WithCeiling(ceiling int) Controller {
	c.ceiling = ceiling
	c.base = min(c.base, ceiling)
	c.workers = c.base
	c.restartSearch()
	return c
}

// Overloaded removes one worker at once, because its items keep failing. One or two such workers in a window may be
// chance. After more, the controller stops taking large steps.
func (c Controller) Overloaded(s Sample) Controller {
	const mostByChance = 2
	left := max(1, min(c.workers, s.Active)-1)
	c.window.shed += c.workers - left
	c.workers = left
	c.base = min(c.base, left)
	if c.window.shed <= mostByChance && !c.wasOverloaded {
		return c
	}
	c.base = c.workers
	c.step = smallStep
	c.cooldown = maxCooldown
	c.wasOverloaded = true
	return c.Resume(s)
}

// IsSearching reports whether the count is still far from the best, and changes after few items.
func (c Controller) IsSearching() bool {
	return c.takesLargeSteps() && !c.wasOverloaded
}

// NotOverloaded starts the search again, since items have turned out to fail for reasons of their own.
func (c Controller) NotOverloaded(s Sample) Controller {
	c.wasOverloaded = false
	c.restartSearch()
	return c.Resume(s)
}

// Resume starts measuring, at first or after a time without work.
func (c Controller) Resume(s Sample) Controller {
	c.measureBaseAgain()
	c.window = openWindow(s)
	return c
}

// Next returns the controller after one more sample.
func (c Controller) Next(s Sample) Controller {
	if c.countIsChanging(s) {
		// A window counts only from when it has the workers that it is meant to measure.
		c.window = openWindow(s)
		return c
	}
	c.window = c.window.extend(s, c.workers)

	before := c.workers
	switch {
	case s.MemoryShare > 1:
		c.shrinkForMemory()
		return c.Resume(s)
	case c.baseRate == 0 && c.window.stalled() && !c.wasOverloaded:
		c.growWhileStalled()
		return c
	case c.baseRate == 0 && c.onTrial() && c.window.finished() > 0:
		c.endStall()
	case c.trialIsFailing():
		c.rejectTrial()
	case c.workHasChanged():
		c.restartSearch()
		c.failedTrials = 0
		c.settling = true
		c.window = openWindow(s)
		return c
	case !c.windowIsComplete():
		return c
	case c.settling:
		// This window is thrown away, and the next one counts.
	default:
		c.judgeWindow()
	}

	c.window = openWindow(s)
	// A large step up shows even among older items. Any other change needs a window without them.
	c.settling = c.workers < before || (c.workers > before && !c.takesLargeSteps())
	return c
}

// countIsChanging reports whether the real number of workers has yet to follow the chosen one. Growing takes a while
// if the CPUs are busy, and shrinking takes until the running items end.
func (c *Controller) countIsChanging(s Sample) bool {
	nearlyAllActive := 10*s.Active >= 9*c.workers
	growing := s.Starting && c.baseRate > 0 && c.workers > c.base && !nearlyAllActive
	shrinking := max(s.Active, c.window.last.Active) > c.workers
	return growing || shrinking
}

// shrinkForMemory lowers the base, since the items use more memory than they may.
func (c *Controller) shrinkForMemory() {
	c.base = min(c.base, max(1, c.window.last.Active))
	// The base shrinks by another step only after an item has finished, since only then does memory show the effect.
	if c.window.finished() > 0 {
		c.base = max(1, int(float64(c.base)/smallStep))
	}
	c.step = smallStep
}

// growWhileStalled doubles the workers each time that the wait for the first item doubles. Nothing can be measured
// yet, but items that wait so long leave room for more.
func (c *Controller) growWhileStalled() {
	doubled := min(2*c.workers, c.mostThatFit())
	c.workers = max(c.workers, doubled)
	c.window.nextStall = 2 * c.window.age()
}

// endStall estimates the base's rate from the first items to finish. The count that grew meanwhile is now on trial.
func (c *Controller) endStall() {
	c.itemTime = c.window.age()
	c.baseRate = float64(c.base) / c.itemTime.Seconds()
	c.step = largestStep
}

// workHasChanged reports whether the base count gives less than half of its earlier rate.
func (c *Controller) workHasChanged() bool {
	return !c.onTrial() && !c.settling && c.window.fallsShortOf(c.baseRate/2, c.base)
}

// windowIsComplete reports whether the window is long enough to judge.
func (c *Controller) windowIsComplete() bool {
	finished := c.window.finished()
	age := c.window.age()
	if c.takesLargeSteps() || c.settling {
		// One round of items shows a large step, or clears out the older items.
		return finished >= c.workers && age >= 4*time.Millisecond
	}
	// A small step must stand out from the noise, which takes several rounds, and many items or a long time.
	if finished < 3*c.workers || age < 20*time.Millisecond {
		return false
	}
	return finished >= 400 || age >= 150*time.Millisecond
}

// restartSearch forgets the base's rate, and goes back to the largest steps.
func (c *Controller) restartSearch() {
	c.baseRate = 0
	c.step = largestStep
	c.cooldown = 0
}

// measureBaseAgain drops any trial, and forgets the base's rate.
func (c *Controller) measureBaseAgain() {
	c.workers = c.base
	c.baseRate = 0
}

func clamp[T time.Duration | float64](value, least, most T) T {
	return min(max(value, least), most)
}
