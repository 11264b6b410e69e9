package workload

import (
	"context"
	"errors"
	"sync"
)

// Quota is the concurrent prime sieve. It does little but switch goroutines, so threads that spin while they look for
// work use up a CPU quota.
type Quota struct {
	Primes Count `help:"How many primes." default:"1000"`
	Repeat Count `help:"How often, so that the run spans several quota periods (default: 2, or 10 with --full)." placeholder:"N"`
}

// Help implements the flag parser's interface.
func (*Quota) Help() string { return example("quota --primes 1000") }

// NewTrial implements Workload.
func (q *Quota) NewTrial(_ context.Context, env *Env) (*Trial, error) {
	n := int(q.Primes)
	if n > 100_000 {
		return nil, errors.New("--primes can be at most 100,000")
	}
	repeat := q.Repeat.or(env.size(2, 10))
	var prime int
	return &Trial{
		Ops:               repeat,
		ReportAllocations: true,
		Run: func(context.Context, *Measurement) error {
			for range repeat {
				prime = nthPrime(n)
			}
			return nil
		},
		Answer: func() (string, error) {
			primes := sieve(15 * n) // Up to the limit on n, the nth prime is below 15 n.
			return checkAnswer(prime, primes[n-1])
		},
	}, nil
}

// nthPrime sends all numbers through a chain of filters. Each number that comes out is a prime, and adds a filter.
func nthPrime(n int) int {
	var running sync.WaitGroup
	stop := make(chan struct{})
	source := make(chan int)
	running.Go(func() { generateNumbers(source, stop) })

	var prime int
	end := source
	for range n {
		divisor := <-end
		in := end
		out := make(chan int)
		running.Go(func() { dropMultiples(divisor, in, out) })
		end = out
		prime = divisor
	}

	close(stop)
	for range end { //nolint:revive // The numbers that are under way must come out for the chain to end.
	}
	running.Wait()
	return prime
}

func generateNumbers(out chan<- int, stop <-chan struct{}) {
	defer close(out)
	for number := 2; ; number++ {
		select {
		case out <- number:
		case <-stop:
			return
		}
	}
}

func dropMultiples(divisor int, in <-chan int, out chan<- int) {
	defer close(out)
	for number := range in {
		if number%divisor != 0 {
			out <- number
		}
	}
}
