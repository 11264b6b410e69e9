package machine

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/allcores/allcores"
)

// A Placement says where and how a process runs. What it leaves out is inherited.
type Placement struct {
	Pin   allcores.CPUSet
	Nice  *int
	Quota float64 // Quota is in CPUs.
}

// Budget returns what a process gets under the placement.
func (p Placement) Budget() Budget {
	budget := ReadBudget()
	if p.Pin != nil {
		budget.Allowed = p.Pin
	}
	if p.Quota > 0 {
		budget.Quota = p.Quota
	}
	return budget
}

// ThreadOptions give the library's workers the placement's nice value, and one of its CPUs each. Such a worker's
// thread ends with it, so the worker is free to change that thread further.
func (p Placement) ThreadOptions() []allcores.Option {
	var options []allcores.Option
	if p.Pin != nil {
		options = append(options, allcores.PinTo(p.Pin...))
	}
	if p.Nice != nil {
		options = append(options, allcores.Nice(*p.Nice))
	}
	return options
}

// OnThread calls f on a thread that has the placement's CPUs and nice value. A child that f starts inherits both.
func (p Placement) OnThread(f func() error) error {
	if p.Pin == nil && p.Nice == nil {
		return f()
	}
	var result error
	err := allcores.For(context.Background(), 1, func(context.Context, int) error {
		if p.Pin != nil {
			result = PinThread(p.Pin)
		}
		if result == nil {
			result = f()
		}
		return nil
	}, p.ThreadOptions()...)
	if err != nil {
		return err
	}
	return result
}

// Unsupported returns the error for a feature that this system lacks.
func Unsupported(feature string) error {
	return fmt.Errorf("%s on %s: %w", feature, runtime.GOOS, errors.ErrUnsupported)
}

// CheckNice refuses a value that no process can have, without trying it.
func CheckNice(nice int) error {
	if nice < -20 || nice > 19 {
		return fmt.Errorf("nice %d is out of range: it goes from -20 to 19", nice)
	}
	return nil
}
