package sched

// A worker that runs cheap items as fast as they are queued is chasing the writer. It keeps coming back to the queue
// for a few items, and each visit costs the writer a cache miss, which takes longer than several such items. So the
// worker pauses for a moment, and then takes all that has piled up in one span.
//
// A pause only adds delay if the writer is slow, or waits for results. After a pause that brings few items, the
// worker therefore skips pauses for a number of spans, and that number doubles each time.
//
// Without the pauses, a pool's empty tasks take 1.8 times as long with 8 submitters, and 1.1 times with one. The
// price is that an ordered stream of tiny items takes about a tenth longer.

import "time"

const (
	chasePause    = 8 * time.Microsecond
	cheapSpanSize = 512 // Items are cheap if a worker asks for spans of at least this many.
	goodPause     = 64  // A pause was worth its time if it brought at least this many items.
	maxSkip       = 256 // A worker tries a pause again after at most this many short spans.
)

// A chase is what a worker remembers of its pauses.
type chase struct {
	paused   bool // paused is true if a pause came before the current span.
	skip     int  // skip counts the short spans to go before the next pause.
	nextSkip int  // nextSkip is what skip becomes if a pause brings too few items.
}

// review learns from the number of items in the span that has just ended.
func (c *chase) review(items int) {
	if !c.paused {
		return
	}
	c.paused = false
	if items >= goodPause {
		c.nextSkip /= 4
		return
	}
	c.skip = c.nextSkip
	c.nextSkip = min(2*c.nextSkip+1, maxSkip)
}

// isChasing reports whether the last span came from a queue, and was far shorter than the worker had asked for. A
// single item does not count, since a writer that waits for each result sends only one at a time.
func (w *Worker) isChasing() bool {
	return w.group.queued && w.ownItems > 1 && w.ownItems < w.spanSize/8
}

// letWritersAhead pauses a chasing worker if that is likely to pay. It returns the time afterwards.
func (w *Worker) letWritersAhead(now time.Duration) time.Duration {
	w.chase.skip--
	w.chase.paused = w.chase.skip < 0 && w.spanSize >= cheapSpanSize && w.group.hasOtherThreads
	if !w.chase.paused {
		return now
	}
	spinUntil(chasePause, w.Alerted)
	later := clock()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.spanStart += later - now // The pause must not count as busy time.
	return later
}
