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

// Prepare implements Workload.
func (w *IO) Prepare(_ context.Context, env *Env) (*Trial, error) {
	units, wait := int(size(env, w.Units, 200, 3000)), size(env, w.Wait, 2*time.Millisecond, 5*time.Millisecond)
	limit := allcores.Adaptive(units)
	if workers, err := strconv.Atoi(w.Workers); err == nil {
		limit = allcores.Workers(workers)
	} else if w.Workers != "adaptive" {
		return nil, errors.New("--workers takes a number, or adaptive")
	}
	want := hashBytes(0, int(w.Hashes), allocate(8))
	var right atomic.Int64
	return &Trial{
		Run: func(ctx context.Context, _ *Measurement) error {
			right.Store(0)
			return allcores.For(ctx, units, func(context.Context, int) error {
				var buffer [8]byte
				if time.Sleep(wait); hashBytes(0, int(w.Hashes), buffer[:]) == want {
					right.Add(1)
				}
				return nil
			}, limit)
		},
		Answer: func() (string, error) { return checked(int(right.Load()), units) },
	}, nil
}
