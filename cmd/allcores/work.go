package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/alecthomas/kong"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
	"github.com/allcores/allcores/cmd/allcores/internal/workload"
)

type workCommand struct {
	workload.All
	Full     bool   `help:"Use the published size."`
	Profile  string `help:"Save a CPU profile, a heap profile and an execution trace in this directory." placeholder:"DIR"`
	Bench    bool   `help:"Print the measurement in Go's benchmark format, on stderr."`
	CacheDir string `help:"Keep compiled contenders and generated inputs in this directory." name:"cache" placeholder:"DIR"`
}

func (*workCommand) Help() string {
	return `A workload checks its own answer, and prints it.

Example:

  allcores work primes --to 200000 --workers 50 --lock-threads --stats`
}

func (c *workCommand) Run(ctx context.Context, con *ui.Console, parsed *kong.Context) (err error) {
	env := &workload.Env{Full: c.Full, Cache: c.CacheDir, Console: con}
	defer func() { err = cmp.Or(err, env.Close()) }()
	trial, err := parsed.Selected().Target.Addr().Interface().(workload.Workload).Prepare(ctx, env)
	if err != nil {
		return err
	}
	m, err := c.measure(ctx, trial)
	if errors.Is(err, workload.ErrWrongAnswer) {
		con.Notef("%v", err)
		return errFailed
	} else if err != nil {
		return err
	}
	if _, err = fmt.Fprintln(con.Out, m.Answer); c.Bench {
		con.Err.Printf("%s\n", m.BenchmarkLine())
	} else if con.ShowsProgress() {
		con.Notef("it took %s", text.Duration(m.Elapsed))
	}
	return err
}

// measure does not wait for the trial after a signal: looking for one would be part of what is measured.
func (c *workCommand) measure(ctx context.Context, trial *workload.Trial) (workload.Measurement, error) {
	var m workload.Measurement
	ended := make(chan error, 1)
	go func() {
		ended <- workload.Profile(c.Profile, func() (err error) { m, err = trial.Measure(ctx); return err })
	}()
	select {
	case err := <-ended:
		return m, err
	case <-ctx.Done():
		select {
		case <-ended: //nolint:errcheck // the signal is the reason
		case <-time.After(patience): // long enough to end what it has started
		}
		return workload.Measurement{}, ctx.Err()
	}
}
