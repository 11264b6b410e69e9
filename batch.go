package allcores

// The input is read on another goroutine, since a batch must go out on time even while the input blocks. The two sides
// share the batch that is being filled. They wake each other once or twice for a batch, and not for each value.

import (
	"context"
	"fmt"
	"iter"
	"sync"
	"time"

	"github.com/allcores/allcores/internal/sched"
)

// Batch yields the values of in, in slices of up to size. It yields a batch when the batch is full, when the duration
// wait has passed since its first value, or when in ends. A negative wait means no time limit. A batch is never empty,
// and the consumer may keep it.
//
// An error from in is yielded unchanged, after the batch of the values before it. The error does not end the sequence:
// Batch goes on until in ends or the consumer stops. It reads at most one batch ahead, and as with [Stream], a range
// over it ends only once in returns.
func Batch[T any](in iter.Seq2[T, error], size int, wait time.Duration) iter.Seq2[[]T, error] {
	return func(yield func([]T, error) bool) {
		if size < 1 {
			yield(nil, fmt.Errorf("allcores: the size of a batch is %d, and must be at least 1", size))
			return
		}
		b := &batcher[T]{size: size, wait: wait, changed: make(chan struct{}, 1), taken: make(chan struct{}, 1)}

		// The pool repeats a panic or Goexit of the input on this goroutine.
		ctx, cancel := context.WithCancel(context.Background())
		reader := NewPool(ctx, Workers(1))
		readerEnded := make(chan struct{})
		_ = reader.Go(ctx, func(ctx context.Context) error { // A new pool takes any task.
			defer close(readerEnded)
			b.read(ctx, in)
			return nil
		})
		hasReturned := false
		defer func() {
			cancel()
			if hasReturned || sched.AwaitInputAfterCrash(readerEnded) {
				_ = reader.Wait() // It can only report the cancellation.
			}
		}()
		b.yieldAll(yield)
		hasReturned = true
	}
}

// A batcher is the state that the reader and the consumer of one Batch share.
type batcher[T any] struct {
	size int
	wait time.Duration
	// changed wakes the consumer, and taken the reader. Either may hold a stale value.
	changed, taken chan struct{}

	mu      sync.Mutex
	filling batch[T]
}

// A batch is some values, and the error or the end of input that came after them.
type batch[T any] struct {
	values []T
	due    time.Time
	err    error
	isLast bool
}

// signal wakes the goroutine that receives from c. It never blocks.
func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// read adds the input to the batch, and pauses whenever a complete batch has yet to be taken.
func (b *batcher[T]) read(ctx context.Context, in iter.Seq2[T, error]) {
	defer func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.filling.isLast = true
		signal(b.changed)
	}()
	for value, err := range in {
		isComplete := b.add(value, err)
		for isComplete && ctx.Err() == nil {
			select {
			case <-b.taken:
			case <-ctx.Done():
			}
			b.mu.Lock()
			isComplete = b.isComplete()
			b.mu.Unlock()
		}
		if ctx.Err() != nil {
			return
		}
	}
}

// isComplete reports whether nothing more can go into the batch. The caller holds b.mu.
func (b *batcher[T]) isComplete() bool {
	return len(b.filling.values) == b.size || b.filling.err != nil || b.filling.isLast
}

// add puts a value or an error into the batch, and reports whether that has completed the batch.
func (b *batcher[T]) add(value T, err error) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err != nil {
		b.filling.err = err
	} else {
		if b.filling.values == nil {
			b.begin()
		}
		b.filling.values = append(b.filling.values, value)
	}
	isComplete := b.isComplete()
	if isComplete {
		signal(b.changed)
	}
	return isComplete
}

// begin allocates a batch and sets its deadline. The caller holds b.mu.
func (b *batcher[T]) begin() {
	const mostReserved = 1024 // A caller who batches only by time may give a huge size.
	b.filling.values = make([]T, 0, min(b.size, mostReserved))
	if b.wait >= 0 {
		b.filling.due = time.Now().Add(b.wait)
		signal(b.changed)
	}
}

func (b *batcher[T]) yieldAll(yield func([]T, error) bool) {
	for {
		next := b.take()
		if next.values != nil && !yield(next.values, nil) {
			return
		}
		if next.err != nil && !yield(nil, next.err) {
			return
		}
		if next.isLast {
			return
		}
	}
}

// take waits until the batch is complete or due, and leaves an empty one in its place.
func (b *batcher[T]) take() batch[T] {
	for {
		b.mu.Lock()
		next := b.filling
		hasTime := !next.due.IsZero()
		if b.isComplete() || hasTime && time.Until(next.due) <= 0 {
			b.filling = batch[T]{}
			b.mu.Unlock()
			signal(b.taken)
			return next
		}
		b.mu.Unlock()

		var due <-chan time.Time
		if hasTime {
			due = time.After(time.Until(next.due))
		}
		select {
		case <-b.changed:
		case <-due:
		}
	}
}
