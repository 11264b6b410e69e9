package workload

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/allcores/allcores"
)

// Float is one chain of additions, which no compiler may reorder.
type Float struct {
	Via     string `help:"go, c (at -O2), or reduce (Go on all workers)." enum:"go,c,reduce" default:"go"`
	Terms   Count  `help:"How many terms." default:"100000000"`
	Workers Count  `help:"Workers for reduce (default: the CPU budget)." placeholder:"N"`
}

func sumTerms(_ context.Context, lo, hi int) (sum float64, _ error) {
	for i := lo; i < hi; i++ {
		t := 10000 + 0.01*float64(i)
		sum += t*t - t
	}
	return sum, nil
}

// Help implements the flag parser's interface.
func (*Float) Help() string { return example("float --via reduce") }

// Prepare implements Workload.
func (f *Float) Prepare(ctx context.Context, env *Env) (_ *Trial, err error) {
	var sum float64
	workers := allcores.Workers(cmp.Or(int(f.Workers), defaultWorkers()))
	trial := &Trial{
		Run: func(ctx context.Context, _ *Measurement) (err error) {
			if f.Via == "reduce" {
				sum, err = allcores.Reduce(ctx, int(f.Terms), sumTerms, func(a, b float64) float64 { return a + b }, workers)
			} else {
				sum, err = sumTerms(ctx, 0, int(f.Terms))
			}
			return err
		},
		Answer: func() (string, error) {
			const first, step = 10000, 0.01
			n := float64(f.Terms)
			want := n*(first*first-first) + (2*first-1)*step*n*(n-1)/2 + step*step*(n-1)*n*(2*n-1)/6
			if !(math.Abs(sum/want-1) < 1e-7) {
				return checked(sum, want)
			}
			return fmt.Sprintf("%e", sum), nil
		},
	}
	if f.Via == "c" {
		trial.Run, err = native(ctx, env, "float.c", &sum, int(f.Terms))
	}
	return trial, err
}
