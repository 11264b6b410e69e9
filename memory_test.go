package allcores_test

import (
	"context"
	"flag"
	"runtime"
	"testing"

	"github.com/allcores/allcores"
)

var flatItems = flag.Int("items", 1_000_000, "how many items TestMemoryStaysFlat sends through")

func TestMemoryStaysFlat(t *testing.T) {
	liveHeap := func() uint64 {
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return stats.HeapAlloc
	}
	unbounded := map[string]call{"Pool": runPool, "Stream": runStream, "Unordered": runUnordered}
	forEach(t, unbounded, func(t *testing.T, run call) {
		n := *flatItems
		before := liveHeap()
		last := make(chan struct{})
		var during uint64
		// A first item that blocks must not keep the later ones alive. An ordered stream would rightly wait for it.
		firstBlocks := t.Name() != "TestMemoryStaysFlat/Stream"
		must(t, run(t.Context(), n, func(_ context.Context, i int) error {
			switch {
			case i == 0 && firstBlocks:
				<-last
			case i == n-1:
				during = liveHeap()
				close(last)
			}
			return nil
		}, allcores.Workers(3)))
		t.Logf("live heap: %d kB before, %d kB at item %d", before>>10, during>>10, n)
		if during > before+1<<20 {
			t.Error("the heap grew by more than 1 MB")
		}
	})
}
