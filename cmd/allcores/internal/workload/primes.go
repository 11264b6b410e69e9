package workload

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
	"github.com/allcores/allcores/internal/cpu"
)

// Primes costs more towards the end of its range, so equal ranges are unequal work.
type Primes struct {
	From        int     `help:"The first number." placeholder:"N"`
	To          *int    `help:"The last number (default: 30000, or 200000 with --full)." placeholder:"N"`
	Workers     Count   `help:"Goroutines (default: the CPU budget)." placeholder:"N"`
	Split       string  `help:"none (serial), static (one equal range for each worker), or allcores (its scheduler)." enum:"none,static,allcores" default:"allcores"`
	LockThreads bool    `help:"Give each worker a thread of its own."`
	Pin         cpu.Set `help:"Bind each worker to one of these CPUs, in turn." placeholder:"0-3,8" xor:"pin"`
	PinInPlace  bool    `help:"Bind each worker to the CPU that it starts on." xor:"pin"`
	Nice        *int    `help:"Run the workers at this nice value." placeholder:"N"`
	Stats       bool    `help:"Show a row for each worker."`
}

const (
	largestNumber = 100_000_000 // for the sieve's memory; dividing that far would take weeks
	mostWorkers   = 1_000_000
)

func isPrime(n int) bool {
	for d := 2; d < n; d++ {
		if n%d == 0 {
			return false
		}
	}
	return n >= 2
}

// sieve returns the primes up to a number.
func sieve(to int) (primes []int) {
	composite := make([]bool, to+1)
	for n := 2; n <= to; n++ {
		if composite[n] {
			continue
		}
		primes = append(primes, n)
		for multiple := 2 * n; multiple <= to; multiple += n {
			composite[multiple] = true
		}
	}
	return primes
}

// controls returns the options for the workers from the first on.
func (p *Primes) controls(first int) (options []allcores.Option) {
	if p.LockThreads {
		options = append(options, allcores.LockThreads())
	}
	if p.Pin != nil {
		first %= len(p.Pin)
		options = append(options, allcores.PinTo(slices.Concat(p.Pin[first:], p.Pin[:first])...))
	}
	if p.PinInPlace {
		options = append(options, allcores.PinInPlace())
	}
	if p.Nice != nil {
		options = append(options, allcores.Nice(*p.Nice))
	}
	return options
}

// Help implements the flag parser's interface.
func (*Primes) Help() string {
	return example("primes --to 200000 --workers 50 --lock-threads --pin 0,1 --nice 5 --stats")
}

// Prepare implements Workload.
func (p *Primes) Prepare(ctx context.Context, env *Env) (*Trial, error) {
	to, workers := size(env, 0, 30_000, 200_000), cmp.Or(int(p.Workers), defaultWorkers())
	if p.To != nil {
		to = *p.To
	}
	switch {
	case p.From > to:
		return nil, fmt.Errorf("the range is reversed: --from %d is above --to %d", p.From, to)
	case p.From < 0 || to > largestNumber || workers > mostWorkers:
		return nil, fmt.Errorf("the range must lie from 0 to %s, with at most %s workers", text.Int(largestNumber), text.Int(mostWorkers))
	case p.Split == "none":
		workers = 1
	}
	// An empty loop shows whether the controls can be applied to so many workers.
	if err := allcores.For(ctx, 1, func(context.Context, int) error { return nil }, append(p.controls(0), allcores.Workers(workers))...); err != nil {
		return nil, err
	}
	var found atomic.Int64
	var stats []allcores.Stats
	count := func(ctx context.Context, part, from, n, workers int) error {
		options := append(p.controls(part), allcores.Workers(workers))
		if p.Stats {
			options = append(options, allcores.Observe(&stats[part]))
		}
		return allcores.For(ctx, n, func(_ context.Context, i int) error {
			if isPrime(from + i) {
				found.Add(1)
			}
			return nil
		}, options...)
	}
	n := to - p.From + 1
	return &Trial{
		Run: func(ctx context.Context, _ *Measurement) error {
			if found.Store(0); p.Split != "static" {
				stats = make([]allcores.Stats, 1)
				return count(ctx, 0, p.From, n, workers)
			}
			stats = make([]allcores.Stats, workers)
			var running sync.WaitGroup
			errs := make([]error, workers)
			for part := range workers {
				lo, hi := int(int64(part)*int64(n)/int64(workers)), int(int64(part+1)*int64(n)/int64(workers))
				running.Go(func() { errs[part] = count(ctx, part, p.From+lo, hi-lo, 1) })
			}
			running.Wait()
			return cmp.Or(errs...)
		},
		Answer: func() (string, error) {
			if p.Stats {
				env.Console.Err.Printf("%s", workerTable(stats))
			}
			primes := sieve(to)
			below, _ := slices.BinarySearch(primes, p.From)
			return checked(int(found.Load()), len(primes)-below)
		},
	}, nil
}

func workerTable(stats []allcores.Stats) string {
	var rows [][]string
	for _, part := range stats {
		for _, w := range part.Workers {
			rows = append(rows, []string{
				strconv.Itoa(len(rows) + 1), text.Int(w.Items), text.Duration(w.Busy), strconv.Itoa(w.ThreadID), cpu.Set(w.CPUs).String(), strconv.Itoa(w.Nice),
			})
		}
	}
	return ui.Table([]string{"worker", "items", "busy", "thread", "CPUs", "nice"}, rows)
}
