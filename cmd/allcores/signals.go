package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/proc"
)

// patience is how long after a signal another one is taken for its echo, as from a wrapper that passes it on.
const patience = 2 * time.Second

// An interruption ends a context on a signal, so that jobs stop and scratch space is removed.
// Subcommands that take no context leave signals alone.
type interruption struct{ ctx context.Context }

func (i *interruption) context() context.Context {
	var cancel context.CancelCauseFunc
	i.ctx, cancel = context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	for _, stopping := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT} {
		if !signal.Ignored(stopping) {
			signal.Notify(signals, stopping)
		}
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a closed stdout becomes an error, and not sudden death
	go func() {
		first := (<-signals).(syscall.Signal)
		cancel(proc.Signalled{Signal: first})
		for since := time.Now(); time.Since(since) < patience; {
			<-signals
		}
		os.Exit(128 + int(first))
	}()
	return i.ctx
}

// outcome puts the signal, if there was one, in the place of its effects.
func (i *interruption) outcome(err error) error {
	if i.ctx == nil || i.ctx.Err() == nil {
		return err
	}
	return context.Cause(i.ctx)
}
