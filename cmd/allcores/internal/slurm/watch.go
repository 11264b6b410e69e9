package slurm

// Two things tell how a task is doing. Its status file proves that it has finished, and is cheap to look at. Only
// Slurm's controller knows of a task that was killed or never started, but it serves everyone, so it is asked less and
// less often.

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const (
	// lookEvery is the time between two looks at the status files.
	lookEvery = 200 * time.Millisecond
	// The time between two questions to the controller grows from minPollInterval to maxPollInterval.
	minPollInterval, maxPollInterval = time.Second, 30 * time.Second
	// settleTime is how long the controller must say that a task is over. A network file system may take that long to
	// show the task's last file, and a task that is requeued may seem over for a moment.
	settleTime = 3 * time.Second
)

// Run submits the tasks, and waits until all have ended. When ctx ends, it cancels them, and still waits. It calls
// onLook, if that is set, whenever more tasks may have finished. An error from that cancels them too.
func (a *Array) Run(ctx context.Context, onLook func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	submitted, err := submit(a.options.Executor, a.sbatchLine(fmt.Sprint("1-", a.options.Tasks)))
	if err != nil {
		return err
	}
	for index := 1; index <= a.options.Tasks; index++ {
		a.tasks = append(a.tasks, task{index: index, state: pending})
	}
	a.options.Listener(Submitted{ID: submitted.id, Tasks: a.options.Tasks})
	defer a.options.Listener(Over{})

	controller := &poller{submission: submitted, listener: a.options.Listener, since: time.Now()}
	isDone, lookErr := a.watch(ctx, controller, onLook)
	if isDone {
		return nil
	}
	cancelErr := submitted.cancel()
	a.options.Listener(Cancelled{ID: submitted.id, Err: cancelErr})
	if cancelErr != nil {
		return errors.Join(lookErr, ErrNotGathered)
	}
	controller.since = time.Now()
	controller.hasCancelled = true
	_, _ = a.watch(context.WithoutCancel(ctx), controller, nil) // Now it can only end with the tasks.
	if lookErr != nil {
		return fmt.Errorf("%w: %w; the tasks' files are in %s", ErrNotGathered, lookErr, a.Dir)
	}
	return nil
}

// watch follows the tasks until all have ended, and reports whether they have. It stops early if ctx ends or onLook
// fails.
func (a *Array) watch(ctx context.Context, controller *poller, onLook func() error) (isDone bool, err error) {
	for {
		select {
		case <-ctx.Done():
			return false, nil
		case <-time.After(lookEvery):
		}
		controller.update(a.tasks)
		a.readStatuses()
		if onLook != nil {
			if err := onLook(); err != nil {
				return false, err
			}
		}
		progress := a.progress()
		a.options.Listener(progress)
		if progress.Done == len(a.tasks) {
			return true, nil
		}
	}
}

// A poller asks Slurm's controller for the tasks' states.
type poller struct {
	submission
	listener         func(Event)
	since, lastAsked time.Time
	// isUnanswered is true if the last question failed.
	isUnanswered bool
	hasCancelled bool
}

// update refreshes the tasks' states, unless it is too soon to ask again. It never gives up on a controller that does
// not answer, since the tasks go on without it.
func (p *poller) update(tasks []task) {
	interval := min(max(time.Since(p.since)/10, minPollInterval), maxPollInterval)
	if time.Since(p.lastAsked) < interval {
		return
	}
	states, err := p.states()
	p.lastAsked = time.Now()
	if err != nil && !p.isUnanswered {
		p.listener(Unanswered{Err: err})
	}
	p.isUnanswered = err != nil
	if err != nil {
		return
	}
	for i := range tasks {
		tasks[i].noteState(states[tasks[i].index], p.hasCancelled)
	}
}

// noteState records what the controller has just said of the task.
func (t *task) noteState(now state, isCancelled bool) {
	// The reason for a task's end is kept when Slurm forgets the task.
	if now != forgotten || !t.state.isOver() {
		t.state = now
	}
	if !now.isOver() {
		t.overSince = time.Time{}
	} else if t.overSince.IsZero() {
		t.overSince = time.Now()
	}
	t.isOver = now.isOver() && (isCancelled || time.Since(t.overSince) > settleTime)
}

// readStatuses reads the status files of the unfinished tasks. It lists the directory first, which also refreshes an
// NFS client's view of it.
func (a *Array) readStatuses() {
	entries, _ := os.ReadDir(a.Dir)
	for _, entry := range entries {
		name, isStatus := strings.CutSuffix(entry.Name(), ".status")
		index, _ := strconv.Atoi(name)
		if !isStatus || index < 1 || index > len(a.tasks) || a.tasks[index-1].isFinished() {
			continue
		}
		written, _ := os.ReadFile(filepath.Join(a.Dir, entry.Name())) // It may still be empty.
		if status, err := strconv.Atoi(strings.TrimSpace(string(written))); err == nil {
			a.tasks[index-1].status = &status
		}
	}
}

func (a *Array) progress() Progress {
	var progress Progress
	for _, t := range a.tasks {
		switch {
		case t.isFinished() || t.isOver:
			progress.Done++
			if t.status != nil && *t.status != 0 {
				progress.Failed++
			}
		case t.state == running:
			progress.Running++
		}
	}
	return progress
}
