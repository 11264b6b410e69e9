package sched

// Package adapt decides how many workers to use, and knows nothing of goroutines or clocks. This file connects it to a
// group: a timer takes a sample, gives it to the controller, and resizes the limit to the answer. The timer runs only
// while a worker is active, so that an idle pool uses no CPU.

import (
	"sync"
	"time"

	"github.com/allcores/allcores/internal/adapt"
	"github.com/allcores/allcores/internal/cpu"
)

// Adaptive resizes the limit of one group. The group calls prepare, launch and end, at those points of its own life.
type Adaptive struct {
	measureLoad func() adapt.Load

	mu         sync.Mutex
	group      *group
	controller adapt.Controller
	capacity   float64 // capacity is the CPU time that the work can get, in CPUs.
	timer      *time.Timer
	paused     bool // paused is true while the timer is off because no worker was active.
	ended      bool
	failures   failureCounts
}

// prepare returns the number of workers to start with. If measureLoad is nil, the load is that of this process.
func (a *Adaptive) prepare(ceiling int, measureLoad func() adapt.Load, now time.Duration) (workers int) {
	cpus := defaultWorkers(now)
	a.controller = adapt.New(cpus, ceiling)
	a.capacity = min(float64(cpus), budget(now).capacity)
	a.measureLoad = measureLoad
	if measureLoad == nil {
		a.measureLoad = processLoad
	}
	return a.controller.Workers()
}

func processLoad() adapt.Load {
	return adapt.Load{CPUTime: cpu.ProcessTime()}
}

func (a *Adaptive) launch(g *group) {
	a.group = g
	a.paused = true
	if g.active.Load() > 0 {
		// A loop's caller is active from the start, and does not announce itself as other workers do.
		a.resume()
	}
}

// resume starts the timer if it is off. Each worker calls it when it becomes active.
func (a *Adaptive) resume() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.paused || a.ended {
		return
	}
	a.paused = false
	a.controller = a.controller.Resume(a.sample())
	a.timer = time.AfterFunc(a.controller.Interval(), a.tick)
}

// tick runs when the timer fires.
func (a *Adaptive) tick() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.ended || a.group.active.Load() == 0 {
		a.paused = true
		return
	}
	a.controller = a.controller.Next(a.sample())
	a.resizeLimit()
	a.timer.Reset(a.controller.Interval())
}

// sample describes the group at this moment. The caller holds a.mu.
func (a *Adaptive) sample() adapt.Sample {
	g := a.group
	finished, _ := g.progress()
	return adapt.Sample{
		At:       clock(),
		Finished: a.failures.throughput(finished),
		Capacity: a.capacity,
		Load:     a.measureLoad(),
		// Counting the slots in use includes the workers of nested calls.
		Active:   int(g.ownLimit.size.Load() - g.ownLimit.free.Load()),
		Starting: g.pending.Load() && g.hasWork(),
	}
}

// setCeiling changes the most workers that the controller may choose.
func (a *Adaptive) setCeiling(ceiling int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.controller = a.controller.WithCeiling(ceiling)
	a.resizeLimit()
}

// resizeLimit makes the limit what the controller has chosen. The caller holds a.mu.
func (a *Adaptive) resizeLimit() {
	workers := a.controller.Workers()
	if workers != int(a.group.limit.size.Load()) {
		a.group.limit.resize(workers)
	}
}

// end stops the timer for good. No sample is taken after it returns.
func (a *Adaptive) end() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.ended = true
	if a.timer != nil {
		a.timer.Stop()
	}
}
