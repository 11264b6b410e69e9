package sched

// The consumer of a stream yields finished cells, and sleeps only when the next one is not ready. It tells the feeder
// of its progress in steps of a quarter of the queue, and before it sleeps. So the feeder wakes rarely, and long before
// the queue is empty.

// consume yields the cells that next gives it. It reports whether the stream was cut short, in which case the
// reason has yet to be yielded. next returns nil if no cell is ready.
func (s *stream[I, O]) consume(next func() *cell[I, O], yield func(O, error) bool) (cutShort bool) {
	var zero O
	var c *cell[I, O]
	consumed := 0
	reported := 0
	reportEvery := 1
	report := func() {
		reported = consumed
		reportEvery = max(1, min(s.readAhead.queue()/4, maxSegment))
		s.consumed.Store(int64(consumed))
		s.room.notify()
	}
	done := s.context().Done()
	gotCellOrEnd := func() bool {
		c = next()
		if c != nil {
			return true
		}
		return s.inputEnded.Load() && consumed == s.inputs.written()
	}

	for {
		c = next()
		if c == nil {
			s.awaitedItem.Store(int64(consumed))
			report()
			waitStart := clock()
			ready := s.resultReady.await(done, gotCellOrEnd)
			s.readAhead.consumerWaited(clock() - waitStart)
			if !ready {
				// The stream has stopped or is about to. A callback that still runs may finish the next item.
				s.pollParent()
				s.awaitWorkers()
				c = next()
			}
		}
		if c == nil {
			return s.consumeEnd(consumed, yield)
		}

		status := c.status.Load()
		if status == abandoned {
			// Other items may have succeeded, and their turn does not depend on this one.
			continue
		}
		if *status != nil && !s.config.KeepGoing {
			// All earlier items have succeeded, so this is the error at which a plain loop would end.
			s.abort(*status)
			return true
		}
		out := c.out
		c.out = zero // The segment lives on, and must not keep what the result refers to.
		wantsMore := yield(out, *status)
		if !wantsMore {
			return false
		}

		consumed++
		if consumed-reported >= reportEvery {
			report()
		}
	}
}

// consumeEnd finishes consume when no more cells will come. It yields the input's error, if that is next in order.
func (s *stream[I, O]) consumeEnd(consumed int, yield func(O, error) bool) (cutShort bool) {
	if s.inputEnded.Load() && s.inputErr != nil && consumed == s.inputs.written() {
		var zero O
		yield(zero, s.inputErr)
		return false
	}
	// Even if the input has ended, it may have done so only because the context did.
	return s.hasStopped()
}

// inOrder returns a function that gives the next cell in the order of the input, or nil if that has not finished.
// current is the first node of s.inputs.
func (s *stream[I, O]) inOrder(current *node[cell[I, O]]) func() *cell[I, O] {
	position := 0
	written := 0
	return func() *cell[I, O] {
		// The feeder's count is read only when the known cells are used up, since each read is a cache miss.
		if position == written {
			written = s.inputs.written()
			if position == written {
				return nil
			}
		}
		if position == current.end() {
			current = current.next
		}
		c := &current.segment.items[position-current.start]
		if c.status.Load() == nil {
			return nil
		}
		position++
		return c
	}
}

// asFinished returns a function that gives any finished cell, or nil if there is none.
func (s *stream[I, O]) asFinished() func() *cell[I, O] {
	var ready []*cell[I, O]
	claims := 0
	return func() *cell[I, O] {
		if len(ready) == 0 {
			// Each search starts at another shard, so that a busy shard cannot starve the others.
			claims++
			claimed := s.results.claim(claims, maxSegment)
			if claimed.empty() {
				return nil
			}
			from := claimed.segment.(*segment[*cell[I, O]])
			ready = from.items[claimed.lo-from.firstNumber : claimed.hi-from.firstNumber]
		}
		c := ready[0]
		ready[0] = nil // This pointer would keep a whole segment of inputs alive.
		ready = ready[1:]
		return c
	}
}
