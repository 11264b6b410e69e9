package workload

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// Primes counts primes by trial division. A number costs more the larger it is, so equal ranges are unequal work.
type Primes struct {
	From        int             `help:"The first number." placeholder:"N"`
	To          *int            `help:"The last number (default: 30000, or 200000 with --full)." placeholder:"N"`
	Workers     Count           `help:"Goroutines (default: the CPU budget)." placeholder:"N"`
	Split       Split           `help:"none (serial), static (one equal range for each worker), or allcores (its scheduler)." enum:"none,static,allcores" default:"allcores"`
	LockThreads bool            `help:"Give each worker a thread of its own."`
	Pin         allcores.CPUSet `help:"Bind each worker to one of these CPUs, in turn." placeholder:"0-3,8" xor:"pin"`
	PinInPlace  bool            `help:"Bind each worker to the CPU that it starts on." xor:"pin"`
	Nice        *int            `help:"Run the workers at this nice value." placeholder:"N"`
	Stats       bool            `help:"Show a row for each worker."`
}

// A Split is a way to divide a range among workers.
type Split string

// The splits.
const (
	SplitNone     Split = "none"
	SplitStatic   Split = "static"
	SplitAllcores Split = "allcores"
)

// maxNumber bounds the memory of the sieve that checks the answer. Dividing that far would take weeks.
const maxNumber = 100_000_000

// Help implements the flag parser's interface.
func (*Primes) Help() string {
	return example("primes --to 200000 --workers 50 --lock-threads --pin 0,1 --nice 5 --stats")
}

// NewTrial implements Workload.
func (p *Primes) NewTrial(ctx context.Context, env *Env) (*Trial, error) {
	to := env.size(30_000, 200_000)
	if p.To != nil {
		to = *p.To
	}
	workers := p.Workers.or(defaultWorkers())
	if p.From > to {
		return nil, fmt.Errorf("the range is reversed: --from %d is above --to %d", p.From, to)
	}
	if p.From < 0 || to > maxNumber || workers > maxWorkers {
		return nil, fmt.Errorf("the range must lie from 0 to %s, with at most %s workers",
			text.Int(maxNumber), text.Int(maxWorkers))
	}
	if p.Split == SplitNone {
		workers = 1
	}
	// An empty loop shows whether the controls can be applied to so many workers.
	if err := allcores.For(ctx, 1, doNothing, p.options(0, workers)...); err != nil {
		return nil, err
	}

	counter := &primeCounter{flags: p, to: to, workers: workers}
	trial := &Trial{Run: counter.run, Answer: counter.answer}
	if p.Stats {
		trial.Workers = counter.workerStats
	}
	return trial, nil
}

func doNothing(context.Context, int) error { return nil }

// options returns the options for one loop. Each part of a static split is a loop of its own, and gets the next CPU.
func (p *Primes) options(part, workers int) []allcores.Option {
	var options []allcores.Option
	if p.LockThreads {
		options = append(options, allcores.LockThreads())
	}
	if p.Pin != nil {
		first := part % len(p.Pin)
		options = append(options, allcores.PinTo(slices.Concat(p.Pin[first:], p.Pin[:first])...))
	}
	if p.PinInPlace {
		options = append(options, allcores.PinInPlace())
	}
	if p.Nice != nil {
		options = append(options, allcores.Nice(*p.Nice))
	}
	return append(options, allcores.Workers(workers))
}

type primeCounter struct {
	flags   *Primes
	to      int
	workers int

	found atomic.Int64
	stats []allcores.Stats // one for each loop
}

func (c *primeCounter) run(ctx context.Context, _ *Measurement) error {
	c.found.Store(0)
	if c.flags.Split == SplitStatic {
		return c.countInEqualRanges(ctx)
	}
	c.stats = make([]allcores.Stats, 1)
	return c.count(ctx, 0, c.flags.From, c.to+1, c.workers)
}

// countInEqualRanges starts a goroutine for each range. Each runs a loop of one worker, which applies the controls.
func (c *primeCounter) countInEqualRanges(ctx context.Context) error {
	from := c.flags.From
	numbers := int64(c.to - from + 1)
	startOf := func(part int) int { return from + int(int64(part)*numbers/int64(c.workers)) }

	c.stats = make([]allcores.Stats, c.workers)
	errs := make([]error, c.workers)
	var running sync.WaitGroup
	for part := range c.workers {
		lo, hi := startOf(part), startOf(part+1)
		running.Go(func() { errs[part] = c.count(ctx, part, lo, hi, 1) })
	}
	running.Wait()

	// The parts tend to fail alike, so one error is enough.
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

// count adds the primes from lo up to, but not including, hi.
func (c *primeCounter) count(ctx context.Context, part, lo, hi, workers int) error {
	options := c.flags.options(part, workers)
	if c.flags.Stats {
		options = append(options, allcores.Observe(&c.stats[part]))
	}
	return allcores.For(ctx, hi-lo, func(_ context.Context, i int) error {
		if isPrime(lo + i) {
			c.found.Add(1)
		}
		return nil
	}, options...)
}

func (c *primeCounter) answer() (string, error) {
	primes := sieve(c.to)
	below, _ := slices.BinarySearch(primes, c.flags.From)
	return checkAnswer(int(c.found.Load()), len(primes)-below)
}

func (c *primeCounter) workerStats() []allcores.WorkerStats {
	var workers []allcores.WorkerStats
	for _, loop := range c.stats {
		workers = append(workers, loop.Workers...)
	}
	return workers
}

// isPrime is slow on purpose: it does not stop at the square root.
func isPrime(n int) bool {
	for divisor := 2; divisor < n; divisor++ {
		if n%divisor == 0 {
			return false
		}
	}
	return n >= 2
}

// sieve returns the primes up to a number.
func sieve(to int) []int {
	var primes []int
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
