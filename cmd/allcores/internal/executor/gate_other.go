//go:build !linux || portable

package executor

import (
	"context"

	"github.com/allcores/allcores/cmd/allcores/internal/job"
)

// A gated process is a plain one here, since a child's peak memory is its own.
type gated struct{ process *process }

func (m Measured) startGated(ctx context.Context, spec *job.Spec) (*gated, error) {
	p, err := m.Fresh.startSpec(ctx, spec)
	return &gated{process: p}, err
}

func (*gated) release() {}

func (*gated) truePeak(peak int64) int64 { return peak }

// watchMemory does nothing here, so a job's peak memory is that of its largest process.
func watchMemory(*process, bool) (stop func() int64) { return func() int64 { return 0 } }
