package sched

import (
	"context"
	"iter"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
)

// A slot carries one item through a stream.
type slot[I, O any] struct {
	in      I
	out     O
	outcome atomic.Pointer[error] // nil until the item is finished
}

var (
	succeeded = new(error)
	abandoned = new(error) // the item's error stopped the stream, or came after that
)

// A stream is a crew between a feeder, which reads the input, and the caller, which consumes the results.
type stream[I, O any] struct {
	crew
	f        func(context.Context, I) (O, error)
	results  queue[*slot[I, O]] // finished items, when the order does not matter
	fed      atomic.Bool        // the input has ended
	room     bell               // for the feeder
	ready    bell               // for the consumer
	awaited  atomic.Int64       // the item that the consumer of an ordered stream waits for
	_        [cacheLine]byte
	inputs   lane[slot[I, O]]
	numbers  atomic.Int64
	consumed atomic.Int64
}

// Stream yields f of each input. An error from the input is passed on in its place.
func Stream[I, O any, Opt Option](ctx context.Context, in iter.Seq2[I, error], f func(context.Context, I) (O, error),
	opts []Opt, yield func(O, error) bool,
) {
	var zero O
	s := &stream[I, O]{f: f}
	configure(&s.config, opts)
	s.source, s.job, s.endless = s, s.runItems, true
	s.inputs.init()
	s.room.init()
	s.ready.init()
	next := s.inOrder(s.inputs.head)
	if s.config.Unordered {
		s.results.init(runtime.GOMAXPROCS(0))
		next = s.asFinished()
	}
	if err := s.prepare(ctx, clock(), math.MaxInt, true); err != nil {
		yield(zero, err)
		return
	}
	s.launch()
	s.watch()

	var feeder sync.WaitGroup
	defer func() { // also when the consumer's loop body panics
		s.stop(nil)
		s.wait()
		feeder.Wait()
		s.raise()
	}()
	feeder.Go(func() { s.guard(func() { s.feed(in) }, nil) })
	if s.consume(next, yield) {
		// The error comes before the wait for the feeder, so that the consumer can interrupt a blocked input.
		s.awaitWorkers()
		if err := s.stopReason(); err != nil && !s.hasCrashed() {
			yield(zero, err)
		}
	}
}

func (s *stream[I, O]) feed(in iter.Seq2[I, error]) {
	if s.cancelled() {
		return
	}
	done := s.context().Done()
	written, allowed := 0, 0
	hasRoom := func() bool {
		allowed = int(s.consumed.Load()+s.limit.size.Load()) + min(s.config.Queue, math.MaxInt/2)
		return written < allowed
	}
	for value, err := range in {
		place := s.inputs.add(&s.numbers)
		place.in = value
		if err != nil {
			passed := err
			place.outcome.Store(&passed)
		}
		written++
		s.inputs.unlock(written)
		s.offer()
		if err != nil && !s.config.KeepGoing || s.stopped.Load() ||
			written >= allowed && !hasRoom() && !s.room.await(done, hasRoom) {
			break
		}
	}
	s.fed.Store(true)
	s.ready.ring()
}

func (s *stream[I, O]) runItems(w *Worker) {
	var zero I
	for number, end := w.Next(); number < end; number, end = w.Next() {
		place := item[slot[I, O]](w, number)
		if place.outcome.Load() == nil {
			out, err := s.f(w.context, place.in)
			place.in, place.out = zero, out
			place.outcome.Store(s.judge(w, number, err))
		}
		if s.config.Unordered {
			lane, written := s.results.lock()
			*lane.add(&s.results.numbers) = place
			lane.unlock(written + 1)
			s.ready.ring()
		} else if s.ready.armed.Load() && int(s.awaited.Load()) == number {
			s.ready.ring()
		}
	}
}

func (s *stream[I, O]) judge(w *Worker, number int, err error) *error {
	if err == nil {
		return succeeded
	}
	failure := ItemError(&Failure{Index: number, Err: err})
	if s.config.KeepGoing {
		return &failure
	}
	w.Abort(failure)
	return abandoned
}

// inOrder returns a function that gives the next item if that has finished.
func (s *stream[I, O]) inOrder(at *link[slot[I, O]]) func() *slot[I, O] {
	number, written := 0, 0
	return func() *slot[I, O] {
		if number == written {
			if written = s.inputs.written(); number == written {
				return nil
			}
		}
		if number == at.end() {
			at = at.next
		}
		place := &at.chunk.items[number-at.start]
		if place.outcome.Load() == nil {
			return nil
		}
		number++
		return place
	}
}

// asFinished returns a function that gives any finished item.
func (s *stream[I, O]) asFinished() func() *slot[I, O] {
	var ready []*slot[I, O]
	visits := 0
	return func() *slot[I, O] {
		if len(ready) == 0 {
			visits++
			got := s.results.claim(visits, fullChunk)
			if got.lo == got.hi {
				return nil
			}
			from := got.block.(*chunk[*slot[I, O]])
			ready = from.items[got.lo-from.base : got.hi-from.base]
		}
		place := ready[0]
		ready[0], ready = nil, ready[1:]
		return place
	}
}

// consume yields results until there are no more, and reports whether the stream was cut short.
func (s *stream[I, O]) consume(next func() *slot[I, O], yield func(O, error) bool) (cutShort bool) {
	var zero O
	var place *slot[I, O]
	consumed, reported, done := 0, 0, s.context().Done()
	step := max(1, min(s.config.Queue/4, fullChunk))
	ready := func() bool {
		place = next()
		return place != nil || s.fed.Load() && consumed == s.inputs.written()
	}
	for {
		if place = next(); place == nil {
			s.awaited.Store(int64(consumed))
			if !s.ready.await(done, ready) {
				s.cancelled()
				s.awaitWorkers() // what was running may still finish the next item
				place = next()
			}
		}
		if place == nil {
			return s.cancelled() // the input may have ended only because the context did
		}
		outcome := place.outcome.Load()
		if outcome == abandoned {
			if s.config.Unordered {
				continue
			}
			return true
		}
		out := place.out
		place.out = zero
		if !yield(out, *outcome) || *outcome != nil && !s.config.KeepGoing {
			return false
		}
		if consumed++; consumed-reported >= step {
			reported = consumed
			s.consumed.Store(int64(consumed))
			s.room.ring()
		}
	}
}

func (s *stream[I, O]) claim(_ *Worker, most int) span { return s.inputs.claim(most) }
func (s *stream[I, O]) hasItems() bool                 { return s.inputs.hasItems() }
func (s *stream[I, O]) seal() bool                     { return false } // the consumer stops the crew
func (s *stream[I, O]) resized()                       { s.room.ring() }
func (s *stream[I, O]) finished(int)                   {}
