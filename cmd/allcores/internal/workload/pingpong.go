package workload

import (
	"context"
	"errors"
	"runtime"

	"github.com/allcores/allcores"
)

// PingPong measures a round trip: two switches.
type PingPong struct {
	Via   string `help:"channel, locked (channels between locked threads), condvar or pipe (both in C)." enum:"channel,locked,condvar,pipe" default:"channel"`
	CPU   string `help:"same or different. Goroutines that are not locked are only free to use two." enum:"same,different" default:"same"`
	Trips Count  `help:"Round trips (default: 4000, or 200000 with --full)." placeholder:"N"`
}

// twoCPUs returns allowed CPUs, on different cores if it can.
func twoCPUs() (first, second int, err error) {
	budget := allcores.CPUs()
	if first = budget.Allowed[0]; len(budget.Allowed) < 2 {
		return first, first, errors.New("only one CPU is allowed")
	}
	cores := map[int]int{}
	for _, place := range budget.Topology {
		cores[place.ID] = place.Core
	}
	for _, id := range budget.Allowed {
		if cores[id] != cores[first] {
			return first, id, nil
		}
	}
	return first, budget.Allowed[1], nil
}

// Help implements the flag parser's interface.
func (*PingPong) Help() string { return example("pingpong --via locked --bench") }

// Prepare implements Workload.
func (p *PingPong) Prepare(ctx context.Context, env *Env) (*Trial, error) {
	first, second, err := twoCPUs()
	if p.CPU == "same" {
		second, err = first, nil
	}
	trips, counter := int(size(env, p.Trips, 4000, 200_000)), 0
	trial := &Trial{Ops: Count(trips), Answer: func() (string, error) { return checked(counter, 2*trips) }}
	if err == nil && (p.Via == "condvar" || p.Via == "pipe") {
		trial.Run, err = native(ctx, env, "pingpong.c", &counter, trips, map[string]int{"pipe": 1}[p.Via], first, second)
		return trial, err
	}
	trial.Run = func(ctx context.Context, _ *Measurement) error {
		var placement allcores.Option
		if p.Via == "locked" {
			placement = allcores.PinTo(first, second)
		} else if p.CPU == "same" {
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
		}
		there, back := make(chan int), make(chan int)
		// Once one party has started, the other must too.
		return allcores.For(context.WithoutCancel(ctx), 2, func(_ context.Context, side int) error {
			if side == 1 {
				for ball := range there {
					back <- ball + 1
				}
				return nil
			}
			defer close(there)
			for counter = 0; counter < 2*trips; counter = <-back {
				there <- counter + 1
			}
			return nil
		}, allcores.Workers(2), placement)
	}
	return trial, err
}
