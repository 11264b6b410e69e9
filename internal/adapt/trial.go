package adapt

// A trial is judged by its elasticity, which is how far throughput follows the workers. At 1 it follows in
// proportion, at 0 it stays the same, and at -1 it falls in proportion. So a step by a factor f changes the rate by
// f to the power of the elasticity, and the same thresholds serve for steps of any size.

import "math"

const (
	largestStep = 4.0
	largeStep   = 1.9 // From this size on, a step shows in one round of items.
	smallStep   = 1.2

	worthAdding  = 0.25 // A step up pays if its elasticity is at least this.
	worthKeeping = 0.15 // A step down pays if its elasticity is at most this.
	proportional = 0.6  // From this elasticity on, throughput counts as following in full.

	fullCPU     = 0.9 // Beyond this share of the capacity, more workers cannot help.
	maxCooldown = 8   // There are at most this many windows between two trials.
)

func (c *Controller) onTrial() bool {
	return c.workers != c.base
}

func (c *Controller) takesLargeSteps() bool {
	return c.cooldown == 0 && (c.step >= largeStep || c.step <= 1/largeStep)
}

// factor returns the step that the trial really takes, after rounding and limits.
func (c *Controller) factor() float64 {
	return float64(c.workers) / float64(c.base)
}

// rateThatPays returns the rate that the trial must reach. More workers must gain, and fewer may lose a little.
func (c *Controller) rateThatPays() float64 {
	if c.workers > c.base {
		return c.baseRate * math.Pow(c.factor(), worthAdding)
	}
	return c.baseRate * math.Pow(c.factor(), worthKeeping)
}

// trialIsFailing reports whether a trial is so far behind that it should end before its window does.
func (c *Controller) trialIsFailing() bool {
	if !c.onTrial() {
		return false
	}
	if c.settling && c.workers < c.base {
		// Items that started among more workers may be what is slow.
		return false
	}
	return c.window.fallsShortOf(c.rateThatPays(), c.base)
}

// judgeWindow learns from a complete window, and starts the next trial if that is due.
func (c *Controller) judgeWindow() {
	rate := c.window.rate()
	switch {
	case !c.window.saturated():
		// There was too little work for the workers, so the rate says nothing about their number.
		c.measureBaseAgain()
		return
	case !c.onTrial() || c.baseRate == 0:
		// There is nothing to compare, and the window only measures the base.
		c.cooldown = max(0, c.cooldown-1)
	case c.workers > c.base && c.window.wasBurst(c.workers):
		// The search goes on from here with the same step.
	case rate >= c.rateThatPays():
		elasticity := math.Log(rate/c.baseRate) / math.Log(c.factor())
		c.step = c.stepAfterGain(elasticity)
		c.failedTrials = 0
	default:
		c.rejectTrial()
		return
	}

	c.base = c.workers
	c.baseRate = rate
	c.itemTime = seconds(float64(c.base) / rate)
	if c.cooldown == 0 {
		c.startTrial()
	}
}

// stepAfterGain returns the step to try after a trial that paid.
func (c *Controller) stepAfterGain(elasticity float64) float64 {
	factor := c.factor()
	if factor >= largeStep && elasticity < proportional {
		// The step went past the point where throughput levels off. That lies between this count and the one that
		// would give this rate in proportion, so the next step goes half of the way back.
		return min(math.Pow(factor, (elasticity-1)/2), 1/smallStep)
	}
	if factor < 1 && elasticity > -proportional {
		// Fewer workers were no worse, but not much better either, so the way down goes on with care.
		return 1 / smallStep
	}
	// The direction is right, so the step grows.
	return clamp(c.step*c.step, 1/largestStep, largestStep)
}

// rejectTrial goes back to the base, and chooses the step to try next.
func (c *Controller) rejectTrial() {
	factor := c.factor()
	c.workers = c.base

	// Sizes are logarithms, so that steps up and down compare. The ceiling may have made the real step shorter than
	// the planned one, and rounding may have made it longer.
	size := min(math.Abs(math.Log(factor)), math.Abs(math.Log(c.step)))
	if size/2 > math.Log(smallStep) {
		// The best count may lie within the step, so half of it is tried.
		c.step = math.Exp(math.Copysign(size/2, factor-1))
		return
	}

	// Even a small step did not pay. The next goes the other way, and the wait for it doubles with each pair of
	// failures.
	c.step = smallStepToward(1 / factor)
	c.failedTrials++
	doublings := min(c.failedTrials/2, 8) // The bound only keeps the shift from overflowing.
	c.cooldown = min(1<<doublings-1, maxCooldown)
}

// startTrial takes the step, or turns round if there is nothing to gain in its direction.
func (c *Controller) startTrial() {
	most := c.mostThatFit()
	fewest := 1
	if c.window.cpuShare() >= fullCPU {
		// Work that fills the CPUs needs a worker on each.
		fewest = min(c.cpus, c.base)
	}

	// Either way, the count changes by at least one.
	target := float64(c.base) * c.step
	switch {
	case c.step > 1 && c.base < most:
		c.workers = min(int(math.Ceil(target)), most)
	case c.step < 1 && c.base > fewest:
		fewer := min(int(math.Round(target)), c.base-1)
		c.workers = max(fewer, fewest)
	default:
		c.step = smallStepToward(1 / c.step)
		c.cooldown = maxCooldown / 2
	}
}

// mostThatFit returns the most workers that the ceiling, the CPUs and the memory leave room for.
func (c *Controller) mostThatFit() int {
	cpuShare := c.window.cpuShare()
	if cpuShare >= fullCPU {
		return c.workers
	}
	most := float64(c.ceiling)
	if cpuShare > 0 {
		// This is half as many again as would fill the CPUs, since waits come in bunches.
		most = min(most, math.Ceil(1.5*float64(c.workers)/cpuShare))
	}
	memoryShare := c.window.last.MemoryShare
	if memoryShare > 0 {
		most = min(most, float64(c.workers)/memoryShare)
	}
	return int(most)
}

// smallStepToward returns the small step in the direction of another.
func smallStepToward(step float64) float64 {
	if step > 1 {
		return smallStep
	}
	return 1 / smallStep
}
