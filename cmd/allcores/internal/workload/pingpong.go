package workload

import (
	"context"
	"runtime"

	"github.com/allcores/allcores"
)

// PingPong passes a counter between two parties, each of which adds one. It measures a round trip, which is two
// switches from one party to the other.
type PingPong struct {
	Via   Mechanism  `help:"channel, locked (channels between locked threads), condvar or pipe (both in C)." enum:"channel,locked,condvar,pipe" default:"channel"`
	CPU   CPUSharing `help:"same or different. Goroutines that are not locked are only free to use two." enum:"same,different" default:"same"`
	Trips Count      `help:"Round trips (default: 4000, or 200000 with --full)." placeholder:"N"`
}

// A Mechanism is how one party wakes the other.
type Mechanism string

// The mechanisms.
const (
	PingPongChannel Mechanism = "channel"
	PingPongLocked  Mechanism = "locked"
	PingPongCondvar Mechanism = "condvar"
	PingPongPipe    Mechanism = "pipe"
)

// CPUSharing says whether the two parties share a CPU.
type CPUSharing string

// The ways to place two parties.
const (
	SameCPU       CPUSharing = "same"
	DifferentCPUs CPUSharing = "different"
)

// Help implements the flag parser's interface.
func (*PingPong) Help() string { return example("pingpong --via locked --bench") }

// NewTrial implements Workload.
func (p *PingPong) NewTrial(ctx context.Context, env *Env) (*Trial, error) {
	cpus, err := p.cpus()
	if err != nil {
		return nil, err
	}
	trips := p.Trips.or(env.size(4000, 200_000))
	var counter int
	trial := &Trial{Ops: trips, Answer: func() (string, error) { return checkAnswer(counter, 2*trips) }}

	switch p.Via {
	case PingPongCondvar, PingPongPipe:
		program, err := compileNative(ctx, env, "pingpong.c")
		if err != nil {
			return nil, err
		}
		usePipes := 0
		if p.Via == PingPongPipe {
			usePipes = 1
		}
		trial.Run = program.runFunc(&counter, trips, usePipes, cpus[0], cpus[1])
	case PingPongLocked:
		trial.Run = func(ctx context.Context, _ *Measurement) (err error) {
			counter, err = passOverChannels(ctx, trips, allcores.PinTo(cpus[:]...))
			return err
		}
	default:
		trial.Run = func(ctx context.Context, _ *Measurement) (err error) {
			if p.CPU == SameCPU { // Unlocked goroutines cannot be pinned, but GOMAXPROCS=1 makes them share a thread.
				previous := runtime.GOMAXPROCS(1)
				defer runtime.GOMAXPROCS(previous)
			}
			counter, err = passOverChannels(ctx, trips)
			return err
		}
	}
	return trial, nil
}

func (p *PingPong) cpus() (cpuPair, error) {
	if p.CPU == SameCPU {
		return sameCPU(), nil
	}
	return differentCPUs()
}

// passOverChannels returns the counter after so many round trips between two goroutines.
func passOverChannels(ctx context.Context, trips int, options ...allcores.Option) (int, error) {
	there := make(chan int)
	back := make(chan int)
	counter := 0
	party := func(_ context.Context, side int) error {
		if side == 1 {
			for received := range there {
				back <- received + 1
			}
			return nil
		}
		for counter < 2*trips {
			there <- counter + 1
			counter = <-back
		}
		close(there)
		return nil
	}
	// Each party waits for the other, so once one has started, the other must too.
	err := allcores.For(context.WithoutCancel(ctx), 2, party, append(options, allcores.Workers(2))...)
	return counter, err
}
