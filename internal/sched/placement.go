package sched

// Affinity and nice belong to a thread, and Go moves goroutines between threads. So a placed worker locks itself to a
// thread of its own and changes that. The change is never undone, since without privilege nice cannot be. The worker
// ends with the thread still locked, and Go then ends the thread too.

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/allcores/allcores/internal/cpu"
)

// A Placement gives each worker a thread of its own, and says where and how that thread runs. The zero Placement only
// locks the workers to their threads.
type Placement struct {
	Pins    *Pins // Pins has the CPUs to bind the workers to, or is nil.
	InPlace bool  // InPlace binds each worker to the CPU that it starts on.
	Nice    *int  // Nice is nil to leave the nice value as it is.
}

// preparePlacement adds what the call inherits to its placement, and refuses what cannot work. size is the limit.
func (g *group) preparePlacement(size, items int) error {
	own := g.config.Placement
	if own != nil {
		err := own.check()
		if err != nil {
			return fmt.Errorf("allcores: %w", err)
		}
	}
	inherited := g.outerPlacement()
	if own == nil && inherited == nil {
		return nil
	}
	if own == nil {
		g.config.Placement = inherited
	} else if inherited != nil {
		own.inherit(inherited)
	}

	g.stateful = true
	if g.sharesLimit() && inherited != nil {
		// The outer call has reserved a thread for each slot of this limit.
		return nil
	}
	return g.reserveThreads(size, items)
}

// outerPlacement returns the placement of the call that this one is nested in, or nil.
func (g *group) outerPlacement() *Placement {
	if g.outer == nil {
		return nil
	}
	return g.outer.group.config.Placement
}

// check refuses values that the kernel would silently change.
func (p *Placement) check() error {
	if p.Nice != nil {
		err := cpu.CheckNice(*p.Nice)
		if err != nil {
			return err
		}
	}
	if p.Pins == nil {
		return nil
	}
	if len(p.Pins.CPUs) == 0 {
		return errors.New("PinTo needs at least one CPU")
	}
	return p.Pins.CPUs.CheckAllowed()
}

// inherit takes from the outer call's placement what p leaves open.
func (p *Placement) inherit(outer *Placement) {
	if p.Pins == nil && !p.InPlace {
		p.Pins = outer.Pins
		p.InPlace = outer.InPlace
	}
	if p.Nice == nil {
		p.Nice = outer.Nice
	}
}

// callerMayWork reports whether the calling goroutine already runs as the placement demands.
func (g *group) callerMayWork() bool {
	if g.config.Placement == nil {
		return true
	}
	if g.config.Placement != g.outerPlacement() {
		return false
	}
	// The callback may have passed its context to another goroutine, which runs on an ordinary thread.
	return g.outer.thread != 0 && g.outer.thread == cpu.ThreadID()
}

// startOnOwnThread starts the group's pending worker on a thread of its own.
func (p *Placement) startOnOwnThread(g *group) {
	cpu.GoOnOwnThread(func() {
		w := g.join()
		if w == nil {
			// The work has ended. The thread is unchanged, and Go may use it again.
			runtime.UnlockOSThread()
			return
		}
		if !p.changesThread() {
			defer runtime.UnlockOSThread()
		}
		w.thread = cpu.ThreadID()
		w.pin = p.Pins.take()
		err := p.apply(w.pin.index)
		if err != nil {
			// A worker recruits the next only once it has work, so the first fails before any callback runs.
			w.Abort(err)
		}
		w.run()
	})
}

// changesThread reports whether a worker's thread must end with the worker.
func (p *Placement) changesThread() bool {
	return p.Pins != nil || p.InPlace || p.Nice != nil
}

// probe tries the placement on a thread that is then thrown away.
func (p *Placement) probe() error {
	result := make(chan error)
	cpu.GoOnOwnThread(func() {
		result <- p.apply(0)
	})
	return <-result
}

// apply changes the calling thread, which is locked. pinIndex chooses among the CPUs of p.Pins.
func (p *Placement) apply(pinIndex int) error {
	err := p.pinThread(pinIndex)
	if err != nil {
		return fmt.Errorf("allcores: %w", err)
	}
	if p.Nice == nil {
		return nil
	}
	err = cpu.SetThreadNice(*p.Nice)
	if err != nil {
		return fmt.Errorf("allcores: %w", err)
	}
	return nil
}

func (p *Placement) pinThread(pinIndex int) error {
	if p.Pins != nil {
		return cpu.PinThread(cpu.Set{p.Pins.CPUs[pinIndex]})
	}
	if !p.InPlace {
		return nil
	}
	current, err := cpu.Current()
	if err != nil {
		return err
	}
	return cpu.PinThread(cpu.Set{current})
}
