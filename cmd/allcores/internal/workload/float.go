package workload

import (
	"context"
	"fmt"
	"math"

	"github.com/allcores/allcores"
)

// Float sums t² - t over evenly spaced values of t. That is one chain of additions, which no compiler may reorder.
type Float struct {
	Via     FloatMethod `help:"go, c (at -O2), or reduce (Go on all workers)." enum:"go,c,reduce" default:"go"`
	Terms   Count       `help:"How many terms." default:"100000000"`
	Workers Count       `help:"Workers for reduce (default: the CPU budget)." placeholder:"N"`
}

// A FloatMethod is a way to compute the sum.
type FloatMethod string

// The methods.
const (
	FloatGo     FloatMethod = "go"
	FloatC      FloatMethod = "c"
	FloatReduce FloatMethod = "reduce"
)

// The values of t. native/float.c has the same.
const (
	firstT = 10000
	stepT  = 0.01
)

// Help implements the flag parser's interface.
func (*Float) Help() string { return example("float --via reduce") }

// NewTrial implements Workload.
func (f *Float) NewTrial(ctx context.Context, env *Env) (*Trial, error) {
	terms := int(f.Terms)
	var sum float64
	trial := &Trial{Answer: func() (string, error) { return checkSum(sum, terms) }}

	switch f.Via {
	case FloatC:
		program, err := compileNative(ctx, env, "float.c")
		if err != nil {
			return nil, err
		}
		trial.Run = program.runFunc(&sum, terms)
	case FloatReduce:
		workers := allcores.Workers(f.Workers.or(defaultWorkers()))
		trial.Run = func(ctx context.Context, _ *Measurement) (err error) {
			sum, err = allcores.Reduce(ctx, terms, sumTerms, add[float64], workers)
			return err
		}
	default:
		trial.Run = func(ctx context.Context, _ *Measurement) (err error) {
			sum, err = sumTerms(ctx, 0, terms)
			return err
		}
	}
	return trial, nil
}

func add[T float64 | uint64](a, b T) T { return a + b }

func sumTerms(_ context.Context, lo, hi int) (float64, error) {
	var sum float64
	for i := lo; i < hi; i++ {
		t := firstT + stepT*float64(i)
		sum += t*t - t
	}
	return sum, nil
}

// checkSum compares a sum with the closed form. It allows for rounding, which depends on the order of the additions.
func checkSum(sum float64, terms int) (string, error) {
	n := float64(terms)
	want := n*(firstT*firstT-firstT) + (2*firstT-1)*stepT*n*(n-1)/2 + stepT*stepT*(n-1)*n*(2*n-1)/6
	if math.Abs(sum/want-1) < 1e-7 {
		return fmt.Sprintf("%e", sum), nil
	}
	return checkAnswer(sum, want)
}
