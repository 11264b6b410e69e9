package sched

// Several things can go wrong in one call, and the caller must learn of the one that says most. A crash, which is a
// callback's panic or runtime.Goexit, comes first, and is repeated on the caller's goroutine. Next comes the error that
// stopped the group, and last the end of the context. Errors under KeepGoing and from closing a state are joined to
// the result.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
)

// A Failure is the error that the callback returned for one item. It has the fields of allcores.ItemError.
type Failure struct {
	Index int
	Err   error
}

// These functions make the errors that users see. Package allcores declares their types and imports this package, so
// it sets the functions when it is initialized.
var (
	// ItemError returns the failure as an *allcores.ItemError.
	ItemError func(*Failure) error
	// PanicError returns a value that has just been recovered as an *allcores.PanicError.
	PanicError func(recovered any) error
)

var errGoexit = errors.New("allcores: a callback called runtime.Goexit")

// An outcome is what went wrong in a group. group.mu guards it until the group is done.
type outcome struct {
	firstError    error // firstError is the error that stopped the group.
	hasFailedItem bool  // hasFailedItem is true after any abort, even if its error only echoed the cancellation.
	closeErrors   []error
	crash         error // crash is the first panic, or else errGoexit if a callback has ended its goroutine.
}

// guard runs the user's code in f. If f crashes, guard passes what it has recovered to onCrash.
func guard(f func(), onCrash func(recovered any)) {
	returned := false
	defer func() {
		if !returned {
			onCrash(recover())
		}
	}()
	f()
	returned = true
}

// crashOf returns the crash for a panic, or for a Goexit if nothing was recovered.
func crashOf(recovered any) error {
	if recovered == nil {
		return errGoexit
	}
	return PanicError(recovered)
}

// repeat repeats a crash on the calling goroutine, unless it is nil.
func repeat(crash error) {
	if crash == errGoexit {
		runtime.Goexit()
	}
	if crash != nil {
		panic(crash)
	}
}

// recordCrash stops the group for what guard has recovered.
func (g *group) recordCrash(recovered any) {
	crash := crashOf(recovered)
	g.mu.Lock()
	// A panic says more than a Goexit, and so replaces one.
	if g.crash == nil || g.crash == errGoexit {
		g.crash = crash
	}
	g.mu.Unlock()
	g.stop(crash)
}

// Fail records an item's error, and stops the group unless it keeps going.
func (w *Worker) Fail(index int, err error) {
	failure := &Failure{Index: index, Err: err}
	if w.group.config.KeepGoing {
		w.noteFailure()
		w.failures = append(w.failures, failure)
		return
	}
	w.Abort(ItemError(failure))
}

// Abort stops the group with an error, even under KeepGoing.
func (w *Worker) Abort(err error) {
	w.group.abort(err)
	// If another worker is stopping the group, its alert may not have reached this one yet.
	w.alert.Store(true)
}

// abort stops the group, and records err as the reason unless there is one already.
func (g *group) abort(err error) {
	// An error that only repeats the cancellation must not hide one that says more.
	repeatsStop := g.hasStopped() && (errors.Is(err, context.Canceled) || errors.Is(err, g.context().Err()))
	g.mu.Lock()
	if g.firstError == nil && !repeatsStop {
		g.firstError = err
	}
	g.hasFailedItem = true
	g.mu.Unlock()
	g.stop(err)
}

func (g *group) recordCloseError(err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closeErrors = append(g.closeErrors, fmt.Errorf("closing a worker's state: %w", err))
}

// stopReason returns why the group has stopped, or nil if nothing went wrong. If crashed is true, the reason is one
// to repeat.
func (g *group) stopReason() (crashed bool, reason error) {
	g.mu.Lock()
	crash := g.crash
	firstError := g.firstError
	// Do runs all its items even after the context ends, so it has failed only if one of them has.
	interrupted := g.interrupted && (g.hasFailedItem || !g.runsAll)
	g.mu.Unlock()
	switch {
	case crash != nil:
		return true, crash
	case firstError != nil:
		return false, firstError
	case interrupted:
		return false, contextError(g.parent)
	default:
		return false, nil
	}
}

// contextError returns an error that matches both the error and the cause of a context that has ended.
func contextError(ctx context.Context) error {
	err := ctx.Err()
	if err == nil {
		// A context may close its channel a moment before it has an error, and dropped work must never look done.
		return context.Canceled
	}
	cause := context.Cause(ctx)
	if errors.Is(cause, err) {
		return cause
	}
	switch ctx.(type) {
	case *workerContext, *itemContext, *fork:
		// The cause is the outer call's failure, which that call reports itself.
		return err
	default:
		return fmt.Errorf("%w: %w", err, cause)
	}
}

// result returns the call's error. The group is done.
func (g *group) result() error {
	if g.firstError == nil && !g.interrupted && g.closeErrors == nil && !g.config.KeepGoing {
		// This is the usual case, and needs no look at the workers.
		return nil
	}
	var failures []*Failure
	for _, w := range g.workers {
		failures = append(failures, w.failures...)
	}
	slices.SortFunc(failures, func(a, b *Failure) int { return cmp.Compare(a.Index, b.Index) })
	_, reason := g.stopReason()
	if len(failures) == 0 && len(g.closeErrors) == 0 {
		// A single error is returned as it is, so that a type assertion works on it.
		return reason
	}

	all := make([]error, 0, len(failures)+1+len(g.closeErrors))
	for _, failure := range failures {
		all = append(all, ItemError(failure))
	}
	all = append(all, reason)
	all = append(all, g.closeErrors...)
	return errors.Join(all...)
}
