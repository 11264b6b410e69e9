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
}

func newWindow() *window { return &window{opened: make(chan struct{}, 1)} }

// weight counts a large record as several, so that the window bounds memory too.
func weight(record input.Record) int64 {
	const stringHeader, bytesPerPlace = 16, 512
	bytes := len(record.Stdin)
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
	w.used.Add(weight(record))
}

func (w *window) leave(record input.Record) {
	freed := weight(record)
	used := w.used.Add(-freed)
	if used <= reopenAt && used+freed > reopenAt {
		select {
		case w.opened <- struct{}{}:
		default: // The reader has been told already.
		}
	}
}
