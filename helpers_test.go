package allcores_test

import (
	"context"
	"errors"
	"iter"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/allcores/allcores"
)

var errBoom = errors.New("boom")

type itemFunc = func(ctx context.Context, i int) error

// A call runs f for each i below n through one part of the API, so that one test covers them all.
type call func(ctx context.Context, n int, f itemFunc, opts ...allcores.Option) error

// calls has each part of the API as a call.
var calls = map[string]call{
	"For":       allcores.For,
	"ForChunks": runForChunks,
	"Reduce":    runReduce,
	"Map":       runMap,
	"MapWith":   runMapWith,
	"Fold":      runFold,
	"Within":    runWithin,
	"Pool":      runPool,
	"Stream":    runStream,
	"Unordered": runUnordered,
}

// taskCalls also has those whose items are tasks. They keep the promises that do not depend on options.
var taskCalls = callsWith(map[string]call{"Do": runDo, "Join": runJoin, "Submit": runSubmit})

func callsWith(more map[string]call) map[string]call {
	maps.Copy(more, calls)
	return more
}

func callsExcept(name string) map[string]call {
	others := maps.Clone(calls)
	delete(others, name)
	return others
}

func runForChunks(ctx context.Context, n int, f itemFunc, opts ...allcores.Option) error {
	return allcores.ForChunks(ctx, n, func(ctx context.Context, lo, hi int) error {
		return each(ctx, lo, hi, f)
	}, opts...)
}

func runReduce(ctx context.Context, n int, f itemFunc, opts ...allcores.Option) error {
	part := func(ctx context.Context, lo, hi int) (int, error) { return 0, each(ctx, lo, hi, f) }
	_, err := allcores.Reduce(ctx, n, part, func(a, b int) int { return a + b }, opts...)
	return err
}

func runMap(ctx context.Context, n int, f itemFunc, opts ...allcores.Option) error {
	_, err := allcores.Map(ctx, numbers(n), echo(f), opts...)
	return err
}

func runMapWith(ctx context.Context, n int, f itemFunc, opts ...allcores.Option) error {
	open := func(context.Context) (int, error) { return 0, nil }
	item := func(ctx context.Context, _, i int) (int, error) { return i, f(ctx, i) }
	_, err := allcores.MapWith(ctx, numbers(n), open, item, opts...)
	return err
}

func runFold(ctx context.Context, n int, f itemFunc, opts ...allcores.Option) error {
	open := func(context.Context) (int, error) { return 0, nil }
	part := func(ctx context.Context, _, lo, hi int) error { return each(ctx, lo, hi, f) }
	_, err := allcores.Fold(ctx, n, open, part, opts...)
	return err
}

// runWithin has a Limit that is never reached.
func runWithin(ctx context.Context, n int, f itemFunc, opts ...allcores.Option) error {
	if !slices.ContainsFunc(opts, func(opt allcores.Option) bool { return opt != nil }) {
		return allcores.For(ctx, n, f) // A Limit would take the place of the default, or of the outer limit.
	}
	return allcores.For(ctx, n, f, append(opts, allcores.Within(allcores.NewLimit(1000)))...)
}

// withOptions runs f where the options govern the calls that it makes.
func withOptions(ctx context.Context, opts []allcores.Option, f func(context.Context) error) error {
	if len(opts) == 0 {
		return f(ctx)
	}
	return allcores.For(ctx, 1, func(ctx context.Context, _ int) error { return f(ctx) }, opts...)
}

// runDo runs the first item in one task, and the others in a loop in a second.
func runDo(ctx context.Context, n int, f itemFunc, opts ...allcores.Option) error {
	return withOptions(ctx, opts, func(ctx context.Context) error {
		first := func(ctx context.Context) error { return each(ctx, 0, min(n, 1), f) }
		rest := func(ctx context.Context) error {
			return allcores.For(ctx, max(0, n-1), func(ctx context.Context, i int) error { return f(ctx, i+1) })
		}
		return allcores.Do(ctx, first, rest)
	})
}

func runJoin(ctx context.Context, n int, f itemFunc, opts ...allcores.Option) error {
	return withOptions(ctx, opts, func(ctx context.Context) error {
		if n < 2 {
			return allcores.Join(ctx, func(ctx context.Context) error { return each(ctx, 0, n, f) }, idle)
		}
		return halves(ctx, 0, n, f)
	})
}

func halves(ctx context.Context, lo, hi int, f itemFunc) error {
	if hi-lo == 1 {
		return f(ctx, lo)
	}
	middle := (lo + hi) / 2
	return allcores.Join(ctx,
		func(ctx context.Context) error { return halves(ctx, lo, middle, f) },
		func(ctx context.Context) error { return halves(ctx, middle, hi, f) })
}

// runSubmit cancels the other futures when one fails, as a request's handler would.
func runSubmit(ctx context.Context, n int, f itemFunc, opts ...allcores.Option) error {
	pool := allcores.NewPool(ctx, opts...)
	defer pool.Wait() //nolint:errcheck // The futures have all errors.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	futures := make([]*allcores.Future[int], n)
	for i := range futures {
		futures[i] = allcores.Submit(ctx, pool, func(ctx context.Context) (int, error) { return i, f(ctx, i) })
	}
	waits := make([]func(context.Context) error, n)
	for i, future := range futures {
		waits[i] = func(ctx context.Context) error {
			_, err := future.Wait(ctx)
			return err
		}
	}
	return allcores.Do(ctx, waits...)
}

func runPool(ctx context.Context, n int, f itemFunc, opts ...allcores.Option) error {
	pool := allcores.NewPool(ctx, opts...)
	for i := range n {
		err := pool.Go(ctx, func(ctx context.Context) error { return f(ctx, i) })
		if err != nil {
			break // Wait gives the reason too.
		}
	}
	return pool.Wait()
}

func runUnordered(ctx context.Context, n int, f itemFunc, opts ...allcores.Option) error {
	return runStream(ctx, n, f, append([]allcores.Option{allcores.Unordered()}, opts...)...)
}

func runStream(ctx context.Context, n int, f itemFunc, opts ...allcores.Option) error {
	var all []error
	for _, err := range allcores.Stream(ctx, upTo(n), echo(f), opts...) {
		if err != nil {
			all = append(all, err)
		}
	}
	return errors.Join(all...)
}

// forEach runs a test for each of the calls.
func forEach(t *testing.T, among map[string]call, test func(t *testing.T, run call)) {
	t.Helper()
	for name, run := range among {
		t.Run(name, func(t *testing.T) { test(t, run) })
	}
}

// inBubble is forEach under synctest, which fakes the clock, and fails a test that hangs or leaves a goroutine behind.
func inBubble(t *testing.T, among map[string]call, test func(t *testing.T, run call)) {
	t.Helper()
	forEach(t, among, func(t *testing.T, run call) {
		synctest.Test(t, func(t *testing.T) { test(t, run) })
	})
}

// each calls f for a range of items, up to the first error.
func each(ctx context.Context, lo, hi int, f itemFunc) error {
	for i := lo; i < hi; i++ {
		if err := f(ctx, i); err != nil {
			return err
		}
	}
	return nil
}

// echo turns f into a callback whose result is its input.
func echo(f itemFunc) func(context.Context, int) (int, error) {
	return func(ctx context.Context, i int) (int, error) { return i, f(ctx, i) }
}

func nothing(context.Context, int) error { return nil }

// explode panics in a function whose name a test can look for in a stack.
func explode() { panic(errBoom) }

// mustNotRun returns a callback that fails the test.
func mustNotRun(t *testing.T) itemFunc {
	return func(context.Context, int) error {
		t.Error("a callback ran")
		return nil
	}
}

// defaultWorkers returns the limit of a call that names none.
func defaultWorkers() int {
	return min(runtime.GOMAXPROCS(0), allcores.CPUs().Workers)
}

// numbers returns the numbers below n.
func numbers(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

// upTo yields the numbers below n.
func upTo(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range n {
			if !yield(i) {
				return
			}
		}
	}
}

// A gauge counts the callbacks that are running, and remembers the most.
type gauge struct{ now, most, entered atomic.Int64 }

// enter counts a callback as running until it calls leave.
func (g *gauge) enter() (leave func()) {
	g.entered.Add(1)
	now := g.now.Add(1)
	for {
		most := g.most.Load()
		if now <= most {
			return func() { g.now.Add(-1) }
		}
		g.most.CompareAndSwap(most, now)
	}
}

// sleepASecond is a callback that the gauge counts.
func (g *gauge) sleepASecond(context.Context, int) error {
	defer g.enter()()
	time.Sleep(time.Second)
	return nil
}

// meeting returns a function that blocks until n goroutines are in it.
func meeting(n int) func() {
	var arrived sync.WaitGroup
	arrived.Add(n)
	return func() {
		arrived.Done()
		arrived.Wait()
	}
}

// An ending is how a function came to its end.
type ending struct {
	err      error
	panicked any
	exited   bool
}

// endOf runs f on a goroutine of its own, which f may end, and tells how it went.
func endOf(f func() error) ending {
	var end ending
	var done sync.WaitGroup
	done.Go(func() {
		returned := false
		defer func() {
			end.panicked = recover()
			end.exited = !returned && end.panicked == nil
		}()
		end.err = f()
		returned = true
	})
	done.Wait()
	return end
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func is(t testing.TB, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got the error %v, want %v", got, want)
	}
}
