package sched

// A pool's source is a queue of tasks, which admission.go keeps bounded. A pool ends in two steps. Wait closes it to
// submitters outside, while its own tasks may still add more. When no task runs and none is queued, it is sealed
// against all.

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
)

// Errors of Submit and Resize.
var (
	ErrClosed  = errors.New("allcores: the pool is closed, since Wait was called")
	ErrFull    = errors.New("allcores: the pool's queue is full")
	ErrNilTask = errors.New("allcores: the task is nil")
)

// maxPoolErrors is how many errors a pool keeps under KeepGoing, so that one that runs for days stays small.
const maxPoolErrors = 1000

// A Task is one piece of work for a pool.
type Task = func(context.Context) error

// A Pool is a group whose items are tasks that arrive over time.
type Pool struct {
	group
	tasks queue[Task]
	admission
	closed  atomic.Bool   // closed is true once only the pool's own tasks may submit.
	sealed  atomic.Bool   // sealed is true once nobody may.
	closing chan struct{} // closing is closed along with the pool, to wake the submitters that wait for room.
	failed  atomic.Int64  // failed counts the tasks that returned an error to the pool.
	refused atomic.Int64  // refused counts the tasks that came too late.
	futures poolFutures
	// lacksWorkers is true if all that is wrong with the pool is Workers(0), and no task has come so far.
	lacksWorkers atomic.Bool

	resizing sync.Mutex // resizing is held by Resize, and by Wait while it releases the pool's threads.
	waitOnce sync.Once
	err      error // err is the result of Wait.
}

// NewPool returns a pool. One that cannot start is stopped already, and gives the reason to all who use it.
func NewPool[O Option](ctx context.Context, opts []O) *Pool {
	p := &Pool{closing: make(chan struct{})}
	configure(&p.config, opts)
	p.start(ctx)
	return p
}

func (p *Pool) start(ctx context.Context) {
	p.source = p
	p.job = p.runTasks
	p.queued = true
	p.room.init()
	p.futures.guestLeft.init()
	p.lacksWorkers.Store(p.config.isOnlyWithoutWorkers())

	err := p.prepare(ctx, clock(), math.MaxInt, false)
	if err != nil {
		// The methods need a whole group, so a plain one stands in. Nothing in it can fail.
		p.config = Config{Workers: 1}
		_ = p.prepare(context.Background(), clock(), math.MaxInt, false)
	} else if p.config.Placement != nil {
		// Otherwise Submit would accept a task before the first worker finds that it cannot be placed.
		err = p.config.Placement.probe()
	}

	shards := 2 * runtime.GOMAXPROCS(0)
	if p.config.Workers == 1 && p.config.Adaptive == nil {
		// One worker must run the tasks in the order of submission.
		shards = 1
	}
	p.tasks.init(shards)
	// Together, the shards hold at most a quarter of the queue as credit.
	p.grant = max(1, min(p.config.Queue/4/len(p.tasks.shards), maxGrant))

	p.launch()
	if err != nil {
		p.abort(err)
	}
	p.watch() // An idle pool has no worker to poll the context.
}

// runTasks is a pool's job. Each batch is one task.
func (p *Pool) runTasks(w *Worker) {
	for {
		number, end := w.Next()
		if number >= end {
			return
		}
		// A waiting submitter needs to hear of the last task now. One that arms the notifier after this check asks
		// for the report itself, and then sees that Next has moved on.
		if p.room.armed.Load() {
			w.reportAndCheckUncut()
		}

		element := itemAt[Task](w, number)
		task := *element
		*element = nil // The segment lives on, and must not keep what the task refers to.
		err := task(w.Context())
		if err != nil {
			p.taskFailed(w, number, err)
		}
	}
}

func (p *Pool) taskFailed(w *Worker, number int, err error) {
	if err == errInFuture {
		w.noteFailure()
		return
	}
	failed := p.failed.Add(1)
	if p.config.KeepGoing && failed > maxPoolErrors {
		// Wait reports only the count of these.
		w.noteFailure()
		return
	}
	w.Fail(number, err)
}

// Submit queues a task. When the queue is full, it waits if mayBlock is true, and returns ErrFull if not.
func (p *Pool) Submit(ctx context.Context, task Task, mayBlock bool) error {
	if task == nil {
		return ErrNilTask
	}
	err := p.submit(ctx, task, mayBlock)
	if err == ErrClosed {
		p.refused.Add(1)
	}
	return err
}

func (p *Pool) submit(ctx context.Context, task Task, mayBlock bool) error {
	if ctx.Err() != nil || p.hasStopped() {
		p.lacksWorkers.Store(false) // Now that a task has come, Workers(0) is an error.
		return p.refusal(ctx)
	}
	// One of the pool's own tasks overfills the queue instead of waiting, since it could be waiting for itself. So does
	// a callback whose permit the pool's tasks may need.
	fromTask := p.isTask(ctx)
	evenIfFull := mayBlock && (fromTask || p.gate.isHeldBy(ctx))
	err := p.put(task, fromTask, evenIfFull)
	if err == ErrFull {
		return p.putWhenRoom(ctx, task, fromTask, mayBlock)
	}
	return err
}

// isTask reports whether a context is that of one of the pool's tasks, or is derived from one.
func (p *Pool) isTask(ctx context.Context) bool {
	return ctx.Value(&p.group) != nil
}

// Context returns a context that ends when the pool stops.
func (p *Pool) Context() context.Context {
	return p.context()
}

// put queues a task without waiting. Its ErrFull only means that the pool seems full.
func (p *Pool) put(task Task, fromTask, evenIfFull bool) error {
	s, written := p.tasks.lock()
	// trySeal takes this lock too, so either it sees the task, or the task is refused here.
	if p.closed.Load() && (!fromTask || p.sealed.Load()) {
		s.unlock(written)
		return ErrClosed
	}
	if s.credit <= 0 {
		reserved := p.reserve(s, evenIfFull)
		if !reserved {
			s.unlock(written)
			return ErrFull
		}
	}
	s.credit--
	element := s.add(&p.tasks.numbers)
	*element = task
	s.unlock(written + 1)
	p.maybeRecruit()
	return nil
}

// refusal says why a request was refused, once ctx has ended or the pool has stopped.
func (p *Pool) refusal(ctx context.Context) error {
	if !p.hasStopped() {
		return contextError(ctx)
	}
	_, reason := p.stopReason()
	if reason != nil {
		return reason
	}
	// Nothing went wrong, so it was Wait that stopped the pool.
	return ErrClosed
}

// Resize changes the limit, or under Adaptive the ceiling.
func (p *Pool) Resize(workers int) error {
	if workers < 1 {
		return tooSmall("Resize", workers, 1)
	}
	p.resizing.Lock()
	defer p.resizing.Unlock()
	if p.hasStopped() {
		return p.refusal(p.parent)
	}
	if p.config.Placement != nil {
		err := p.reserveThreads(workers, workers)
		if err != nil {
			return err
		}
	}
	if p.config.Adaptive != nil {
		p.config.Adaptive.setCeiling(workers)
	} else {
		p.limit.resize(workers)
	}
	return nil
}

// Wait closes the pool and waits for its tasks. Each call repeats their error or crash.
func (p *Pool) Wait() error {
	p.waitOnce.Do(p.closeAndWait)
	repeat(p.crash)
	if p.lacksWorkers.Load() {
		return nil
	}
	// Code that was written for errgroup ignores what Submit returns, and must not take lost tasks for done.
	refused := p.refused.Load()
	if p.err == nil && refused > 0 && !p.config.KeepGoing {
		return fmt.Errorf("%w, and has refused %d of its tasks: a task must submit with the context that it was "+
			"given, and a pool cannot be used again after Wait", ErrClosed, refused)
	}
	return p.err
}

func (p *Pool) closeAndWait() {
	p.closed.Store(true)
	close(p.closing)
	p.pollParent() // A context that has ended is the result even if the watch has not yet fired.
	p.checkFinished()
	// Tasks may call Resize, so they must have ended before its lock is taken.
	p.awaitWorkers()
	p.futures.awaitGuests()

	p.resizing.Lock()
	defer p.resizing.Unlock()
	p.wait()
	p.err = p.result()
	dropped := p.failed.Load() - maxPoolErrors
	if p.config.KeepGoing && dropped > 0 {
		p.err = errors.Join(p.err, fmt.Errorf("and %d more tasks failed", dropped))
	}
	unseen := p.futures.unseenPanic()
	if unseen != nil {
		p.err = errors.Join(p.err, unseen)
	}
}

// Counters describe a pool. They have the fields of allcores.Counters, which documents them.
type Counters struct {
	Workers int
	Running int
	Queued  int
	Done    int
	Failed  int
	Refused int
}

// Counters works the numbers out from the workers and the shards, so that counting costs a task nothing.
func (p *Pool) Counters() Counters {
	workers := int(p.limit.size.Load())
	failed := int(p.failed.Load() + p.futures.failed.Load())
	done, running := p.progress()
	accepted := 0
	for i := range p.tasks.shards {
		accepted += p.tasks.shards[i].written()
	}
	return Counters{
		Workers: workers,
		Running: running,
		Queued:  max(0, accepted-done-running),
		Done:    done,
		Failed:  failed,
		Refused: int(p.refused.Load()),
	}
}

// The methods below, with two in admission.go, make a pool a source.

func (p *Pool) claim(w *Worker, most int) span {
	// Each search starts at another shard, so that a busy shard cannot starve the others.
	w.claims++
	return p.tasks.claim(w.id+w.claims, most)
}

func (p *Pool) hasItems() bool {
	return p.tasks.hasItems()
}

func (p *Pool) workerIdle() {}

func (p *Pool) trySeal() bool {
	if !p.closed.Load() {
		return false
	}
	// While all shards are locked, no task can arrive between the look and the seal.
	for i := range p.tasks.shards {
		s := &p.tasks.shards[i]
		written := s.lock()
		defer s.unlock(written)
	}
	empty := !p.tasks.hasItems()
	p.sealed.Store(empty)
	return empty
}
