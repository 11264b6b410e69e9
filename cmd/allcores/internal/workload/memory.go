package workload

import (
	"context"
	"time"

	"github.com/allcores/allcores"
)

// Memory sums an array that is far larger than the caches. It reads much, and hardly computes.
type Memory struct {
	MiB     Count `help:"The array's size (default: 256 or 8 for each CPU, or 8 times that with --full)." name:"mib" placeholder:"N"`
	Passes  Count `help:"How often it is read." default:"4"`
	Workers Count `help:"Goroutines (default: the CPU budget)." placeholder:"N"`
}

const wordsPerLine = 8 // in a cache line

// Help implements the flag parser's interface.
func (*Memory) Help() string { return example("memory --workers 2 --bench") }

// NewTrial implements Workload.
func (w *Memory) NewTrial(ctx context.Context, env *Env) (*Trial, error) {
	// The last cache level grows with the CPUs, by up to 4 MB for each.
	smallMiB := max(256, 8*len(allcores.CPUs().Topology))
	bytes := int64(w.MiB.or(env.size(smallMiB, 8*smallMiB))) << 20
	words, err := newCountingArray(ctx, bytes)
	if err != nil {
		return nil, err
	}
	workers := allcores.Workers(w.Workers.or(defaultWorkers()))

	var sum uint64
	return &Trial{
		Ops: int(w.Passes),
		Run: func(ctx context.Context, m *Measurement) error {
			start := time.Now()
			sum = 0
			for range w.Passes {
				pass, err := sumInParallel(ctx, words, workers)
				if err != nil {
					return err
				}
				sum += pass
			}
			nanoseconds := float64(1 + time.Since(start))
			m.Metrics["GB/s"] = float64(bytes) * float64(w.Passes) / nanoseconds
			return nil
		},
		Answer: func() (string, error) {
			onePass := uint64(len(words)/2) * uint64(len(words)-1)
			return checkAnswer(sum, uint64(w.Passes)*onePass)
		},
	}, nil
}

// newCountingArray returns the words 0, 1, 2 and so on. All workers fill it, which spreads it over the NUMA nodes.
func newCountingArray(ctx context.Context, bytes int64) ([]uint64, error) {
	if err := checkMemory(bytes); err != nil {
		return nil, err
	}
	words := make([]uint64, bytes/8)
	err := allcores.ForChunks(ctx, len(words), func(_ context.Context, lo, hi int) error {
		for i := lo; i < hi; i++ {
			words[i] = uint64(i)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return words, nil
}

// sumInParallel gives each worker whole cache lines.
func sumInParallel(ctx context.Context, words []uint64, workers allcores.Option) (uint64, error) {
	return allcores.Reduce(ctx, len(words)/wordsPerLine, func(_ context.Context, lo, hi int) (uint64, error) {
		return sumWords(words[lo*wordsPerLine : hi*wordsPerLine]), nil
	}, add[uint64], workers)
}

// sumWords adds a whole cache line in each step, so that the memory is the limit, and not the loop.
func sumWords(words []uint64) uint64 {
	var sum uint64
	for len(words) >= wordsPerLine {
		sum += words[0] + words[1] + words[2] + words[3] + (words[4] + words[5] + words[6] + words[7])
		words = words[wordsPerLine:]
	}
	return sum
}
