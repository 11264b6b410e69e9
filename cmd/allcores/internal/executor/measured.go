package executor

import (
	"context"

	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/machine"
)

// A Host makes the changes to this whole process that a measurement needs.
type Host interface {
	// PreparePlacement returns why a placement cannot be applied. It may start the whole program anew to get the
	// right to set a quota, so it must be called before any input is read or any job runs.
	PreparePlacement(place machine.Placement) error
	// UnderQuota calls f with this process under a quota, unless that is 0, and returns how much it was throttled.
	// If f calls leave, only the children that it has started so far stay under the quota.
	UnderQuota(quota float64, f func(leave func() error) error) (machine.Throttling, error)
	// AdoptOrphans makes this process the parent of the descendants that lose theirs while f runs.
	AdoptOrphans(f func() error) error
}

// Measured is Fresh under a placement that holds from the job's first instruction. Its results have the true peak
// memory and the throttled time. Under a quota, only one job may run at a time.
type Measured struct {
	Fresh *Fresh
	Host  Host
	Place machine.Placement
	// MindsMemory samples the total memory of the job's processes far more often, which slows the job a little.
	MindsMemory bool
}

// Run implements job.Executor.
func (m Measured) Run(ctx context.Context, spec *job.Spec) job.Result {
	// What a job leaves running is part of its cost, and would slow the next one down.
	whole := *spec
	whole.WaitForGroup = true

	wasStopped := watchForStops()
	var result job.Result
	hasStarted := false
	throttling, err := m.Host.UnderQuota(m.Place.Quota, func(leave func() error) error {
		var held *gated
		err := m.Place.OnThread(func() error {
			var err error
			held, err = m.startGated(ctx, &whole)
			return err
		})
		if err != nil {
			return err
		}
		hasStarted = true
		// Under the quota, this process could be held up just when it should read the clock.
		leaveErr := leave()
		peakTogether := watchMemory(held.process, m.MindsMemory)
		held.release()
		result = m.Fresh.supervise(ctx, &whole, held.process)
		result.PeakMemory = max(held.truePeak(result.PeakMemory), peakTogether())
		return leaveErr
	})
	if wasStopped() {
		result.Paused = true
	}
	if err != nil && hasStarted {
		result.Kind = job.Broken
		result.Cause = err
		return result
	}
	if err != nil {
		return startFailure(ctx, spec, err)
	}
	result.Throttled = throttling.Time
	return result
}
