package allcores_test

import (
	"testing"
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
