package job

import (
	"context"
	"sync/atomic"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
)

const (
	// windowSize bounds the jobs that are queued, running, or waiting for their turn to finish.
	windowSize = 16384
	// A full window opens again only when an eighth has left, so that the reader does not wake for every job.
	reopenAt = windowSize * 7 / 8
)

// A window keeps the reading of records a bounded way ahead of the jobs.
type window struct {
	used   atomic.Int64
	opened chan struct{}
	// blockWeight lets a few blocks for each slot wait for their turn, since each may have printed as much as it read.
	blockWeight int64
}

func newWindow(slots int) *window {
	const blocksPerSlot, spareBlocks = 4, 16
	mostBlocks := blocksPerSlot*slots + spareBlocks
	return &window{opened: make(chan struct{}, 1), blockWeight: int64(max(1, windowSize/mostBlocks))}
}

// weight counts a large record as several, so that the window bounds memory too.
func (w *window) weight(record input.Record) int64 {
	if record.Stdin != nil {
		return w.blockWeight
	}
	const stringHeader, bytesPerPlace = 16, 512
	bytes := 0
	for _, field := range record.Fields {
		bytes += stringHeader + len(field)
	}
	return int64(1 + bytes/bytesPerPlace)
}

// enter waits until there is room, or ctx ends.
func (w *window) enter(ctx context.Context, record input.Record) {
	if w.used.Load() >= windowSize {
		for w.used.Load() > reopenAt && ctx.Err() == nil {
			select {
			case <-w.opened:
			case <-ctx.Done():
			}
		}
	}
	w.used.Add(w.weight(record))
}

func (w *window) leave(record input.Record) {
	freed := w.weight(record)
	used := w.used.Add(-freed)
	if used <= reopenAt && used+freed > reopenAt {
		select {
		case w.opened <- struct{}{}:
		default: // The reader has been told already.
		}
	}
}
