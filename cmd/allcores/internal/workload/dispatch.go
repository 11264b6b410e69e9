package workload

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/allcores/allcores"
)

// Dispatch hands out empty tasks, so that it measures nothing but the handing out.
type Dispatch struct {
	Via   Dispatcher `help:"channel (a pool on one), goroutines (one for each task), pool (allcores), or cpp (mutex and condition variable)." enum:"channel,goroutines,pool,cpp" default:"pool"`
	Tasks Count      `help:"How many tasks (default: 100000, or 100000000 with --full)." placeholder:"N"`
}

// A Dispatcher is a way to hand out tasks.
type Dispatcher string

// The dispatchers.
const (
	DispatchChannel    Dispatcher = "channel"
	DispatchGoroutines Dispatcher = "goroutines"
	DispatchPool       Dispatcher = "pool"
	DispatchCPP        Dispatcher = "cpp"
)

// dispatchQueue is the number of tasks that may wait, in each dispatcher that has a queue.
const dispatchQueue = 4096

// Help implements the flag parser's interface.
func (*Dispatch) Help() string { return example("dispatch --via channel --tasks 1000000 --bench") }

// NewTrial implements Workload.
func (d *Dispatch) NewTrial(ctx context.Context, env *Env) (*Trial, error) {
	tasks := d.Tasks.or(env.size(1e5, 1e8))
	workers := runtime.GOMAXPROCS(0)
	var ran int
	trial := &Trial{Ops: tasks, Answer: func() (string, error) { return checkAnswer(ran, tasks) }}

	switch d.Via {
	case DispatchCPP:
		program, err := compileNative(ctx, env, "dispatch.cpp")
		if err != nil {
			return nil, err
		}
		trial.Run = program.runFunc(&ran, tasks, workers, dispatchQueue)
	case DispatchChannel:
		trial.Run = func(context.Context, *Measurement) error {
			ran = int(channelPool(tasks, workers, dispatchQueue, func(int) uint64 { return 1 }))
			return nil
		}
	case DispatchGoroutines:
		trial.Run = func(context.Context, *Measurement) error {
			ran = dispatchToGoroutines(tasks)
			return nil
		}
	default:
		trial.Run = func(ctx context.Context, _ *Measurement) (err error) {
			ran, err = dispatchToPool(ctx, tasks, workers)
			return err
		}
	}
	return trial, nil
}

// dispatchToGoroutines returns the number of tasks that ran. One counter is both the check and the means to wait, so
// that a task costs one atomic addition, as it would with a WaitGroup.
func dispatchToGoroutines(tasks int) int {
	var ended atomic.Int64
	allEnded := new(sync.WaitGroup)
	allEnded.Add(1)
	task := func() {
		count := ended.Add(1)
		if count == int64(tasks) {
			allEnded.Done()
		}
	}
	for range tasks {
		go task()
	}
	allEnded.Wait()
	return int(ended.Load())
}

// dispatchToPool returns the number of tasks that ran.
func dispatchToPool(ctx context.Context, tasks, workers int) (int, error) {
	pool := allcores.NewPool(ctx, allcores.Workers(workers), allcores.Queue(dispatchQueue))
	for range tasks {
		if err := pool.Go(ctx, func(context.Context) error { return nil }); err != nil {
			break // The pool has stopped, and Wait says why.
		}
	}
	err := pool.Wait()
	return pool.Counters().Done, err
}
