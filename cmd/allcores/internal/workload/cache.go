package workload

import (
	"context"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/machine"
)

// Cache measures one step of a pointer chase, or one addition to a counter. Each step of a chase depends on the one
// before, so its time is the latency of the cache level that the chase fits in.
type Cache struct {
	Mode  CacheMode `help:"chase (pointers); shared or apart (two counters' cache lines); stay or hop (a chase, between laps)." enum:"chase,shared,apart,stay,hop" default:"chase"`
	KiB   Count     `help:"The size of the chase." name:"kib" default:"256"`
	Steps Count     `help:"How many steps (default: 1000000, or 20000000 with --full)." placeholder:"N"`
}

// A CacheMode is what [Cache] does.
type CacheMode string

// The modes.
const (
	CacheChase  CacheMode = "chase"
	CacheShared CacheMode = "shared"
	CacheApart  CacheMode = "apart"
	CacheStay   CacheMode = "stay"
	CacheHop    CacheMode = "hop"
)

// Help implements the flag parser's interface.
func (*Cache) Help() string { return example("cache --kib 1024 --bench") }

// NewTrial implements Workload.
func (c *Cache) NewTrial(_ context.Context, env *Env) (*Trial, error) {
	steps := c.Steps.or(env.size(1e6, 2e7))
	if c.Mode == CacheChase || c.Mode == CacheStay {
		return c.chaseTrial(steps, sameCPU())
	}
	cpus, err := differentCPUs()
	if err != nil {
		return nil, err
	}
	if c.Mode == CacheHop {
		return c.chaseTrial(steps, cpus)
	}
	return c.counterTrial(steps, cpus), nil
}

// A node fills a cache line of 64 bytes.
type node struct {
	next   *node
	number uint64
	visits uint64
	_      [40]byte
}

const nodesPerKiB = 16

// newRing links nodes in an order that no prefetcher can guess, and numbers them along it.
func newRing(count int) *node {
	nodes := make([]node, count)
	order := rand.New(rand.NewPCG(1, 1)).Perm(count)
	for number, index := range order {
		nodes[index].number = uint64(number)
		nodes[index].next = &nodes[order[(number+1)%count]]
	}
	return &nodes[order[0]]
}

// chase returns the sum of the numbers that it passes.
func chase(at *node, steps int) uint64 {
	var sum uint64
	for range steps {
		sum += at.number
		at.visits++ // A line that was only read could stay in both CPUs' caches.
		at = at.next
	}
	return sum
}

// sumBelow returns 0 + 1 + ... + (n-1).
func sumBelow(n int) uint64 { return uint64(n) * uint64(max(1, n)-1) / 2 }

func (c *Cache) chaseTrial(steps int, cpus cpuPair) (*Trial, error) {
	const bytesPerKiB = 1200 // This includes the order in which the nodes are linked.
	if err := checkMemory(int64(c.KiB) * bytesPerKiB); err != nil {
		return nil, err
	}
	nodes := int(c.KiB) * nodesPerKiB
	start := newRing(nodes)
	chase(start, min(nodes, steps)) // Afterwards, what fits in a cache is there.

	var sum uint64
	runFreely := func(context.Context, *Measurement) error {
		sum = chase(start, steps)
		return nil
	}
	// Only the laps are timed. The question is what the caches lose by a move, and not what the move costs.
	runInLaps := func(ctx context.Context, m *Measurement) error {
		sum = 0
		return allcores.For(ctx, 1, func(context.Context, int) error {
			for lap := 0; lap*nodes < steps; lap++ {
				if err := machine.PinThread(allcores.CPUSet{cpus[lap%2]}); err != nil {
					return err
				}
				began := time.Now()
				sum += chase(start, min(nodes, steps-lap*nodes))
				m.Elapsed += time.Since(began)
			}
			return nil
		}, allcores.PinTo(cpus[0]))
	}
	answer := func() (string, error) {
		wholeLaps := uint64(steps / nodes)
		return checkAnswer(sum, wholeLaps*sumBelow(nodes)+sumBelow(steps%nodes))
	}

	if c.Mode == CacheChase {
		return &Trial{Run: runFreely, Answer: answer, Ops: steps}, nil
	}
	return &Trial{Run: runInLaps, Answer: answer, Ops: steps}, nil
}

// counterTrial has two CPUs add to a counter each.
func (c *Cache) counterTrial(steps int, cpus cpuPair) *Trial {
	page := make([]atomic.Int64, 512) // An allocation of this size starts on a cache line.
	counters := [2]*atomic.Int64{&page[0], &page[1]}
	if c.Mode == CacheApart {
		counters[1] = &page[256]
	}

	run := func(ctx context.Context, m *Measurement) error {
		var arrived atomic.Int32
		var took [2]time.Duration
		// Each side waits for the other, so once one has started, the other must too.
		err := allcores.For(context.WithoutCancel(ctx), 2, func(_ context.Context, side int) error {
			counter := counters[side]
			counter.Store(0)
			arrived.Add(1)
			for arrived.Load() < 2 { //nolint:revive // Sleeping would let one side run alone.
			}
			began := time.Now()
			for range steps {
				counter.Add(1)
			}
			took[side] = time.Since(began)
			return nil
		}, allcores.Workers(2), allcores.PinTo(cpus[:]...))
		m.Elapsed = max(took[0], took[1])
		return err
	}
	answer := func() (string, error) { return checkAnswer(counters[0].Load()+counters[1].Load(), 2*int64(steps)) }
	return &Trial{Run: run, Answer: answer, Ops: steps}
}
