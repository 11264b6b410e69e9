package allcores

import (
	"fmt"
	"runtime/debug"

	"github.com/allcores/allcores/internal/sched"
)

var (
	// ErrClosed is returned when a task is submitted after [Pool.Wait] was called, other than by one of the pool's own
	// tasks. Wait then returns it too, except under [KeepGoing].
	ErrClosed = sched.ErrClosed
	// ErrFull is returned by [Pool.TryGo] when the queue is full.
	ErrFull = sched.ErrFull
)

// An ItemError is the error that the callback returned for one item.
type ItemError struct {
	// Index is the item's position in the input. For a chunk, it is the position of the chunk's first item.
	//
	// In a [Pool], Index counts the tasks in the order of submission, as long as one goroutine at a time submits. Once
	// two have submitted at the same moment, Index is still unique but no longer gives the order.
	Index int
	// Err is what the callback returned.
	Err error
}

// Error returns the callback's message after the item's index, as in "item 3: file not found". Nested calls give one
// list of indexes, outermost first, as in "item [3][0]: file not found". Of more than three indexes, only the first and
// the last are shown.
func (e *ItemError) Error() string {
	indexes := []int{e.Index}
	cause := e.Err
	for {
		nested, isNested := cause.(*ItemError) //nolint:errorlint // What wraps an ItemError has a message of its own.
		if !isNested {
			break
		}
		indexes = append(indexes, nested.Index)
		cause = nested.Err
	}
	switch last := len(indexes) - 1; last {
	case 0:
		return fmt.Sprintf("item %d: %v", e.Index, cause)
	case 1:
		return fmt.Sprintf("item [%d][%d]: %v", e.Index, indexes[last], cause)
	case 2:
		return fmt.Sprintf("item [%d][%d][%d]: %v", e.Index, indexes[1], indexes[last], cause)
	default:
		return fmt.Sprintf("item [%d]...[%d]: %v", e.Index, indexes[last], cause)
	}
}

// Unwrap returns the callback's error, so that [errors.Is] and [errors.As] find it.
func (e *ItemError) Unwrap() error {
	return e.Err
}

// A PanicError is what a call panics with after a callback has panicked. A panic that passes through nested calls
// is wrapped only once.
type PanicError struct {
	// Value is what the callback passed to panic.
	Value any
	// Stack is the stack of the goroutine that panicked, as [debug.Stack] formats it.
	Stack []byte
}

// Error returns the panic's value, and then the stack.
func (e *PanicError) Error() string {
	return fmt.Sprintf("%v\n\n%s", e.Value, e.Stack)
}

// Unwrap returns the panic's value if that is an error, and otherwise nil.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

// The scheduler makes these errors, but cannot import this package to name their types.
func init() {
	sched.ItemError = asItemError
	sched.PanicError = asPanicError
}

// asItemError converts a failure without an allocation, since the two types have the same fields.
func asItemError(failure *sched.Failure) error {
	return (*ItemError)(failure)
}

// asPanicError wraps a recovered value. It must run in the deferred function that recovered the value, while the stack
// still shows the panic.
func asPanicError(value any) error {
	nested, ok := value.(*PanicError)
	if ok && nested != nil {
		// A nested call has raised this one, and it holds the stack of the original panic.
		return nested
	}
	return &PanicError{Value: value, Stack: debug.Stack()}
}
