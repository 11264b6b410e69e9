package testenv

import (
	"errors"

	"github.com/allcores/allcores/cmd/allcores/internal/executor"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/machine"
)

// A Host runs real processes for a package's tests. It refuses whatever would change the test's own process.
type Host struct{ fresh *executor.Fresh }

// NewHost returns a host.
func NewHost() Host { return Host{fresh: executor.NewFresh(executor.NewSession)} }

// Executor returns the executor that starts a fresh process for each job.
func (h Host) Executor() job.Executor { return h.fresh }

// Measured returns the executor that takes timed samples.
func (h Host) Measured() executor.Measured { return executor.Measured{Fresh: h.fresh, Host: h} }

// WithPool calls use with a new pool.
func (Host) WithPool(limit job.Limit, place machine.Placement, use func(*job.Pool) error) error {
	return use(job.NewPool(limit, place))
}

// PreparePlacement refuses a quota.
func (Host) PreparePlacement(place machine.Placement) error {
	if place.Quota > 0 {
		return errors.ErrUnsupported
	}
	return nil
}

// UnderQuota calls f, unless there is a quota.
func (Host) UnderQuota(quota float64, f func(leave func() error) error) (machine.Throttling, error) {
	if quota > 0 {
		return machine.Throttling{}, errors.ErrUnsupported
	}
	return machine.Throttling{}, f(func() error { return nil })
}

// AdoptOrphans fails.
func (Host) AdoptOrphans(func() error) error { return errors.ErrUnsupported }
