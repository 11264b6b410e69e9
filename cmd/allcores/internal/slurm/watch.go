package slurm

// Two things tell how a task is doing. Its status file proves that it has finished, and is cheap to look at. Only the
// controller knows of a task that was killed or never started, but it serves everyone, so it is asked less and less
// often.

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	lookEvery             = 200 * time.Millisecond
	askSoonest, askLatest = time.Second, 30 * time.Second
	// mostFailedAsks outlasts a restart of the controller.
	mostFailedAsks = 20
	// fileDelay is how long a network file system may take to show a task's last file.
	fileDelay = 3 * time.Second
)

// Run submits the tasks, and waits until all have ended. When ctx ends, it cancels them, and still waits.
func (a *Array) Run(ctx context.Context) error {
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
	return a.watch(ctx, submitted)
}

func (a *Array) watch(ctx context.Context, submitted submission) error {
	controller := &asker{submission: submitted, since: time.Now()}
	stopping := ctx.Done()
	lastBusy := time.Now()
	for {
		select {
		case <-stopping:
			stopping = nil
			err := submitted.cancel()
			a.options.Listener(Cancelled{ID: submitted.id, Err: err})
			if err != nil {
				return ErrUnfinished
			}
			controller.since = time.Now()
		case <-time.After(lookEvery):
		}
		if err := controller.update(a.tasks); err != nil {
			return fmt.Errorf("%w, as far as is known: job %s may still be running, with its files in %s: %w",
				ErrUnfinished, submitted.id, a.Dir, err)
		}
		a.readStatuses()
		progress := a.progress()
		a.options.Listener(progress)
		if progress.Done < len(a.tasks) {
			lastBusy = time.Now()
			continue
		}
		lacksStatus := slices.ContainsFunc(a.tasks, func(t task) bool { return t.status == nil })
		if !lacksStatus || ctx.Err() != nil || time.Since(lastBusy) > fileDelay {
			return nil //nolint:nilerr // After a cancellation, the caller still gathers what has run.
		}
	}
}

// An asker asks the controller for the tasks' states.
type asker struct {
	submission
	since, lastAsked time.Time
	failures         int
}

// update does nothing if it is too soon to ask again. It fails only once asking has failed many times in a row.
func (a *asker) update(tasks []task) error {
	interval := min(max(time.Since(a.since)/10, askSoonest), askLatest)
	if time.Since(a.lastAsked) < interval {
		return nil
	}
	a.lastAsked = time.Now()
	states, err := a.states()
	if err != nil {
		a.failures++
		if a.failures < mostFailedAsks {
			return nil // The controller may be restarting.
		}
		return err
	}
	a.failures = 0
	for i, t := range tasks {
		// The reason for a task's end is kept when Slurm forgets the task.
		if states[t.index] != forgotten || !t.state.isOver() {
			tasks[i].state = states[t.index]
		}
	}
	return nil
}

// readStatuses lists the directory first, which also refreshes an NFS client's view of it.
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
		case t.isFinished() || t.state.isOver():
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
