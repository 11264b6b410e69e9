package job

import (
	"context"
	"errors"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
)

// An OutputMode says what the loop does with a job's stdout and stderr.
type OutputMode int

// The modes.
const (
	// OutputWhole holds the output until the attempt is Finished.
	OutputWhole OutputMode = iota
	// OutputByLine passes whole lines on as they come.
	OutputByLine
	// OutputBySpec leaves the output to the writers in the job's Spec.
	OutputBySpec
)

// A Loop runs jobs.
type Loop struct {
	Executor Executor
	// Build returns the spec for a record. An error fails that job, and no other.
	Build    func(record input.Record, slot int) (Spec, error)
	Listener Listener

	// Retry reports whether an attempt is to be followed by another. If it is nil, none is.
	Retry func(*Attempt) bool
	// KeepOrder makes the jobs that have printed something finish in the order of their records.
	KeepOrder bool
	Halt      Halt
	// Delay is the least time between two starts. RetryDelay comes before a job's second attempt, and then doubles.
	Delay, RetryDelay time.Duration

	Output OutputMode
	// MaxOutput ends a job that prints more bytes than this on one stream. It is 0 for no limit.
	MaxOutput int64
}

// RetryFailures returns a Loop.Retry that runs a failed job again, up to so many times.
func RetryFailures(times int) func(*Attempt) bool {
	return func(attempt *Attempt) bool { return !attempt.OK() && attempt.Number <= times }
}

// A run is the state of one call of Loop.Run.
type run struct {
	*Loop
	pool   *Pool
	stop   context.CancelCauseFunc
	window *window
	order  *reorderBuffer
	spill  store.TempDir
	halter halter

	// nextToStart is held by the one attempt that waits out the Delay, and guards lastStart.
	nextToStart chan struct{}
	lastStart   time.Time
	// blockTaken is told when the job of the latest block has started.
	blockTaken chan struct{}
}

func (l *Loop) newRun(pool *Pool, stop context.CancelCauseFunc) *run {
	slots := 1
	if pool != nil {
		slots = pool.Size()
	}
	return &run{
		Loop:        l,
		pool:        pool,
		stop:        stop,
		window:      newWindow(slots),
		order:       newReorderBuffer(),
		halter:      halter{Halt: l.Halt},
		nextToStart: make(chan struct{}, 1),
		blockTaken:  make(chan struct{}, 1),
	}
}

// Run runs a job for each record on the pool. A job that fails is not an error. An error from the records ends the
// reading, and is returned once the jobs before it have run.
//
// When ctx ends, running jobs are stopped, and all that has run is still reported.
func (l *Loop) Run(ctx context.Context, pool *Pool, records input.Records) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	r := l.newRun(pool, stop)

	runErr := pool.run(ctx, stop, func(submit func(task) error) error { return r.feed(ctx, records, submit) })
	drainErr := r.order.drain(r.finish)
	if errors.Is(runErr, ErrHalt) {
		runErr = l.Listener(Halted{})
	}
	removeErr := r.spill.Remove()
	if runErr != nil {
		return runErr
	}
	return errors.Join(drainErr, removeErr)
}

// RunOne runs one job on the calling goroutine, in slot 1, and returns the result of its last attempt.
func (l *Loop) RunOne(ctx context.Context, record input.Record) (Result, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	r := l.newRun(nil, stop)
	result, err := r.runJob(ctx, record, 0, 1)
	return result, errors.Join(err, r.spill.Remove())
}

// feed submits a task for each record. It stays a bounded way ahead of the jobs that have finished.
func (r *run) feed(ctx context.Context, records input.Records, submit func(task) error) error {
	jobs := 0
	for record, err := range records {
		if err != nil {
			return err
		}
		r.window.enter(ctx, record)
		turn := int64(jobs)
		err := submit(func(ctx context.Context, slot int) error {
			_, err := r.runJob(ctx, record, turn, slot)
			return err
		})
		if err != nil {
			return err
		}
		if record.Stdin != nil { // A block may be large, so only one is read ahead of the running jobs.
			select {
			case <-r.blockTaken:
			case <-ctx.Done():
			}
		}
		jobs++
	}
	return r.Listener(Counted{Jobs: jobs})
}

// runJob makes attempts until one is the last, and reports each. It makes none if the run ends first.
func (r *run) runJob(ctx context.Context, record input.Record, turn int64, slot int) (Result, error) {
	notRun := Result{Kind: Stopped, Code: NoCode}
	giveBack, err := r.admit(ctx, 1)
	if err != nil {
		return notRun, err
	}
	if !r.halter.begin() {
		giveBack()
		return notRun, nil
	}
	if record.Stdin != nil {
		r.blockTaken <- struct{}{}
	}

	for number := 1; ; number++ {
		attempt := &Attempt{Record: record, Number: number, Slot: slot, turn: turn}
		err := r.try(ctx, attempt, giveBack)
		if err != nil {
			return attempt.Result, err
		}
		attempt.WillRetry = r.Retry != nil && ctx.Err() == nil && r.Retry(attempt)
		if err := r.Listener(Ended{attempt}); err != nil {
			attempt.release()
			return attempt.Result, err
		}
		if !attempt.WillRetry {
			return attempt.Result, r.endJob(attempt)
		}
		if err := r.finish(attempt); err != nil {
			return attempt.Result, err
		}
		giveBack, err = r.admit(ctx, number+1)
		if err != nil {
			return attempt.Result, err
		}
	}
}

// endJob reports a job's last attempt. It counts a failure first, because reporting may wait for a slow reader, and no
// further job should start meanwhile if the run is to halt.
func (r *run) endJob(attempt *Attempt) error {
	attempt.Record.Stdin.Release()
	haltErr := r.halter.end(!attempt.OK())
	if err := r.finishInTurn(attempt); err != nil {
		return err
	}
	return haltErr
}

// try runs an attempt, fills in its result and output, and gives its token back.
func (r *run) try(ctx context.Context, attempt *Attempt, giveBack func()) error {
	defer giveBack()
	spec, buildErr := r.Build(attempt.Record, attempt.Slot)
	spec.Slot = attempt.Slot
	attempt.Spec = spec
	if err := r.Listener(Starting{attempt}); err != nil {
		return err
	}
	attempt.Stdout = store.NewSpool(&r.spill)
	attempt.Stderr = store.NewSpool(&r.spill)
	if buildErr != nil {
		attempt.Result = NotStarted(buildErr)
		return nil
	}
	switch r.Output {
	case OutputWhole:
		r.executeWhole(ctx, attempt)
	case OutputByLine:
		r.executeByLine(ctx, attempt)
	case OutputBySpec:
		attempt.Result = r.Executor.Run(ctx, &attempt.Spec)
	}
	attempt.settleOutput()
	if r.pool != nil {
		r.pool.addCost(attempt.Result)
	}
	return nil
}

func (r *run) finishInTurn(attempt *Attempt) error {
	if !r.KeepOrder {
		return r.finish(attempt)
	}
	if attempt.Stdout.Size() > 0 || attempt.Stderr.Size() > 0 {
		return r.order.add(attempt.turn, attempt, r.finish)
	}
	// A job with nothing to print need not wait. It is logged at once, so a crash cannot make it run again.
	if err := r.finish(attempt); err != nil {
		return err
	}
	return r.order.add(attempt.turn, nil, r.finish)
}

func (r *run) finish(attempt *Attempt) error {
	defer attempt.release()
	if !attempt.WillRetry {
		defer r.window.leave(attempt.Record)
	}
	return r.Listener(Finished{attempt})
}
