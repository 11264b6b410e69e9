package allcores

import (
	"slices"
	"time"

	"github.com/allcores/allcores/internal/adapt"
	"github.com/allcores/allcores/internal/sched"
)

// An Option changes how a call runs its work. Of two options that set the same thing, the later wins. A nil
// Option changes nothing. An option with a bad value makes the call fail before any callback runs.
type Option func(*sched.Config)

// Workers allows at most n callbacks at once. The default is the smaller of GOMAXPROCS and [CPUs]().Workers, or
// in a nested call a share of the outer limit. n may be 0 if there is no work, as in Workers(len(urls)).
func Workers(n int) Option {
	return func(c *sched.Config) {
		c.RequireWorkers("Workers", n)
		c.Workers = n
		c.Adaptive = nil
	}
}

// Adaptive chooses the number of workers while the work runs, and never uses more than most. It is for work that waits,
// such as on a network or a disk.
//
// It starts with a worker for each CPU, and quadruples the number after each round of items for as long as throughput
// rises with it. From then on it keeps trying slightly more and slightly fewer workers, and so adjusts when the work
// changes. It adds no workers while the process keeps its CPUs busy.
//
// Only items that succeed count as throughput. Under [KeepGoing], and for a [Future], Adaptive removes a worker as soon
// as that worker's items keep failing, as they do when a service refuses more callers.
func Adaptive(most int) Option {
	return func(c *sched.Config) {
		c.RequireWorkers("Adaptive", most)
		c.Workers = most
		c.Adaptive = new(sched.Adaptive)
	}
}

// A Load is what the work has cost so far. See [MeasureLoad].
type Load struct {
	// CPUTime is the CPU time that the work has used, counted from any fixed start. [Adaptive] compares its growth
	// with the CPU budget of this process, and adds no workers while that is used up.
	CPUTime time.Duration
	// MemoryShare is the memory that the running items use, as a share of what they may use, or 0 if that is not
	// known. Adaptive adds only as many workers as would keep the share below 1, and removes workers while it is above
	// 1.
	MemoryShare float64
}

// MeasureLoad tells [Adaptive] what the work costs when it runs outside this process, as child processes do. Without
// it, or if measure is nil, Adaptive watches the CPU time of this process. MeasureLoad may come before or after
// Adaptive among the options, and has no effect without Adaptive.
//
// Adaptive calls measure while workers are active, from one goroutine at a time and up to about once a
// millisecond. measure must return quickly, must not panic, and must not use the [Pool] that it measures.
func MeasureLoad(measure func() Load) Option {
	var load func() adapt.Load
	if measure != nil {
		load = func() adapt.Load { return adapt.Load(measure()) }
	}
	return func(c *sched.Config) { c.MeasureLoad = load }
}

// KeepGoing runs all items despite errors. A loop returns all errors, joined in the order of the items. A [Pool]
// returns the first 1,000 and a count of the rest. A [Stream] yields each error in place of its item's result. A panic
// still stops the work.
func KeepGoing() Option {
	return func(c *sched.Config) { c.KeepGoing = true }
}

// Queue sets how many items a [Pool] or [Stream] may hold beyond one for each worker. 0 is allowed. Loops have no
// queue.
//
// A pool's default is 4,096. By default, a stream's queue starts with room for one item per worker, and grows, up to
// 4,096, only while that makes the consumer faster.
func Queue(n int) Option {
	return func(c *sched.Config) {
		c.Require("Queue", n, 0)
		c.Queue = n
		c.HasQueue = true
	}
}

// Unordered makes a [Stream] yield results as they finish.
func Unordered() Option {
	return func(c *sched.Config) { c.Unordered = true }
}

// LockThreads gives each worker an operating system thread for itself. At most 5,000 workers of a process can be
// locked at once, since Go ends a program that reaches 10,000 threads. [PinTo], [PinInPlace] and [Nice] imply
// LockThreads.
func LockThreads() Option {
	return func(c *sched.Config) { c.EnsurePlacement() }
}

// PinTo binds each worker to one of these CPUs, in turn. They must be among [AllowedCPUs].
// It works on Linux and Windows.
func PinTo(cpus ...int) Option {
	cpus = slices.Clone(cpus) // The caller may change its slice before the option is used.
	return func(c *sched.Config) {
		placement := c.EnsurePlacement()
		placement.Pins = &sched.Pins{CPUs: cpus}
		placement.InPlace = false
	}
}

// PinInPlace binds each worker to the CPU that it starts on, even if another worker started there too.
// It works on Linux and Windows.
func PinInPlace() Option {
	return func(c *sched.Config) {
		placement := c.EnsurePlacement()
		placement.Pins = nil
		placement.InPlace = true
	}
}

// Nice runs the workers at this nice value, from -20 to 19. A value below the process's own needs privilege.
// It works on Linux.
func Nice(n int) Option {
	return func(c *sched.Config) {
		placement := c.EnsurePlacement()
		placement.Nice = &n
	}
}
