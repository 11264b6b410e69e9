package workload

import (
	"context"
	"encoding/binary"
	"fmt"
	"strconv"
	"sync"

	"github.com/twmb/murmur3"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// Workers runs small units on a classic pool, which starts all its goroutines. allcores would start only those that
// it has work for, and so would hide what an idle goroutine costs.
type Workers struct {
	Unit    Unit   `help:"string (allocated each round), bytes (allocated each unit), buffer (one for each worker, through MapWith), or count." enum:"string,bytes,buffer,count" default:"count"`
	Units   Count  `help:"How many units." default:"3000"`
	Rounds  Count  `help:"Hashes in a unit; counting takes 100 steps for each (default: 100, or 10000 with --full)." placeholder:"N"`
	Workers Count  `help:"Goroutines (default: the CPU budget)." placeholder:"N"`
	Queue   uint16 `help:"The channel's buffer." default:"3000"`
}

// A Unit is a kind of small work, named by what it allocates.
type Unit string

// The units.
const (
	UnitString Unit = "string"
	UnitBytes  Unit = "bytes"
	UnitBuffer Unit = "buffer"
	UnitCount  Unit = "count"
)

// distinctUnits is how many different units there are, and so how many the check has to compute again.
const distinctUnits = 4

func seedOf(unit int) uint64 { return uint64(unit % distinctUnits) }

// Help implements the flag parser's interface.
func (*Workers) Help() string { return example("workers --unit string --workers 24 --bench") }

// NewTrial implements Workload.
func (w *Workers) NewTrial(_ context.Context, env *Env) (*Trial, error) {
	units := int(w.Units)
	workers := w.Workers.or(defaultWorkers())
	if workers > maxWorkers || units > maxWorkers {
		return nil, fmt.Errorf("--workers and --units can each be at most %s", text.Int(maxWorkers))
	}
	rounds := w.Rounds.or(env.size(100, 10_000))
	compute := w.Unit.function(rounds)
	seeds := make([]uint64, units)
	for i := range seeds {
		seeds[i] = seedOf(i)
	}

	var sum uint64
	return &Trial{
		ReportAllocations: true,
		Run: func(ctx context.Context, _ *Measurement) (err error) {
			if w.Unit == UnitBuffer {
				sum, err = hashWithBuffers(ctx, seeds, rounds, workers)
				return err
			}
			sum = channelPool(units, workers, int(w.Queue), compute)
			return nil
		},
		Answer: func() (string, error) {
			var want uint64
			for unit := range distinctUnits {
				occurrences := (units + distinctUnits - 1 - unit) / distinctUnits
				want += compute(unit) * uint64(occurrences)
			}
			return checkAnswer(sum, want)
		},
	}, nil
}

// function returns what computes the unit with a given number. UnitBuffer has the results of UnitBytes.
func (u Unit) function(rounds int) func(unit int) uint64 {
	switch u {
	case UnitString:
		return func(unit int) uint64 { return hashStrings(seedOf(unit), rounds) }
	case UnitCount:
		return func(unit int) uint64 { return countUp(seedOf(unit), 100*rounds) }
	default:
		return func(unit int) uint64 { return hashBytes(seedOf(unit), rounds, allocate(8)) }
	}
}

func hashWithBuffers(ctx context.Context, seeds []uint64, rounds, workers int) (uint64, error) {
	const bufferSize = 128 // No two workers' buffers of this size share a cache line.
	newBuffer := func(context.Context) ([]byte, error) { return allocate(bufferSize), nil }
	hash := func(_ context.Context, buffer []byte, seed uint64) (uint64, error) {
		return hashBytes(seed, rounds, buffer), nil
	}
	hashes, err := allcores.MapWith(ctx, seeds, newBuffer, hash, allcores.Workers(workers))
	if err != nil {
		return 0, err
	}
	return total(hashes), nil
}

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

func countUp(value uint64, steps int) uint64 {
	for step := range uint64(steps) {
		value += step
	}
	return value
}

// decimal is not inlined, so that its result cannot stay on the stack.
//
//go:noinline
func decimal(value uint64) string { return strconv.FormatUint(value, 10) }

// allocate is not inlined, so that its result cannot stay on the stack.
//
//go:noinline
func allocate(bytes int) []byte { return make([]byte, bytes) }

// channelPool is the classic pool. It returns the sum of f over the numbers below n.
func channelPool(n, workers, queue int, f func(int) uint64) uint64 {
	tasks := make(chan int, queue)
	sums := make([]uint64, workers)
	var running sync.WaitGroup
	for worker := range workers {
		running.Go(func() {
			var sum uint64 // Adding to sums directly would share cache lines between the workers.
			for task := range tasks {
				sum += f(task)
			}
			sums[worker] = sum
		})
	}
	for task := range n {
		tasks <- task
	}
	close(tasks)
	running.Wait()
	return total(sums)
}

func total(values []uint64) uint64 {
	var sum uint64
	for _, value := range values {
		sum += value
	}
	return sum
}
