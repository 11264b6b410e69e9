package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/bits"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/machine"
	"github.com/allcores/allcores/cmd/allcores/internal/proc"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
	"github.com/allcores/allcores/internal/cpu"
)

const (
	// MaxJobs keeps below Go's limit on threads, of which each running job takes one.
	MaxJobs = 4096
	// mostAuto is the ceiling for Auto on a machine of up to 64 CPUs.
	mostAuto = 256

	filesPerJob, tasksPerJob = 9, 3 // two pipes, two spools and starting; a thread, the job, and a child of that
	ownFiles, ownTasks       = 16, 8
)

// A Limit is how many jobs run at once. 0 means one for each CPU of the budget.
type Limit int

// Auto finds the limit while jobs run.
const Auto Limit = -1

// UnmarshalText reads a number or "auto".
func (l *Limit) UnmarshalText(text []byte) error {
	switch n, err := strconv.Atoi(string(text)); {
	case string(text) == "auto":
		*l = Auto
	case err == nil && n == 0:
		return errors.New(`tools disagree on what 0 means: leave -j out for a job on each CPU, or give a number or "auto"`)
	case err != nil || n < 0 || n > MaxJobs:
		return fmt.Errorf(`%q is not "auto" or a number from 1 to %d`, text, MaxJobs)
	default:
		*l = Limit(n)
	}
	return nil
}

// A Crew is the workers that run jobs. The placement's quota is not its concern: it must hold for the whole process.
type Crew struct {
	Limit Limit
	Place proc.Placement

	size    int
	slots   slots
	cpuTime atomic.Int64 // of finished jobs, in nanoseconds
}

// A Task runs in a slot, numbered from 1, that no other has at the time.
type Task func(ctx context.Context, slot int) error

// Prepare settles the crew's size, within what the system allows.
func (c *Crew) Prepare(con *ui.Console) {
	workers := c.Place.Budget().Workers()
	wanted := cmp.Or(int(c.Limit), workers)
	if c.Limit == Auto {
		wanted = max(mostAuto, 4*workers)
	}
	c.size = min(wanted, MaxJobs)
	for _, room := range []struct {
		jobs  int
		limit string
	}{
		{(proc.FreeFiles() - ownFiles) / filesPerJob, "open files (ulimit -n)"},
		{(machine.FreeTasks(ownTasks+tasksPerJob*wanted) - ownTasks) / tasksPerJob, "processes (ulimit -u, or the cgroup's pids.max)"},
	} {
		if fits := max(1, room.jobs); fits < c.size {
			if c.size = fits; c.Limit != Auto {
				con.Notef("running %d at once, not %d, to stay within the limit on %s", fits, wanted, room.limit)
			}
		}
	}
}

// Width is how many jobs it takes to keep the crew busy.
func (c *Crew) Width() int {
	if c.Limit == Auto {
		return min(c.size, c.Place.Budget().Workers())
	}
	return c.size
}

// Spent tells the crew what a job has cost.
func (c *Crew) Spent(result proc.Result) {
	if c.Limit == Auto {
		c.cpuTime.Add(int64(result.User + result.System))
	}
}

// Run runs the tasks that feed submits, in that order, until one returns an error or ctx ends. It does not wait for
// feed after that, which may be stuck on a pipe. After an error from feed, the tasks so far still run.
func (c *Crew) Run(ctx context.Context, feed func(ctx context.Context, submit func(Task) error) error) error {
	options := []allcores.Option{allcores.Workers(c.size), allcores.Queue(mostWaiting)}
	if c.Limit == Auto {
		options[0] = c.adaptive()
	}
	if c.Place.Pin != nil {
		options = append(options, allcores.PinTo(c.Place.Pin...))
	}
	if c.Place.Nice != nil {
		options = append(options, allcores.Nice(*c.Place.Nice))
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	pool := allcores.NewPool(ctx, options...)
	// A worker that waits for its job holds a P. Without spare ones, Go's monitor wakes every 20 µs to take it back.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), min(c.Width(), 4*runtime.NumCPU())+2)))
	fed := make(chan error, 1)
	go func() {
		fed <- feed(ctx, func(task Task) error {
			return pool.Go(ctx, func(ctx context.Context) error {
				if err := c.inSlot(ctx, task); err != nil {
					stop(err)
				}
				return nil
			})
		})
	}()
	var feedErr error
	select {
	case feedErr = <-fed:
	case <-ctx.Done():
	}
	poolErr := pool.Wait()
	return cmp.Or(context.Cause(ctx), poolErr, feedErr)
}

func (c *Crew) inSlot(ctx context.Context, task Task) error {
	slot := c.slots.take()
	defer c.slots.release(slot)
	if pin := c.Place.Pin; pin != nil { // PinTo has given this worker a thread to change
		if err := cpu.PinThread(cpu.Set{pin[slot%len(pin)]}); err != nil {
			return err
		}
	}
	return task(ctx, slot+1)
}

// slots hands out the lowest number that is free.
type slots struct {
	mu    sync.Mutex
	taken [MaxJobs / 64]uint64
}

func (s *slots) take() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	for word := 0; ; word++ {
		if bit := bits.TrailingZeros64(^s.taken[word]); bit < 64 {
			s.taken[word] |= 1 << bit
			return 64*word + bit
		}
	}
}

func (s *slots) release(slot int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.taken[slot/64] &^= 1 << (slot % 64)
}
