package workload

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/machine"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// Memory reads and hardly computes.
type Memory struct {
	MiB     Count `help:"The array's size (default: 256 or 8 for each CPU, or 8 times that with --full)." name:"mib" placeholder:"N"`
	Passes  Count `help:"How often it is read." default:"4"`
	Workers Count `help:"Goroutines (default: the CPU budget)." placeholder:"N"`
}

func checkMemory(bytes int64) error {
	if free := machine.FreeMemory(); free > 0 && bytes > free/4*3 {
		return fmt.Errorf("it needs %s of memory, and %s are free", text.Size(bytes), text.Size(free))
	}
	return nil
}

// Help implements the flag parser's interface.
func (*Memory) Help() string { return example("memory --workers 2 --bench") }

// Prepare implements Workload.
func (w *Memory) Prepare(ctx context.Context, env *Env) (*Trial, error) {
	budget, workers := allcores.CPUs(), defaultWorkers()
	small := Count(max(256, 8*len(budget.Topology))) // the last cache level grows with the CPUs, by up to 4 MB each
	bytes := int64(size(env, w.MiB, small, 8*small)) << 20
	if err := checkMemory(bytes); err != nil {
		return nil, err
	}
	words := make([]uint64, bytes/8)
	const perLine = 8
	lines := len(words) / perLine
	// All workers fill it, so that it is spread over the NUMA nodes.
	err := allcores.ForChunks(ctx, len(words), func(_ context.Context, lo, hi int) error {
		for i := lo; i < hi; i++ {
			words[i] = uint64(i)
		}
		return nil
	})
	var sum uint64
	return &Trial{
		Ops: w.Passes,
		Run: func(ctx context.Context, m *Measurement) error {
			start := time.Now()
			sum = 0
			for range w.Passes {
				pass, err := allcores.Reduce(ctx, lines, func(_ context.Context, lo, hi int) (sum uint64, _ error) {
					for rest := words[lo*perLine : hi*perLine]; len(rest) >= perLine; rest = rest[perLine:] {
						sum += rest[0] + rest[1] + rest[2] + rest[3] + (rest[4] + rest[5] + rest[6] + rest[7])
					}
					return sum, nil
				}, func(a, b uint64) uint64 { return a + b }, allcores.Workers(cmp.Or(int(w.Workers), workers)))
				if sum += pass; err != nil {
					return err
				}
			}
			m.Metrics["GB/s"] = float64(bytes) * float64(w.Passes) / float64(1+time.Since(start))
			return nil
		},
		Answer: func() (string, error) {
			return checked(sum, uint64(w.Passes)*uint64(len(words)/2)*uint64(len(words)-1))
		},
	}, err
}
