// Package allcores runs work on every core that a program really has.
//
// The default number of workers suits computation. For work that waits on a network or a disk, give [Workers] if
// you know how many calls the other side takes, and [Adaptive] if you do not.
//
// [For], [Map] and [MapWith] run a known number of items; [ForChunks], [Reduce] and [Fold] run ranges of them. A
// [Pool] runs tasks as they arrive, and [Submit] gives one a result of its own. [Stream] and [Pipe] map a sequence of
// any length. All take the same options. [Do] runs a few tasks at once, and [Join] the halves of a recursion. All keep
// the promises below, except where their own documentation says otherwise.
//
// # Errors
//
// The first error cancels the callbacks' context, stops new callbacks, and is returned as an [*ItemError], never
// hidden behind [context.Canceled]. When the call's own context ends, the call stops too and returns that
// context's error; items so cheap that they run in a batch may take a moment to notice. An ordered [Stream] cancels
// only the items after the one that failed.
//
// When a call returns, no callback is running or will start, and the callbacks' context is cancelled.
//
// A panic cancels the rest, and is raised again in the caller as a [*PanicError]. A call of [runtime.Goexit], such
// as t.Fatal makes, cancels the rest, waits for it, and then ends the caller too.
//
// # Sharing work
//
// A worker is never idle while there is an item that it could start. A loop takes cheap items in batches of at most
// 256. If an item of a batch is slow, another worker takes the rest of the batch: on Linux at once, and elsewhere when
// the item returns. Pools and streams start items one at a time.
//
// n items that wait for each other finish under Workers(n).
//
// # Nesting
//
// Each call has a limit on its workers. A loop or stream that is called with a callback's context shares the limit of
// the outer call: it runs on that callback's worker, and on as many more as the outer call leaves unused. So nesting
// neither deadlocks nor multiplies the workers, however deep it goes. With a [Workers] option, a nested call has a
// limit of its own.
//
// A callback that waits for a nested call never starts other items of the outer call, so it may hold a lock across the
// nested call. After a call has returned, its callbacks' contexts no longer pass on its limit or its options.
//
// Every nested call has at least one worker, since calls that run side by side may depend on each other. So a callback
// that has several going at once, such as the stages of a pipeline or loops in the tasks of [Do], adds one worker to
// the limit for each beyond the first. The body of a range over a stream also runs beside the stream's workers. To
// limit the callbacks of several calls together, give each call [Within].
//
// # Threads
//
// Under [LockThreads], [PinTo], [PinInPlace] and [Nice] the caller runs no callbacks, and a changed thread ends
// with its worker, so nothing leaks to other goroutines. Nested calls inherit these options. What cannot be applied
// is an error before any callback runs; what the system lacks matches [errors.ErrUnsupported].
//
// # Where it runs
//
// Importing the package starts nothing, and it works inside [testing/synctest]. On WebAssembly there is one thread,
// so callbacks overlap only while they wait.
package allcores
