package executor

import (
	"context"

	"github.com/allcores/allcores/cmd/allcores/internal/job"
)

// A Background is what a script has left running, which cannot be found here.
type Background struct{}

// RunScript runs a spec until its own process exits.
func (m Measured) RunScript(ctx context.Context, spec *job.Spec) (job.Result, Background) {
	return m.Fresh.Run(ctx, spec), Background{}
}

// IsEmpty is always true.
func (Background) IsEmpty() bool { return true }

// HasFailed cannot tell.
func (Background) HasFailed() bool { return false }

// End does nothing.
func (Background) End() {}
