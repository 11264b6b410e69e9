package workload

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"strconv"
	"sync"

	"github.com/twmb/murmur3"

	"github.com/allcores/allcores"
)

// Workers starts all its goroutines, as a classic pool does; allcores starts only those that it has work for.
type Workers struct {
	Unit    string `help:"string (allocated each round), bytes (allocated each unit), buffer (one for each worker, through MapWith), or count." enum:"string,bytes,buffer,count" default:"count"`
	Units   Count  `help:"How many units." default:"3000"`
	Rounds  Count  `help:"Hashes in a unit; counting takes 100 steps for each (default: 100, or 10000 with --full)." placeholder:"N"`
	Workers Count  `help:"Goroutines (default: the CPU budget)." placeholder:"N"`
	Queue   uint16 `help:"The channel's buffer." default:"3000"`
}

// seeds is how many different units there are, and so how many the check computes again.
const seeds = 4

func hashStrings(value uint64, rounds int) uint64 {
	for range rounds {
		value = murmur3.StringSum64(decimal(value))
	}
	return value
}

func hashBytes(value uint64, rounds int, buffer []byte) uint64 {
	for range rounds {
		binary.LittleEndian.PutUint64(buffer, value)
		value = murmur3.Sum64(buffer[:8])
	}
	return value
}

//go:noinline
func decimal(value uint64) string { return strconv.FormatUint(value, 10) } // inlined, it might stay on the stack

//go:noinline
func allocate(bytes int) []byte { return make([]byte, bytes) }

func countUp(value uint64, steps int) uint64 {
	for step := range uint64(steps) {
		value += step
	}
	return value
}

// channelPool is the classic pool. It returns the sum of f over the numbers below n.
func channelPool(n, workers, queue int, f func(int) uint64) (sum uint64) {
	tasks, sums := make(chan int, queue), make([]uint64, workers)
	var running sync.WaitGroup
	for worker := range workers {
		running.Go(func() {
			var own uint64
			for task := range tasks {
				own += f(task)
			}
			sums[worker] = own
		})
	}
	for task := range n {
		tasks <- task
	}
	close(tasks)
	running.Wait()
	return total(sums)
}

func total(values []uint64) (sum uint64) {
	for _, value := range values {
		sum += value
	}
	return sum
}

// Help implements the flag parser's interface.
func (*Workers) Help() string { return example("workers --unit string --workers 24 --bench") }

// Prepare implements Workload.
func (w *Workers) Prepare(_ context.Context, env *Env) (*Trial, error) {
	rounds, workers := int(size(env, w.Rounds, 100, 10_000)), cmp.Or(int(w.Workers), defaultWorkers())
	if workers > mostWorkers || w.Units > mostWorkers {
		return nil, fmt.Errorf("the most workers, and the most units, is %d", mostWorkers)
	}
	unit := func(i int) uint64 { return hashBytes(uint64(i%seeds), rounds, allocate(8)) }
	switch w.Unit {
	case "string":
		unit = func(i int) uint64 { return hashStrings(uint64(i%seeds), rounds) }
	case "count":
		unit = func(i int) uint64 { return countUp(uint64(i%seeds), 100*rounds) }
	}
	inputs := make([]uint64, w.Units)
	for i := range inputs {
		inputs[i] = uint64(i % seeds)
	}
	var sum uint64
	return &Trial{
		Allocations: true,
		Run: func(ctx context.Context, _ *Measurement) error {
			if w.Unit != "buffer" {
				sum = channelPool(len(inputs), workers, int(w.Queue), unit)
				return nil
			}
			const apart = 128 // so that no two workers' buffers share a cache line
			hashes, err := allcores.MapWith(ctx, inputs, func(context.Context) ([]byte, error) { return allocate(apart), nil },
				func(_ context.Context, buffer []byte, seed uint64) (uint64, error) {
					return hashBytes(seed, rounds, buffer), nil
				},
				allcores.Workers(workers))
			sum = total(hashes)
			return err
		},
		Answer: func() (string, error) {
			var want uint64
			for seed := range seeds {
				want += unit(seed) * uint64((len(inputs)+seeds-1-seed)/seeds)
			}
			return checked(sum, want)
		},
	}, nil
}
