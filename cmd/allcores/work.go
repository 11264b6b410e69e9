package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/allcores/allcores/cmd/allcores/internal/lab"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
	"github.com/allcores/allcores/cmd/allcores/internal/ui/report"
	"github.com/allcores/allcores/cmd/allcores/internal/workload"
)

// workCommand runs one workload once. Each workload is a subcommand of it.
type workCommand struct {
	workload.All
	Full     bool   `help:"Use the published size."`
	Profile  string `help:"Save a CPU profile, a heap profile and an execution trace in this directory." placeholder:"DIR"`
	Bench    bool   `help:"Print the measurement in Go's benchmark format, on stderr."`
	CacheDir string `help:"Keep compiled contenders and generated inputs in this directory." name:"cache" placeholder:"DIR"`
	ForLab   bool   `help:"Exit with a status of its own if the workload cannot run here." hidden:""`
}

func (*workCommand) Help() string {
	return `A workload checks its own answer, and prints it.

Example:

  allcores work primes --to 200000 --workers 50 --lock-threads --stats`
}

func (c *workCommand) Run(ctx context.Context, h *host, con *ui.Console, parsed *kong.Context) error {
	selected := parsed.Selected().Target.Addr().Interface().(workload.Workload)
	env := &workload.Env{Full: c.Full, Cache: c.CacheDir, Host: h}
	m, err := c.measure(ctx, selected, env)
	closeErr := env.Close()

	if len(m.Workers) > 0 {
		con.Err.Printf("%s", report.WorkerTable(m.Workers))
	}
	switch {
	case errors.Is(err, workload.ErrWrongAnswer):
		con.Notef("%v", err)
		return errFailed
	case err != nil && c.ForLab:
		// The lab quotes this line in its report, where the prefix of the library's errors would be noise.
		con.Err.Printf("%s\n", text.SafeLines(strings.TrimPrefix(err.Error(), "allcores: ")))
		return exitStatus(lab.RefusalStatus)
	case err != nil:
		return err
	}
	if err := c.show(con, m); err != nil {
		return err
	}
	return closeErr
}

// measure sets up a trial and runs it once. The trial runs on another goroutine, so that it can be left behind after
// a signal: if it looked for one itself, that would be part of what is measured.
func (c *workCommand) measure(
	ctx context.Context, w workload.Workload, env *workload.Env,
) (workload.Measurement, error) {
	trial, err := w.NewTrial(ctx, env)
	if err != nil {
		return workload.Measurement{}, err
	}

	var m workload.Measurement
	run := func() (err error) {
		m, err = trial.Measure(ctx)
		return err
	}
	ended := make(chan error, 1)
	go func() {
		if c.Profile == "" {
			ended <- run()
		} else {
			ended <- workload.Profile(c.Profile, run)
		}
	}()
	select {
	case err := <-ended:
		return m, err
	case <-ctx.Done():
	}

	// A trial that has started processes gets some time to end them.
	select {
	case <-ended: //nolint:errcheck // The signal is the reason.
	case <-time.After(signalGrace):
	}
	return workload.Measurement{}, ctx.Err()
}

func (c *workCommand) show(con *ui.Console, m workload.Measurement) error {
	if _, err := fmt.Fprintln(con.Out, m.Answer); err != nil {
		return err
	}
	switch {
	case c.Bench:
		con.Err.Printf("%s\n", report.BenchmarkLine(m.Metrics))
	case con.ShowsProgress():
		con.Notef("it took %s", text.Duration(m.Elapsed))
	}
	return nil
}
