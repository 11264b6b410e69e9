package allcores_test

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/allcores/allcores"
)

// lacks ends a test that cannot run on this machine. That is a failure where ALLCORES_TEST_STRICT is set, as in CI.
func lacks(t *testing.T, what string) {
	t.Helper()
	if os.Getenv("ALLCORES_TEST_STRICT") != "" {
		t.Fatalf("needs %s, and ALLCORES_TEST_STRICT is set", what)
	}
	t.Skipf("needs %s", what)
}

// A thread is what the kernel says about one.
type thread struct {
	cpus string
	nice int
}

// ask describes a thread; 0 is the calling one.
func ask(id int) (thread, error) {
	var mask unix.CPUSet
	if err := unix.SchedGetaffinity(id, &mask); err != nil {
		return thread{}, err
	}
	cpus := slices.DeleteFunc(numbers(1024), func(cpu int) bool { return !mask.IsSet(cpu) })
	raw, err := unix.Getpriority(unix.PRIO_PROCESS, id)
	return thread{fmt.Sprint(cpus), 20 - raw}, err
}

// noLeak checks that every thread of the process soon is as the main one is now.
func noLeak(t *testing.T) {
	want, err := ask(os.Getpid())
	must(t, err)
	t.Cleanup(func() {
		var leaked []thread
		// A worker's thread ends just after the worker, so this waits for it.
		deadline := time.Now().Add(time.Minute)
		for time.Now().Before(deadline) {
			runtime.Gosched()
			tasks, _ := os.ReadDir("/proc/self/task")
			leaked = nil
			for _, task := range tasks {
				id, _ := strconv.Atoi(task.Name())
				got, err := ask(id)
				if err == nil && got != want {
					leaked = append(leaked, got)
				}
			}
			if leaked == nil {
				return
			}
		}
		t.Errorf("threads are left as %v, where the process has %v", leaked, want)
	})
}

func TestPinAndNiceHoldInCallbacksAndDoNotLeak(t *testing.T) {
	allowed := allcores.CPUs().Allowed
	last := allowed[len(allowed)-1]
	want := thread{fmt.Sprint([]int{last}), 19}
	forEach(t, calls, func(t *testing.T, run call) {
		noLeak(t)
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		caller := unix.Gettid()
		check := func(context.Context, int) error {
			got, err := ask(0)
			id := unix.Gettid()
			if got != want || id == caller || id == os.Getpid() {
				return fmt.Errorf("thread %d is %v, want %v", id, got, want)
			}
			return err
		}
		var stats allcores.Stats
		must(t, run(t.Context(), 20, func(ctx context.Context, i int) error {
			if err := check(ctx, i); err != nil {
				return err
			}
			var elsewhere error
			var other sync.WaitGroup
			other.Go(func() { elsewhere = run(ctx, 5, check) })
			other.Wait()
			if elsewhere != nil {
				return elsewhere
			}
			return run(ctx, 20, check, allcores.Workers(1+i%3))
		}, allcores.Workers(3), allcores.PinTo(last), allcores.Nice(19), allcores.Observe(&stats)))
		for _, w := range stats.Workers {
			if w.Items > 0 {
				equal(t, "observed", thread{fmt.Sprint(w.CPUs), w.Nice}, want)
			}
		}
	})
}

func TestAChangeToAPlacedWorkersThreadEndsWithIt(t *testing.T) {
	allowed := allcores.AllowedCPUs()
	own, err := ask(os.Getpid())
	must(t, err)
	// Even a Nice that changes nothing must not leave its thread to other goroutines.
	options := []allcores.Option{allcores.Nice(own.nice), allcores.PinTo(allowed...)}
	var first unix.CPUSet
	first.Set(allowed[0])
	forEach(t, calls, func(t *testing.T, run call) {
		noLeak(t)
		for _, option := range options {
			must(t, run(t.Context(), 10, func(context.Context, int) error {
				return unix.SchedSetaffinity(0, &first)
			}, option))
		}
	})
}

func TestPinToDealsCPUsInTurn(t *testing.T) {
	if runtime.NumCPU() < 2 {
		lacks(t, "2 CPUs")
	}
	noLeak(t)
	allowed := allcores.CPUs().Allowed
	workers := 2 * len(allowed)
	meet := meeting(workers)
	seen, err := allcores.Map(t.Context(), numbers(workers), func(context.Context, int) (thread, error) {
		meet()
		return ask(0)
	}, allcores.Workers(workers), allcores.PinTo(allowed...))
	must(t, err)
	count := map[string]int{}
	for _, thread := range seen {
		count[thread.cpus]++
	}
	for _, cpu := range allowed {
		equal(t, fmt.Sprint("workers on CPU ", cpu), count[fmt.Sprint([]int{cpu})], 2)
	}
}

func TestPinInPlaceLeavesOneCPU(t *testing.T) {
	forEach(t, calls, func(t *testing.T, run call) {
		noLeak(t)
		must(t, run(t.Context(), 100, func(context.Context, int) error {
			got, err := ask(0)
			equal(t, "CPUs", len(strings.Fields(got.cpus)), 1)
			return err
		}, allcores.PinInPlace()))
	})
}

type threadState int

func (opened threadState) Close() error {
	id := unix.Gettid()
	if id != int(opened) {
		return fmt.Errorf("opened on thread %d, used on %d", opened, id)
	}
	return nil
}

func TestALockedWorkerKeepsItsThread(t *testing.T) {
	_, err := allcores.MapWith(t.Context(), numbers(2000),
		func(context.Context) (threadState, error) { return threadState(unix.Gettid()), nil },
		func(_ context.Context, opened threadState, i int) (int, error) {
			runtime.Gosched()
			return i, opened.Close()
		}, allcores.LockThreads(), allcores.Workers(8))
	must(t, err)
}

func TestNiceThatNeedsPrivilege(t *testing.T) {
	var limit unix.Rlimit
	must(t, unix.Getrlimit(unix.RLIMIT_NICE, &limit))
	if os.Geteuid() == 0 || limit.Cur >= 40 {
		t.Skip("needs a user who may not lower nice; .ci/run has one")
	}
	forEach(t, calls, func(t *testing.T, run call) {
		err := run(t.Context(), 10, mustNotRun(t), allcores.Nice(-20))
		is(t, err, os.ErrPermission)
	})
}
