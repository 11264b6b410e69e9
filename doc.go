// Package allcores runs work on every core that a program really has.
//
// The default number of workers suits computation. For work that waits on a network or a disk, give [Workers] if
// you know how many calls the other side takes, and [Adaptive] if you do not.
//
// [For], [Map] and [MapWith] run a known number of items; [ForChunks] and [Reduce] run ranges of them. A [Pool]
// runs tasks as they arrive, and [Stream] and [Pipe] map a sequence of any length. All take the same options and
// keep the same promises.
//
// # Errors
//
// The first error cancels the callbacks' context, stops new callbacks, and is returned as an [*ItemError], never
// hidden behind [context.Canceled]. When the call's own context ends, the call stops too and returns that
// context's error; items so cheap that they run in a batch may take a moment to notice.
//
// When a call returns, no callback is running or will start, and the callbacks' context is cancelled.
//
// A panic cancels the rest, and is raised again in the caller as a [*PanicError]. A call of [runtime.Goexit], such
// as t.Fatal makes, cancels the rest, waits for it, and then ends the caller too.
//
// # Sharing work
//
// No worker idles beside work that it could take. A loop takes cheap items in batches of at most 256. A slow item
// delays only its own batch, whose remainder is shared again when the item returns. Pools and streams start items
// one at a time. n items that wait for each other finish under Workers(n).
//
// # Nesting
//
// A loop or stream that is called with a callback's context runs on its caller's slot and the free slots of the
// outer limit, so nesting neither deadlocks nor multiplies the workers. With a [Workers] option it has a limit of
// its own. A caller that waits never picks up outer work, so a callback may hold a lock across a nested call.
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
