package workload

import (
	"context"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/internal/cpu"
)

// Cache measures one step of a chase, or one addition to a counter.
type Cache struct {
	Mode  string `help:"chase (pointers); shared or apart (two counters' cache lines); stay or hop (a chase, between laps)." enum:"chase,shared,apart,stay,hop" default:"chase"`
	KiB   Count  `help:"The size of the chase." name:"kib" default:"256"`
	Steps Count  `help:"How many steps (default: 1000000, or 20000000 with --full)." placeholder:"N"`
}

// A node fills a cache line.
type node struct {
	next   *node
	number uint64
	visits uint64
	_      [40]byte
}

// ring links nodes in an order that no prefetcher can guess, and numbers them along it.
func ring(count int) *node {
	nodes, order := make([]node, count), rand.New(rand.NewPCG(1, 1)).Perm(count)
	for number, at := range order {
		nodes[at].next, nodes[at].number = &nodes[order[(number+1)%count]], uint64(number)
	}
	return &nodes[order[0]]
}

func chase(at *node, steps int) (sum uint64) {
	for range steps {
		sum += at.number
		at.visits++ // a line that was only read could stay in both CPUs' caches
		at = at.next
	}
	return sum
}

// Help implements the flag parser's interface.
func (*Cache) Help() string { return example("cache --kib 1024 --bench") }

// Prepare implements Workload.
func (c *Cache) Prepare(_ context.Context, env *Env) (*Trial, error) {
	steps, nodes := int(size(env, c.Steps, 1e6, 2e7)), int(c.KiB)*16
	first, second, err := twoCPUs()
	if c.Mode == "chase" || c.Mode == "stay" {
		second, err = first, nil
	}
	if err != nil || c.Mode == "shared" || c.Mode == "apart" {
		return c.counters(steps, first, second), err
	}
	if err := checkMemory(int64(c.KiB) * 1200); err != nil {
		return nil, err
	}
	start, sum := ring(nodes), uint64(0)
	chase(start, min(nodes, steps)) // so that what fits in a cache is there
	trial := &Trial{
		Ops: Count(steps),
		Run: func(context.Context, *Measurement) error { sum = chase(start, steps); return nil },
		Answer: func() (string, error) {
			below := func(n int) uint64 { return uint64(n) * uint64(max(1, n)-1) / 2 }
			return checked(sum, uint64(steps/nodes)*below(nodes)+below(steps%nodes))
		},
	}
	if c.Mode != "chase" {
		trial.Run = func(ctx context.Context, m *Measurement) error {
			sum = 0
			return allcores.For(ctx, 1, func(context.Context, int) error {
				// Only the laps are timed: the question is what the caches lose, not what the move costs.
				for lap := 0; lap*nodes < steps; lap++ {
					if err := cpu.PinThread(cpu.Set{[]int{first, second}[lap%2]}); err != nil {
						return err
					}
					began := time.Now()
					sum += chase(start, min(nodes, steps-lap*nodes))
					m.Elapsed += time.Since(began)
				}
				return nil
			}, allcores.PinTo(first))
		}
	}
	return trial, nil
}

func (c *Cache) counters(steps, first, second int) *Trial {
	counters := make([]atomic.Int64, 512) // so large that it is aligned
	places := []int{0, 1}
	if c.Mode == "apart" {
		places[1] = 256
	}
	return &Trial{
		Ops: Count(steps),
		Run: func(ctx context.Context, m *Measurement) error {
			var arrived atomic.Int32
			took := make([]time.Duration, 2)
			defer func() { m.Elapsed = max(took[0], took[1]) }()
			return allcores.For(context.WithoutCancel(ctx), 2, func(_ context.Context, side int) error {
				counter := &counters[places[side]]
				counter.Store(0)
				for arrived.Add(1); arrived.Load() < 2; { //nolint:revive // sleeping would let one run alone
				}
				began := time.Now()
				for range steps {
					counter.Add(1)
				}
				took[side] = time.Since(began)
				return nil
			}, allcores.Workers(2), allcores.PinTo(first, second))
		},
		Answer: func() (string, error) {
			return checked(counters[places[0]].Load()+counters[places[1]].Load(), 2*int64(steps))
		},
	}
}
