package main

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	pond "github.com/alitto/pond/v2"
	"github.com/bytedance/gopkg/util/gopool"
	"github.com/panjf2000/ants/v2"
	concpool "github.com/sourcegraph/conc/pool"
	"golang.org/x/sync/errgroup"

	"github.com/allcores/allcores"
)

// A poolKind opens a pool with a worker for each CPU. submit hands it the task, and wait ends it.
type poolKind struct {
	name string
	open func(task func()) (submit, wait func())
}

var poolKinds = []poolKind{
	{"allcores", func(task func()) (submit, wait func()) {
		p := allcores.NewPool(ctx)
		wrapped := func(context.Context) error {
			task()
			return nil
		}
		return func() { check(p.Go(ctx, wrapped)) }, func() { check(p.Wait()) }
	}},
	{"channel, 4,096 slots", channelPool(4096)},
	{"channel, unbuffered", channelPool(0)},
	{"pond", func(task func()) (submit, wait func()) {
		p := pond.NewPool(cpus)
		return func() { check(p.Go(task)) }, p.StopAndWait
	}},
	{"gopool", func(task func()) (submit, wait func()) {
		p := gopool.NewPool("bench", int32(cpus), gopool.NewConfig())
		var wg sync.WaitGroup // gopool has no way to wait.
		wrapped := func() {
			task()
			wg.Done()
		}
		submit = func() {
			wg.Add(1)
			p.Go(wrapped)
		}
		return submit, wg.Wait
	}},
	{"conc", func(task func()) (submit, wait func()) {
		p := concpool.New().WithMaxGoroutines(cpus)
		return func() { p.Go(task) }, p.Wait
	}},
	{"errgroup", func(task func()) (submit, wait func()) {
		var group errgroup.Group
		group.SetLimit(cpus)
		wrapped := func() error {
			task()
			return nil
		}
		return func() { group.Go(wrapped) }, func() { check(group.Wait()) }
	}},
	{"ants", func(task func()) (submit, wait func()) {
		p := must(ants.NewPool(cpus))
		return func() { check(p.Submit(task)) }, func() { check(p.ReleaseTimeout(time.Minute)) }
	}},
}

func channelPool(slots int) func(task func()) (submit, wait func()) {
	return func(task func()) (submit, wait func()) {
		tasks := make(chan func(), slots)
		var wg sync.WaitGroup
		for range cpus {
			wg.Go(func() {
				for task := range tasks {
					task()
				}
			})
		}
		submit = func() { tasks <- task }
		wait = func() {
			close(tasks)
			wg.Wait()
		}
		return submit, wait
	}
}

func poolRaces() []race {
	loads := []struct {
		each  time.Duration
		tasks int
	}{{0, 1_000_000}, {time.Microsecond, 200_000}, {time.Millisecond, 200}}
	var races []race
	for _, load := range loads {
		for _, submitters := range []int{1, 8} {
			races = append(races, race{
				name: fmt.Sprintf("pool/tasks of %v, %d submitting", load.each, submitters),
				unit: "task", units: load.tasks, rounds: 9,
				contenders: func() []contender { return busyPools(load.each, load.tasks, submitters) },
			})
		}
	}
	const trips = 50_000
	return append(races, race{
		name: "pool/one task on an idle pool, there and back",
		unit: "task", units: trips, rounds: 9,
		contenders: func() []contender { return idlePools(trips) },
	}, race{
		name: "pool/empty tasks, GOMAXPROCS=1",
		unit: "task", units: 1_000_000, rounds: 9,
		contenders: onOneCPU,
	}, race{
		name: "pool/saturated, 99th percentile of the wait",
		unit: "task", units: 1, rounds: 9,
		contenders: saturatedPools,
	})
}

func onOneCPU() []contender {
	all := busyPools(0, 1_000_000, 1)[:2]
	all[0].note = nil
	all[1].target = 1
	for i := range all {
		run := all[i].run
		all[i].run = func() {
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
			defer func(before int) { cpus = before }(cpus)
			cpus = 1
			run()
		}
	}
	return all
}

// saturatedPools get tasks of 20 µs from 8 submitters, and count how long each waits from its submission to its start.
func saturatedPools() []contender {
	const submitters, each = 8, 4000
	steps := stepsFor(20 * time.Microsecond)
	measure := func(submit func(task func()), wait func()) time.Duration {
		waits := make([]time.Duration, submitters*each)
		var wg sync.WaitGroup
		for own := range slices.Chunk(waits, each) {
			wg.Go(func() {
				for i := range own {
					submitted := time.Now()
					submit(func() {
						own[i] = time.Since(submitted)
						spin(steps)
					})
				}
			})
		}
		wg.Wait()
		wait()
		slices.Sort(waits)
		return waits[len(waits)*99/100]
	}
	return []contender{{name: "allcores", selfTimed: func() time.Duration {
		p := allcores.NewPool(ctx)
		submit := func(task func()) {
			check(p.Go(ctx, func(context.Context) error {
				task()
				return nil
			}))
		}
		return measure(submit, func() { check(p.Wait()) })
	}}, {name: "channel, 4,096 slots", target: 0.9, selfTimed: func() time.Duration {
		tasks := make(chan func(), 4096)
		var workers sync.WaitGroup
		for range cpus {
			workers.Go(func() {
				for task := range tasks {
					task()
				}
			})
		}
		return measure(func(task func()) { tasks <- task }, func() {
			close(tasks)
			workers.Wait()
		})
	}}}
}

// busyPools get tasks as fast as the submitters can hand them in.
func busyPools(each time.Duration, tasks, submitters int) []contender {
	task := func() {}
	steps := stepsFor(each)
	if steps > 0 {
		task = func() { spin(steps) }
	}
	all := eachPool(task, func(submit func()) {
		var wg sync.WaitGroup
		for range submitters {
			wg.Go(repeat(tasks/submitters, submit))
		}
		wg.Wait()
	})
	if each > 0 {
		// Only empty tasks have targets, since they show the cost of the pool alone.
		return all
	}

	const ours, channel, pond = 0, 1, 3 // These are positions in poolKinds.
	all[ours].note = func() string {
		return fmt.Sprintf("%.3f allocations/task", mallocs(all[ours].run)/float64(tasks))
	}
	all[channel].target = 1
	all[pond].target = 1
	if submitters == 1 {
		all[channel].target = 2
		all[pond].target = 4
	}
	return all
}

// idlePools get each task only once the last has run.
func idlePools(trips int) []contender {
	ran := make(chan struct{}, 1)
	task := func() { ran <- struct{}{} }
	all := eachPool(task, func(submit func()) {
		for range trips {
			submit()
			<-ran
		}
	})
	const channel = 1
	all[channel].target = 1
	return all
}

// eachPool returns a contender for each kind of pool. It opens the pool, lets drive submit the task, and waits.
func eachPool(task func(), drive func(submit func())) []contender {
	var all []contender
	for _, kind := range poolKinds {
		all = append(all, contender{name: kind.name, run: func() {
			submit, wait := kind.open(task)
			drive(submit)
			wait()
		}})
	}
	return all
}

// mallocs counts the allocations of f.
func mallocs(f func()) float64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return float64(after.Mallocs - before.Mallocs)
}
