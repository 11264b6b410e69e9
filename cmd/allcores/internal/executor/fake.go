package executor

import (
	"context"
	"io"
	"syscall"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/job"
)

// A Fake is an executor for tests. It starts no process: the function says what each job would do. Under
// testing/synctest, the jobs take no real time.
type Fake func(spec *job.Spec) Behaviour

// A Behaviour is what a fake job does: it prints, takes some time, and ends.
type Behaviour struct {
	Stdout, Stderr string
	Takes          time.Duration
	// Effect, if set, is called when the job has run to its end.
	Effect func()
	Code   int
	Signal syscall.Signal // Signal, if set, ends the job in place of Code.
}

// Run implements job.Executor.
func (f Fake) Run(ctx context.Context, spec *job.Spec) job.Result {
	result := job.Result{Start: time.Now()}
	result.Status, result.Cause = act(ctx, spec, f(spec))
	result.Wall = time.Since(result.Start)
	return result
}

func act(ctx context.Context, spec *job.Spec, behaviour Behaviour) (job.Status, error) {
	if err := writeFake(spec.Stdout, behaviour.Stdout); err != nil {
		return job.Status{Kind: job.Broken, Code: job.NoCode}, err
	}
	if err := writeFake(spec.Stderr, behaviour.Stderr); err != nil {
		return job.Status{Kind: job.Broken, Code: job.NoCode}, err
	}
	var timeout <-chan time.Time
	if spec.Timeout > 0 {
		timeout = time.After(spec.Timeout)
	}
	select {
	case <-ctx.Done():
		return job.Status{Kind: job.Stopped, Code: job.NoCode}, nil
	case <-timeout:
		return job.Status{Kind: job.TimedOut, Code: job.NoCode}, nil
	case <-time.After(behaviour.Takes):
	}
	if behaviour.Effect != nil {
		behaviour.Effect()
	}
	if behaviour.Signal != 0 {
		return job.Status{Kind: job.Signaled, Code: job.NoCode, Signal: behaviour.Signal}, nil
	}
	return job.Status{Kind: job.Exited, Code: behaviour.Code}, nil
}

func writeFake(to io.Writer, output string) error {
	if to == nil || output == "" {
		return nil
	}
	_, err := io.WriteString(to, output)
	return err
}
