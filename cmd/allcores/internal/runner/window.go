package runner

import (
	"context"
	"sync/atomic"
)

// mostWaiting bounds the jobs that are queued, running, or finished and waiting for their turn to print.
const mostWaiting = 16384

// A window keeps the reading of inputs a bounded way ahead. Once full, it opens again only when an eighth has
// left, so that the reader does not wake for every job.
type window struct {
	weight atomic.Int64
	opened chan struct{}
}

const reopenAt = mostWaiting * 7 / 8

func newWindow() *window { return &window{opened: make(chan struct{}, 1)} }

func (j Job) weight() int64 {
	bytes := 0
	for _, input := range j.Inputs {
		bytes += 16 + len(input)
	}
	return int64(1 + bytes/512)
}

func (w *window) enter(ctx context.Context, job Job) {
	if w.weight.Load() >= mostWaiting {
		for w.weight.Load() > reopenAt && ctx.Err() == nil {
			select {
			case <-w.opened:
			case <-ctx.Done():
			}
		}
	}
	w.weight.Add(job.weight())
}

func (w *window) leave(job Job) {
	if left := w.weight.Add(-job.weight()); left <= reopenAt && left+job.weight() > reopenAt {
		select {
		case w.opened <- struct{}{}:
		default:
		}
	}
}
