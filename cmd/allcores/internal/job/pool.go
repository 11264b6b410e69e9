package job

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/machine"
)

const (
	// MaxSlots keeps below Go's limit on threads, of which each running job takes one.
	MaxSlots = 4096
	// autoSlots is the ceiling for Auto on a machine of up to 64 CPUs.
	autoSlots = 256

	// A job takes descriptors for its pipes, its spools and its start.
	filesPerJob = 9
	// A job takes a thread here and a process, and is likely to start another.
	tasksPerJob = 3
	// allcores needs this many of each for itself.
	ownFiles, ownTasks = 16, 8
)

// A Limit is how many jobs run at once. 0 means one for each CPU of the budget.
type Limit int

// Auto finds the limit while jobs run.
const Auto Limit = -1

// UnmarshalText reads a number or "auto".
func (l *Limit) UnmarshalText(text []byte) error {
	if string(text) == "auto" {
		*l = Auto
		return nil
	}
	number, err := strconv.Atoi(string(text))
	if err != nil || number < 0 || number > MaxSlots {
		return fmt.Errorf(`%q is not "auto" or a number from 1 to %d`, text, MaxSlots)
	}
	if number == 0 {
		return errors.New("tools disagree on what 0 means: " +
			`leave -j out for a job on each CPU, or give a number or "auto"`)
	}
	*l = Limit(number)
	return nil
}

// A Resource is something of which the system allows only so much.
type Resource int

// The resources that can limit a pool.
const (
	OpenFiles Resource = iota
	Processes
)

// A Shortage says that a pool has fewer slots than were asked for.
type Shortage struct {
	Of            Resource
	Wanted, Slots int
}

// A Pool is the slots in which jobs run, with their CPUs and nice value. It does not apply the placement's quota,
// because that must hold for the whole process.
type Pool struct {
	// Shortage is nil if the pool has the size that was asked for.
	Shortage *Shortage
	// Tokens, if set, limit the jobs further.
	Tokens Tokens
	// CPUsPerSlot is how many of the placement's pinned CPUs each slot gets. 0 counts as 1.
	CPUsPerSlot int

	place  machine.Placement
	budget machine.Budget
	isAuto bool
	size   int
	slots  slotSet
	// cpuTime is that of finished jobs, in nanoseconds. Only Auto needs it.
	cpuTime atomic.Int64
}

// NewPool returns a pool that stays within the system's limits on open files and processes.
func NewPool(limit Limit, place machine.Placement) *Pool {
	p := &Pool{place: place, budget: place.Budget(), isAuto: limit == Auto}
	wanted := int(limit)
	switch limit {
	case 0:
		wanted = p.budget.Workers()
	case Auto:
		wanted = max(autoSlots, 4*p.budget.Workers())
	}
	p.size = min(wanted, MaxSlots)
	p.shrinkTo((machine.OpenFileLimit()-ownFiles)/filesPerJob, OpenFiles, wanted)
	p.shrinkTo((machine.FreeTasks(ownTasks+tasksPerJob*wanted)-ownTasks)/tasksPerJob, Processes, wanted)
	return p
}

func (p *Pool) shrinkTo(room int, resource Resource, wanted int) {
	room = max(1, room)
	if room >= p.size {
		return
	}
	p.size = room
	if !p.isAuto {
		p.Shortage = &Shortage{Of: resource, Wanted: wanted, Slots: room}
	}
}

// Width is how many jobs it takes to keep the pool busy.
func (p *Pool) Width() int {
	if p.isAuto {
		return min(p.size, p.budget.Workers())
	}
	return p.size
}

// Size is the most jobs that run at once.
func (p *Pool) Size() int { return p.size }

// Narrowed returns a pool like this one, with at most so many slots.
func (p *Pool) Narrowed(slots int) *Pool {
	size := max(1, min(slots, p.Width()))
	return &Pool{Tokens: p.Tokens, CPUsPerSlot: p.CPUsPerSlot, place: p.place, budget: p.budget, size: size}
}

func (p *Pool) addCost(result Result) {
	if p.isAuto {
		p.cpuTime.Add(int64(result.User + result.System))
	}
}

// A task runs in a slot, numbered from 1, that no other task has at the time.
type task func(ctx context.Context, slot int) error

// run runs the tasks that feed submits, in that order. A task's error goes to stop, which must end ctx. After an
// error from feed, the tasks so far still run.
func (p *Pool) run(ctx context.Context, stop context.CancelCauseFunc, feed func(submit func(task) error) error) error {
	options := append(p.place.ThreadOptions(), allcores.Workers(p.size), allcores.Queue(windowSize))
	if p.isAuto {
		options = append(options, allcores.Adaptive(p.size), allcores.MeasureLoad(p.newLoadMeter()))
	}
	workers := allcores.NewPool(ctx, options...)
	submit := func(t task) error {
		return workers.Go(ctx, func(ctx context.Context) error {
			if err := p.inSlot(ctx, t); err != nil {
				stop(err)
			}
			return nil
		})
	}

	// feed may be stuck on a pipe, so nothing waits for it once ctx has ended.
	fed := make(chan error, 1)
	go func() { fed <- feed(submit) }()
	var feedErr error
	select {
	case feedErr = <-fed:
	case <-ctx.Done():
	}
	workersErr := workers.Wait()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if workersErr != nil {
		return workersErr
	}
	return feedErr
}

func (p *Pool) inSlot(ctx context.Context, t task) error {
	index := p.slots.take()
	defer p.slots.release(index)
	if cpus := p.place.Pin; cpus != nil {
		count := min(max(1, p.CPUsPerSlot), len(cpus))
		own := make(allcores.CPUSet, count)
		for i := range own {
			own[i] = cpus[(index*count+i)%len(cpus)]
		}
		if err := machine.PinThread(own); err != nil {
			return err
		}
	}
	return t(ctx, index+1)
}

// A slotSet hands out the lowest number from 0 that is free.
type slotSet struct {
	mu    sync.Mutex
	taken [MaxSlots / 64]uint64
}

func (s *slotSet) take() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	for word := 0; ; word++ {
		bit := bits.TrailingZeros64(^s.taken[word])
		if bit < 64 {
			s.taken[word] |= 1 << bit
			return 64*word + bit
		}
	}
}

func (s *slotSet) release(index int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.taken[index/64] &^= 1 << (index % 64)
}
