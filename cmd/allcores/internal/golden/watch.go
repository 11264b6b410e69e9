package golden

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

const (
	// An input is overdue after overdueFactor times its usual time, but never before leastOverdue.
	overdueFactor = 10
	leastOverdue  = 5 * time.Second
	// overdueWithoutHistory applies in a fresh clone. In CI, this note may be the only clue before the check is killed.
	overdueWithoutHistory = 10 * time.Second
)

// A watch knows which inputs are running, and tells a listener of those that are overdue.
type watch struct {
	past     history
	listener Listener

	mu      sync.Mutex
	running map[text.Exact]*time.Timer
}

func newWatch(past history, listener Listener) *watch {
	return &watch{past: past, listener: listener, running: map[text.Exact]*time.Timer{}}
}

func (w *watch) start(input string) {
	overdue := Overdue{Input: input, Running: overdueWithoutHistory}
	if entry := w.past.of(input); entry.Seconds > 0 {
		overdue.Usual = time.Duration(float64(entry.Seconds) * float64(time.Second))
		overdue.Running = max(leastOverdue, overdueFactor*overdue.Usual)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.running[text.Exact(input)] = time.AfterFunc(overdue.Running, func() { w.listener(overdue) })
}

func (w *watch) end(input text.Exact) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.running[input].Stop()
	delete(w.running, input)
}

// close returns the inputs that started and never ended, in order. No job may be running.
func (w *watch) close() []text.Exact {
	for _, timer := range w.running {
		timer.Stop()
	}
	return slices.Sorted(maps.Keys(w.running))
}
