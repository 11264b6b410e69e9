package sched

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
)

// A Failure is the error that the callback returned for one item.
type Failure struct {
	Index int
	Err   error
}

// These make the errors that users see. Package allcores declares their types, and sets these when it is initialized.
var (
	ItemError  func(*Failure) error
	PanicError func(recovered any) error
)

var errGoexit = errors.New("allcores: a callback called runtime.Goexit")

// An outcome is all that went wrong in a crew. It is guarded by crew.mu.
type outcome struct {
	first       error // what stopped the crew
	closeErrors []error
	panicked    error
	exited      bool
	interrupted bool // the context ended before the work did
}

// guard runs f, and stops the crew if f panics or ends its goroutine. In that case it then runs cleanUp.
func (c *crew) guard(f, cleanUp func()) {
	returned := false
	defer func() {
		if returned {
			return
		}
		c.crashed(recover())
		if cleanUp != nil {
			cleanUp()
		}
	}()
	f()
	returned = true
}

func (c *crew) crashed(value any) {
	cause := errGoexit
	var panicked error
	if value != nil {
		panicked = PanicError(value)
		cause = panicked
	}
	c.mu.Lock()
	if c.panicked == nil {
		c.panicked = panicked
	}
	c.exited = c.exited || value == nil
	c.mu.Unlock()
	c.stop(cause)
}

// Fail records an item's error.
func (w *Worker) Fail(index int, err error) {
	failure := &Failure{Index: index, Err: err}
	if w.crew.config.KeepGoing {
		w.failures = append(w.failures, failure)
	} else {
		w.Abort(ItemError(failure))
	}
}

// Abort stops the work with an error, even under KeepGoing.
func (w *Worker) Abort(err error) {
	w.crew.abort(err)
	w.alert.Store(true) // another worker's stop may not have reached this one yet
}

func (c *crew) abort(err error) {
	// An error that only repeats the cancellation must not hide one that says more.
	echo := c.cancelled() && (errors.Is(err, context.Canceled) || errors.Is(err, c.context().Err()))
	c.mu.Lock()
	if c.first == nil && !echo {
		c.first = err
	}
	c.mu.Unlock()
	c.stop(err)
}

func (c *crew) failedToClose(err error) {
	if err != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.closeErrors = append(c.closeErrors, fmt.Errorf("closing a worker's state: %w", err))
	}
}

// stopReason returns why the crew has stopped, or nil if it was not for a failure.
func (c *crew) stopReason() error {
	c.mu.Lock()
	o := c.outcome
	c.mu.Unlock()
	switch {
	case o.panicked != nil:
		return o.panicked
	case o.exited:
		return errGoexit
	case o.first == nil && o.interrupted:
		return contextError(c.parent)
	}
	return o.first
}

// hasCrashed reports whether raise has something to repeat.
func (c *crew) hasCrashed() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.panicked != nil || c.exited
}

// contextError returns an error that matches both the context's error and its cause.
func contextError(ctx context.Context) error {
	err, cause := ctx.Err(), context.Cause(ctx)
	if errors.Is(cause, err) {
		return cause
	}
	if _, nested := ctx.(*workerContext); nested { // the outer call reports its own failure
		return err
	}
	return fmt.Errorf("%w: %w", err, cause)
}

// raise repeats a callback's panic or Goexit in the calling goroutine. The crew has finished.
func (c *crew) raise() {
	if c.panicked != nil {
		panic(c.panicked)
	}
	if c.exited {
		runtime.Goexit()
	}
}

// result returns the call's error. The crew has finished, and raise has returned.
func (c *crew) result() error {
	if c.first == nil && !c.interrupted && c.closeErrors == nil && !c.config.KeepGoing {
		return nil
	}
	var failures []*Failure
	for _, w := range c.workers {
		failures = append(failures, w.failures...)
	}
	slices.SortFunc(failures, func(a, b *Failure) int { return cmp.Compare(a.Index, b.Index) })
	reason := c.stopReason()
	if len(failures)+len(c.closeErrors) == 0 {
		return reason
	}
	all := make([]error, 0, len(failures)+1+len(c.closeErrors))
	for _, failure := range failures {
		all = append(all, ItemError(failure))
	}
	return errors.Join(append(append(all, reason), c.closeErrors...)...)
}
