package sched

// Each new worker is pinned to the CPU with the fewest active workers. Within one call, that deals the CPUs in turn.
// Nested calls share the counts, and so get the CPUs that the outer call has left vacant.

import (
	"slices"
	"sync"

	"github.com/allcores/allcores/internal/cpu"
)

// Pins is the CPUs that a call and those nested in it pin their workers to.
type Pins struct {
	CPUs    cpu.Set
	mu      sync.Mutex
	workers []int // workers counts the active workers on each of CPUs.
}

// A pin is the CPU of one worker. The zero pin is none.
type pin struct {
	pins  *Pins
	index int // index is the CPU's position in pins.CPUs.
}

// take chooses the CPU for a new worker. If p is nil, it returns the zero pin.
func (p *Pins) take() pin {
	if p == nil {
		return pin{}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.workers == nil {
		p.workers = make([]int, len(p.CPUs))
	}
	index := slices.Index(p.workers, slices.Min(p.workers))
	p.workers[index]++
	return pin{pins: p, index: index}
}

// addWorkers changes the count of active workers on the pin's CPU, when its worker goes idle or comes back.
func (p pin) addWorkers(change int) {
	if p.pins == nil {
		return
	}
	p.pins.mu.Lock()
	defer p.pins.mu.Unlock()
	p.pins.workers[p.index] += change
}
