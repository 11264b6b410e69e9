package workload

import (
	"context"
	"errors"
	"sync"
)

// Quota does little but switch goroutines, so threads that spin for work use up a CPU quota.
type Quota struct {
	Primes Count `help:"How many primes." default:"1000"`
	Repeat Count `help:"How often, so that the run spans several quota periods (default: 2, or 10 with --full)." placeholder:"N"`
}

// nthPrime adds a goroutine for each prime, which passes on the numbers that it does not divide.
func nthPrime(n int) (prime int) {
	var running sync.WaitGroup
	defer running.Wait()
	stop, numbers := make(chan struct{}), make(chan int)
	source := numbers
	running.Go(func() {
		defer close(source)
		for number := 2; ; number++ {
			select {
			case source <- number:
			case <-stop:
				return
			}
		}
	})
	for range n {
		prime = <-numbers
		divisor, in, out := prime, numbers, make(chan int)
		running.Go(func() {
			defer close(out)
			for number := range in {
				if number%divisor != 0 {
					out <- number
				}
			}
		})
		numbers = out
	}
	close(stop)
	for range numbers { //nolint:revive // what is under way must come out for the chain to end
	}
	return prime
}

// Help implements the flag parser's interface.
func (*Quota) Help() string { return example("quota --primes 1000") }

// Prepare implements Workload.
func (q *Quota) Prepare(_ context.Context, env *Env) (*Trial, error) {
	if q.Primes > 100_000 {
		return nil, errors.New("the most primes is 100,000")
	}
	repeat, prime := size(env, q.Repeat, 2, 10), 0
	return &Trial{
		Ops: repeat, Allocations: true,
		Run: func(context.Context, *Measurement) error {
			for range repeat {
				prime = nthPrime(int(q.Primes))
			}
			return nil
		},
		Answer: func() (string, error) { return checked(prime, sieve(15 * int(q.Primes))[q.Primes-1]) },
	}, nil
}
