package workload

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/allcores/allcores"
)

// IO stands for calls to a service that takes any number of callers.
type IO struct {
	Units   Count         `help:"How many units (default: 200, or 3000 with --full)." placeholder:"N"`
	Wait    time.Duration `help:"How long each waits (default: 2ms, or 5ms with --full)." placeholder:"2ms"`
	Hashes  uint16        `help:"Hashes that each computes as well." placeholder:"N"`
	Workers string        `help:"A number, or adaptive." default:"adaptive"`
}

// Help implements the flag parser's interface.
func (*IO) Help() string { return example("io --units 3000 --workers adaptive") }

// NewTrial implements Workload.
func (w *IO) NewTrial(_ context.Context, env *Env) (*Trial, error) {
	units := w.Units.or(env.size(200, 3000))
	wait := w.Wait
	if wait == 0 {
		wait = time.Duration(env.size(2, 5)) * time.Millisecond
	}
	limit, err := w.limit(units)
	if err != nil {
		return nil, err
	}

	want := hashBytes(0, int(w.Hashes), allocate(8))
	var right atomic.Int64
	return &Trial{
		Run: func(ctx context.Context, _ *Measurement) error {
			right.Store(0)
			return allcores.For(ctx, units, func(context.Context, int) error {
				time.Sleep(wait)
				var buffer [8]byte
				hash := hashBytes(0, int(w.Hashes), buffer[:])
				if hash == want {
					right.Add(1)
				}
				return nil
			}, limit)
		},
		Answer: func() (string, error) { return checkAnswer(int(right.Load()), units) },
	}, nil
}

func (w *IO) limit(units int) (allcores.Option, error) {
	if w.Workers == "adaptive" {
		return allcores.Adaptive(units), nil
	}
	workers, err := strconv.Atoi(w.Workers)
	if err != nil {
		var none allcores.Option
		return none, errors.New("--workers takes a number, or adaptive")
	}
	return allcores.Workers(workers), nil
}
