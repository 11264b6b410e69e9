package allcores_test

import (
	"context"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/allcores/allcores"
)

// mostAtOnce runs items that wait for a second each, and returns how many ran at once.
func mostAtOnce(t *testing.T, run call, n int, opts ...allcores.Option) int {
	t.Helper()
	var running gauge
	must(t, run(t.Context(), n, running.sleepASecond, opts...))
	return int(running.most.Load())
}

func TestMeasureLoadKeepsAdaptiveFromGrowing(t *testing.T) {
	cpus := defaultWorkers()
	inBubble(t, calls, func(t *testing.T, run call) {
		start := time.Now()
		fullCPUs := allcores.MeasureLoad(func() allcores.Load {
			return allcores.Load{CPUTime: time.Duration(cpus) * time.Since(start)}
		})
		fullMemory := allcores.MeasureLoad(func() allcores.Load {
			return allcores.Load{MemoryShare: 2}
		})
		adaptive := allcores.Adaptive(4 * cpus)
		n := 40 * cpus
		equal(t, "workers without a load", mostAtOnce(t, run, n, adaptive, allcores.MeasureLoad(nil)), 4*cpus)
		equal(t, "workers with the load last", mostAtOnce(t, run, n, adaptive, fullCPUs), cpus)
		equal(t, "workers with the load first", mostAtOnce(t, run, n, fullCPUs, adaptive), cpus)
		equal(t, "workers with full memory", mostAtOnce(t, run, n, adaptive, fullMemory), cpus)
	})
}

func TestMeasureLoadDoesNothingWithoutAdaptive(t *testing.T) {
	inBubble(t, calls, func(t *testing.T, run call) {
		load := allcores.MeasureLoad(func() allcores.Load {
			t.Error("the load was measured")
			return allcores.Load{}
		})
		equal(t, "workers", mostAtOnce(t, run, 20, allcores.Workers(5), load), 5)
		replaced := mostAtOnce(t, run, 20, allcores.Adaptive(9), load, allcores.Workers(5))
		equal(t, "workers in place of Adaptive", replaced, 5)
	})
}

// failures returns how many of 2,000 items fail under Adaptive(200), and the time that all take.
func failures(t *testing.T, run call, item itemFunc) (int64, time.Duration) {
	var failed atomic.Int64
	start := time.Now()
	err := run(t.Context(), 2000, func(ctx context.Context, i int) error {
		err := item(ctx, i)
		if err != nil {
			failed.Add(1)
		}
		return err
	}, allcores.Adaptive(200), allcores.KeepGoing())
	equal(t, "has an error", err != nil, failed.Load() > 0)
	return failed.Load(), time.Since(start)
}

func TestAdaptiveBacksOffFromAServiceThatRefuses(t *testing.T) {
	some := map[string]call{"For": allcores.For, "Pool": runPool, "Stream": runStream}
	inBubble(t, some, func(t *testing.T, run call) {
		for _, refusal := range []time.Duration{0, time.Millisecond} {
			for _, answer := range []time.Duration{10 * time.Millisecond, time.Second} {
				var callers atomic.Int64
				failed, took := failures(t, run, func(context.Context, int) error {
					if callers.Add(1) > 20 {
						callers.Add(-1)
						time.Sleep(refusal)
						return errBoom
					}
					time.Sleep(answer)
					callers.Add(-1)
					return nil
				})
				// Surplus workers whose refusals take time have all begun before the first is seen to fail.
				if refusal == 0 && failed >= 100 || failed >= 400 || took > 400*answer {
					t.Errorf("with answers in %v and refusals in %v, %d failed, in %v", answer, refusal, failed, took)
				}
			}
		}
	})
}

func TestAdaptiveGrowsDespiteOrdinaryFailures(t *testing.T) {
	for _, percent := range []int{10, 50, 100} {
		synctest.Test(t, func(t *testing.T) {
			_, took := failures(t, allcores.For, func(_ context.Context, i int) error {
				time.Sleep(time.Second)
				if rand.New(rand.NewPCG(uint64(i), 1)).IntN(100) < percent {
					return errBoom
				}
				return nil
			})
			if took > 100*time.Second {
				t.Errorf("with %d%% of failures, it took %v, where 200 workers take 10s", percent, took)
			}
		})
	}
}

func TestAdaptiveDoesNotStallOnRareWaits(t *testing.T) {
	for seed := range uint64(40) {
		synctest.Test(t, func(t *testing.T) {
			const items = 20_000
			start := time.Now()
			must(t, allcores.For(t.Context(), items, func(_ context.Context, i int) error {
				if rand.New(rand.NewPCG(seed, uint64(i))).IntN(20) == 0 {
					time.Sleep(100 * time.Millisecond)
				}
				return nil
			}, allcores.Adaptive(64)))
			if took := time.Since(start); took > 2*time.Second {
				t.Errorf("seed %d took %v, where 64 workers take 1.6s", seed, took)
			}
		})
	}
}
