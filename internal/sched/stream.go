package sched

// A stream has three parts. The feeder is a goroutine that reads the input and appends a cell for each item to a
// shard. Workers claim cells and write each result into its cell. The consumer is the caller, which yields the results.
//
// The cells are already in the order of the input, so an ordered stream needs no buffer to sort results, and no
// channel for each item: the consumer follows the workers through the same shard. In an unordered stream, workers also
// put each finished cell on a second queue, and the consumer reads that.
//
// The consumer cannot do the feeder's work, since an input that blocks would then hold back finished results.

import (
	"context"
	"errors"
	"iter"
	"math"
	"runtime"
	"sync/atomic"
	"time"
)

// A cell carries one item through a stream.
type cell[I, O any] struct {
	in  I
	out O
	// status is nil until the item is finished. Then it is succeeded or abandoned, or points to the error to yield.
	status atomic.Pointer[error]
}

// These statuses are told apart by their addresses.
var (
	succeeded = new(error)
	abandoned = new(error) // The item's error has stopped an unordered stream, or came after the stop.
)

// A stream is a group between a feeder and a consumer.
type stream[I, O any] struct {
	group
	f           func(context.Context, I) (O, error)
	results     queue[*cell[I, O]] // results has the finished cells of an unordered stream.
	inputEnded  atomic.Bool
	inputErr    error // inputErr is the error that has ended the input. It is written before inputEnded.
	cutoff      cutoff
	readAhead   readAhead
	room        notifier     // room wakes the feeder.
	resultReady notifier     // resultReady wakes the consumer.
	awaitedItem atomic.Int64 // awaitedItem is the item that the consumer of an ordered stream waits for.
	_           [cacheLine]byte
	inputs      shard[cell[I, O]]
	numbers     atomic.Int64 // numbers counts the item numbers that inputs has taken.
	consumed    atomic.Int64 // consumed counts the results that were yielded. It is updated now and then.
}

// Stream yields the result of f for each input. An error from the input is passed on in its place.
func Stream[I, O any, Opt Option](
	ctx context.Context, in iter.Seq2[I, error], f func(context.Context, I) (O, error), opts []Opt,
	yield func(O, error) bool,
) {
	var zero O
	s := &stream[I, O]{f: f}
	configure(&s.config, opts)
	if s.config.isOnlyWithoutWorkers() {
		refuseAnyInput(in, s.config.NoWorkers, yield)
		return
	}
	s.source = s
	s.job = s.runItems
	s.queued = true
	s.inputs.init()
	s.room.init()
	s.resultReady.init()
	nextResult := s.inOrder(s.inputs.head)
	if s.config.Unordered {
		s.results.init(runtime.GOMAXPROCS(0))
		nextResult = s.asFinished()
	}
	err := s.prepare(ctx, clock(), math.MaxInt, true)
	if err != nil {
		yield(zero, err)
		return
	}
	s.cutoff.init(&s.group, &s.consumed)
	s.readAhead.init(&s.config, int(s.limit.size.Load()), s.startedAt)
	s.launch()
	s.watch() // While the input blocks, there is no worker to poll the context.

	feederEnded := make(chan struct{})
	go func() {
		defer close(feederEnded)
		guard(func() { s.feed(in) }, s.recordCrash)
	}()
	hasReturned := false
	// This is deferred because yield runs the body of the caller's loop, which may panic.
	defer func() { s.end(feederEnded, hasReturned) }()
	s.yieldAll(nextResult, yield)
	hasReturned = true
}

// yieldAll yields the results, and then the reason if the stream was cut short.
func (s *stream[I, O]) yieldAll(next func() *cell[I, O], yield func(O, error) bool) {
	cutShort := s.consume(next, yield)
	if !cutShort {
		return
	}
	// The error is yielded before the wait for the feeder, so that the consumer can interrupt a blocked input.
	s.awaitWorkers()
	crashed, reason := s.stopReason()
	if reason != nil && !crashed {
		var zero O
		yield(zero, reason)
	}
}

// end stops the workers, waits for the feeder, and repeats any crash.
func (s *stream[I, O]) end(feederEnded <-chan struct{}, hasConsumerReturned bool) {
	s.stop(nil)
	s.wait()
	crashed, _ := s.stopReason()
	if hasConsumerReturned && !crashed {
		<-feederEnded
	} else {
		AwaitInputAfterCrash(feederEnded)
	}
	crashed, reason := s.stopReason() // The input may have crashed in the meantime.
	if crashed {
		repeat(reason)
	}
}

// AwaitInputAfterCrash waits a moment for the goroutine that reads an input, and reports whether that has ended. An
// input that blocks may be waiting for a deferred cancel, which runs only once the crash has gone on.
func AwaitInputAfterCrash(ended <-chan struct{}) bool {
	const patience = time.Second
	select {
	case <-ended:
		return true
	case <-time.After(patience):
		return false
	}
}

// refuseAnyInput stands in for a stream under Workers(0). It yields the reason as an error unless the input is empty.
func refuseAnyInput[I, O any](in iter.Seq2[I, error], reason error, yield func(O, error) bool) {
	var zero O
	for _, err := range in {
		yield(zero, errors.Join(err, reason))
		return
	}
}

// feed reads the input until that ends or the stream stops. It is the only writer of s.inputs.
func (s *stream[I, O]) feed(in iter.Seq2[I, error]) {
	if s.hasStopped() {
		return
	}
	done := s.context().Done()
	written := 0
	allowed := 0 // The feeder may write this many items in all before it must look at the consumer's count again.
	hasRoom := func() bool {
		allowed = int(s.consumed.Load()+s.limit.size.Load()) + s.readAhead.queue()
		return written < allowed
	}

	for value, err := range in {
		if err != nil && !s.config.KeepGoing {
			// The consumer hears of it now, since the input may take long to return.
			s.inputErr = err
			s.endInput()
			return
		}
		c := s.inputs.add(&s.numbers)
		c.in = value
		if err != nil {
			// The cell is finished from the start. Only this copy moves to the heap, so good items allocate nothing.
			inputErr := err
			c.status.Store(&inputErr)
		}
		written++
		s.inputs.unlock(written)
		s.maybeRecruit()

		if s.stopped.Load() || s.cutoff.excludes(written) {
			break
		}
		if written < allowed || hasRoom() {
			continue
		}
		s.readAhead.feederWaits()
		if !s.hasWork() && s.limit.free.Load() > 0 {
			s.readAhead.workerIdle()
		}
		gotRoom := s.room.await(done, hasRoom)
		if !gotRoom {
			break
		}
		s.readAhead.feederGoesOn(written, int(s.limit.size.Load()))
	}
	s.endInput()
}

func (s *stream[I, O]) endInput() {
	s.inputEnded.Store(true)
	s.resultReady.notify()
}

// runItems is a stream's job. Each batch is one item.
func (s *stream[I, O]) runItems(w *Worker) {
	var zero I
	for {
		number, end := w.Next()
		if number >= end {
			return
		}
		if s.cutoff.excludes(number) {
			continue
		}
		c := itemAt[cell[I, O]](w, number)
		if c.status.Load() == nil { // Otherwise the cell holds an error from the input.
			out, err := s.f(s.cutoff.contextFor(w, number), c.in)
			c.in = zero // The segment lives on, and must not keep what the input refers to.
			c.out = out
			status := s.recordResult(w, number, err)
			c.status.Store(status)
		}

		if s.config.Unordered {
			results, written := s.results.lock()
			element := results.add(&s.results.numbers)
			*element = c
			results.unlock(written + 1)
			s.resultReady.notify()
		} else if s.resultReady.armed.Load() && int(s.awaitedItem.Load()) == number {
			// Any other item would wake the consumer for nothing.
			s.resultReady.notify()
		}
	}
}

// recordResult returns the status for an item that has returned err, and stops the stream if it must.
func (s *stream[I, O]) recordResult(w *Worker, number int, err error) *error {
	if err == nil {
		return succeeded
	}
	itemErr := ItemError(&Failure{Index: number, Err: err})
	switch {
	case s.config.KeepGoing:
		w.noteFailure()
	case s.config.Unordered:
		w.Abort(itemErr)
		return abandoned
	default:
		s.cutoff.lower(number, itemErr)
	}
	return &itemErr
}

// The methods below make a stream a source. It is never sealed, since the consumer stops the group when it leaves.

func (s *stream[I, O]) claim(_ *Worker, most int) span { return s.inputs.claim(most) }
func (s *stream[I, O]) hasItems() bool                 { return s.inputs.hasItems() }
func (s *stream[I, O]) trySeal() bool                  { return false }
func (s *stream[I, O]) limitResized()                  { s.room.notify() }
func (s *stream[I, O]) itemsFinished(int)              {}
func (s *stream[I, O]) workerIdle()                    { s.readAhead.workerIdle() }
