//go:build !linux

package proc

import "context"

// gated is a plain process here.
type gated struct{ process *process }

func startGated(ctx context.Context, cmd *Command) (*gated, error) {
	p, err := startPatiently(ctx, cmd)
	return &gated{p}, err
}

func (g *gated) run(ctx context.Context, cmd *Command) Result { return supervise(ctx, cmd, g.process) }
