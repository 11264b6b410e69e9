package workload

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/allcores/allcores"
)

// Dispatch measures nothing but the handing out.
type Dispatch struct {
	Via   string `help:"channel (a pool on one), goroutines (one for each task), pool (allcores), or cpp (mutex and condition variable)." enum:"channel,goroutines,pool,cpp" default:"pool"`
	Tasks Count  `help:"How many tasks (default: 100000, or 100000000 with --full)." placeholder:"N"`
}

// Help implements the flag parser's interface.
func (*Dispatch) Help() string { return example("dispatch --via channel --tasks 1000000 --bench") }

// Prepare implements Workload.
func (d *Dispatch) Prepare(ctx context.Context, env *Env) (_ *Trial, err error) {
	const queue = 4096
	tasks, workers, ran := int(size(env, d.Tasks, 1e5, 1e8)), runtime.GOMAXPROCS(0), 0
	trial := &Trial{Ops: Count(tasks), Answer: func() (string, error) { return checked(ran, tasks) }}
	switch d.Via {
	case "cpp":
		trial.Run, err = native(ctx, env, "dispatch.cpp", &ran, tasks, workers, queue)
	case "channel":
		trial.Run = func(context.Context, *Measurement) error {
			ran = int(channelPool(tasks, workers, queue, func(int) uint64 { return 1 }))
			return nil
		}
	case "goroutines":
		trial.Run = func(context.Context, *Measurement) error {
			// One counter is both the check and the means to wait, as a WaitGroup would be.
			var ended atomic.Int64
			var last sync.WaitGroup
			last.Add(1)
			task := func() {
				if ended.Add(1) == int64(tasks) {
					last.Done()
				}
			}
			for range tasks {
				go task()
			}
			last.Wait()
			ran = int(ended.Load())
			return nil
		}
	default:
		trial.Run = func(ctx context.Context, _ *Measurement) error {
			pool := allcores.NewPool(ctx, allcores.Workers(workers), allcores.Queue(queue))
			for left := tasks; left > 0 && pool.Go(ctx, func(context.Context) error { return nil }) == nil; {
				left--
			}
			err := pool.Wait()
			ran = pool.Counters().Done
			return err
		}
	}
	return trial, err
}
