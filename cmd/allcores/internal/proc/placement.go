package proc

import (
	"cmp"
	"context"
	"errors"
	"runtime"

	"github.com/allcores/allcores/internal/cpu"
)

// A Placement says where and how a process runs. What it leaves out is inherited.
type Placement struct {
	Pin   cpu.Set
	Nice  *int
	Quota float64 // in CPUs
}

// Budget returns what a process gets under the placement.
func (p Placement) Budget() cpu.Budget {
	budget := cpu.ReadBudget()
	if p.Pin != nil {
		budget.Allowed = p.Pin
	}
	budget.Quota = cmp.Or(p.Quota, budget.Quota)
	return budget
}

// Check tries the placement, and returns why it cannot be applied.
func (p Placement) Check() error {
	if err := p.onThread(func() error { return nil }); err != nil || p.Quota == 0 {
		return err
	}
	group, err := cpu.NewLimited(p.Quota)
	if err != nil {
		return err
	}
	return errors.Join(group.Enter(), group.Remove())
}

// onThread calls f on a thread that has the placement's CPUs and nice value, which children inherit.
func (p Placement) onThread(f func() error) error {
	if p.Pin == nil && p.Nice == nil {
		return f()
	}
	result := make(chan error)
	cpu.GoOnOwnThread(func() {
		err := p.applyToThread()
		if err == nil {
			err = f()
		}
		result <- err
	})
	return <-result
}

func (p Placement) applyToThread() error {
	if p.Pin != nil {
		if runtime.GOOS != "linux" { // elsewhere a child does not inherit from the thread
			return cpu.Unsupported("pinning a command")
		}
		if err := cmp.Or(p.Pin.CheckAllowed(), cpu.PinThread(p.Pin)); err != nil {
			return err
		}
	}
	if p.Nice == nil {
		return nil
	}
	if err := cpu.CheckNice(*p.Nice); err != nil {
		return err
	}
	return cpu.SetThreadNice(*p.Nice)
}

// Within runs f with this whole process under the quota, if there is one, and so all that f starts.
// Whatever is left under the quota after f is ended. If f calls leave, only its children so far stay under it.
func Within(quota float64, f func(leave func() error) error) (_ cpu.Throttling, err error) {
	group := cpu.ReadBudget().SetBy
	leave := func() error { return nil }
	if quota > 0 {
		limited, limitErr := cpu.NewLimited(quota)
		if limitErr != nil {
			return cpu.Throttling{}, limitErr
		}
		defer func() { err = errors.Join(err, limited.Remove()) }()
		// Moving in and out works on both versions of cgroups and needs no clone3, which some containers refuse.
		if err := limited.Enter(); err != nil {
			return cpu.Throttling{}, err
		}
		group, leave = limited.Cgroup, limited.Leave
	}
	before := group.Throttling()
	err = f(leave)
	after := group.Throttling()
	return cpu.Throttling{Periods: after.Periods - before.Periods, Throttled: after.Throttled - before.Throttled, Time: after.Time - before.Time}, err
}

// Measure is Run under a placement that holds from the command's first instruction, and with the true peak memory
// and the throttled time. Only one may run at a time.
func Measure(ctx context.Context, cmd *Command, place Placement) (result Result) {
	throttling, err := Within(place.Quota, func(leave func() error) error {
		var g *gated
		if err := place.onThread(func() (err error) { g, err = startGated(ctx, cmd); return err }); err != nil {
			return err
		}
		err := leave() // or the quota would hold up the reading of the clock
		result = g.run(ctx, cmd)
		return err
	})
	if err != nil {
		return startFailure(ctx, cmd, err)
	}
	result.Throttled = throttling.Time
	return result
}
