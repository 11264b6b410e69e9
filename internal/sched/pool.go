package sched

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
	ErrClosed = errors.New("allcores: the pool is closed, since Wait was called")
	ErrFull   = errors.New("allcores: the pool's queue is full")
)

// MaxPoolErrors is how many errors a pool keeps under KeepGoing, so that one that runs for days stays small.
const MaxPoolErrors = 1000

// A Task is one piece of work for a pool.
type Task = func(context.Context) error

// A Pool is a crew whose items are tasks that arrive over time.
type Pool struct {
	crew
	tasks queue[Task]
	admission
	closed  atomic.Bool // to submitters outside the pool
	sealed  atomic.Bool // to all
	closing chan struct{}
	failed  atomic.Int64

	resizing sync.Mutex
	waited   sync.Once
	err      error
}

// NewPool returns a pool. One that cannot start gives the reason to all who use it.
func NewPool[O Option](ctx context.Context, opts []O) *Pool {
	p := &Pool{closing: make(chan struct{})}
	configure(&p.config, opts)
	p.source, p.job, p.endless = p, p.runTasks, true
	p.vacancy.init()
	failure := p.prepare(ctx, clock(), math.MaxInt, false)
	if failure != nil { // an empty crew stands in, to be stopped at once
		p.config = Config{Workers: 1}
		_ = p.prepare(context.Background(), clock(), math.MaxInt, false) // nothing is left that could fail
	} else if p.config.Placement != nil {
		failure = p.config.Placement.probe()
	}
	lanes := 2 * runtime.GOMAXPROCS(0)
	if p.config.Workers == 1 && p.config.Adaptive == nil {
		lanes = 1 // keeps the order of submission
	}
	p.tasks.init(lanes)
	p.grant = max(1, min(p.config.Queue/4/len(p.tasks.lanes), maxGrant))
	p.launch()
	if failure != nil {
		p.abort(failure)
	}
	p.watch()
	return p
}

func (p *Pool) runTasks(w *Worker) {
	for number, end := w.Next(); number < end; number, end = w.Next() {
		// Checked after the claim: a submitter that arms the bell any later sees the claim for itself.
		if p.vacancy.armed.Load() {
			w.catchUp()
		}
		place := item[Task](w, number)
		task := *place
		*place = nil
		if err := task(w.context); err != nil && (p.failed.Add(1) <= MaxPoolErrors || !p.config.KeepGoing) {
			w.Fail(number, err)
		}
	}
}

// Submit queues a task. When the queue is full, it waits if mayBlock, and returns ErrFull if not.
func (p *Pool) Submit(ctx context.Context, task Task, mayBlock bool) error {
	if task == nil {
		return errors.New("allcores: the task is nil")
	}
	if ctx.Err() != nil || p.cancelled() {
		return p.refusal(ctx)
	}
	// A task that waited for room could be waiting for itself.
	nested := ctx.Value(&p.crew) != nil
	err := p.put(task, nested, nested && mayBlock)
	if err != nil && errors.Is(err, ErrFull) { // the call would cost each task a nanosecond
		err = p.putWhenRoom(ctx, task, nested, mayBlock)
	}
	return err
}

func (p *Pool) put(task Task, nested, evenIfFull bool) error {
	lane, written := p.tasks.lock()
	// Checked under the lane's lock, which seal takes: the task is either seen there or refused here.
	if p.closed.Load() && (!nested || p.sealed.Load()) {
		lane.unlock(written)
		return ErrClosed
	}
	if lane.credit <= 0 && !p.fund(lane, evenIfFull) {
		lane.unlock(written)
		return ErrFull
	}
	lane.credit--
	*lane.add(&p.tasks.numbers) = task
	lane.unlock(written + 1)
	p.offer()
	return nil
}

// refusal says why a task was not taken, once ctx or the pool has ended.
func (p *Pool) refusal(ctx context.Context) error {
	if p.cancelled() {
		if err := p.stopReason(); err != nil {
			return err
		}
		return ErrClosed
	}
	return contextError(ctx)
}

// Resize changes the limit, or under Adaptive the ceiling.
func (p *Pool) Resize(workers int) error {
	var check Config
	if check.Require("Resize", workers, 1); check.Err != nil {
		return check.Err
	}
	p.resizing.Lock()
	defer p.resizing.Unlock()
	if p.cancelled() {
		return p.refusal(p.parent)
	}
	if p.config.Placement != nil {
		if err := p.reserveThreads(workers, workers); err != nil {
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

// Wait closes the pool and waits for its tasks.
func (p *Pool) Wait() error {
	p.waited.Do(func() {
		p.closed.Store(true)
		close(p.closing)
		p.cancelled()
		p.checkFinished()
		p.awaitWorkers()
		p.resizing.Lock() // wait hands back the threads that Resize reserves
		defer p.resizing.Unlock()
		p.wait()
		p.err = p.result()
		if dropped := p.failed.Load() - MaxPoolErrors; dropped > 0 && p.config.KeepGoing {
			p.err = errors.Join(p.err, fmt.Errorf("and %d more tasks failed", dropped))
		}
	})
	p.raise()
	return p.err
}

// Counters are the numbers of a pool's tasks in each state.
type Counters struct {
	Workers int // the limit at this moment
	Running int
	Queued  int
	Done    int // returned, with or without an error
	Failed  int // returned an error
}

// Counters adds up what the workers count for themselves, so that counting costs a task nothing.
func (p *Pool) Counters() Counters {
	counters := Counters{Workers: int(p.limit.size.Load()), Failed: int(p.failed.Load())}
	counters.Done, counters.Running = p.progress()
	for i := range p.tasks.lanes {
		counters.Queued += p.tasks.lanes[i].written()
	}
	counters.Queued = max(0, counters.Queued-counters.Done-counters.Running)
	return counters
}

func (p *Pool) claim(w *Worker, most int) span {
	w.visits++ // each lane gets its turn at the front
	return p.tasks.claim(w.id+w.visits, most)
}

func (p *Pool) hasItems() bool { return p.tasks.hasItems() }

func (p *Pool) seal() bool {
	if !p.closed.Load() {
		return false
	}
	lanes := p.tasks.lanes
	for i := range lanes {
		defer lanes[i].unlock(lanes[i].lock())
	}
	p.sealed.Store(!p.tasks.hasItems())
	return p.sealed.Load()
}
