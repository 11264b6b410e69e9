package slurm

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/proc"
	"github.com/allcores/allcores/cmd/allcores/internal/scratch"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
)

const (
	lookEvery = 200 * time.Millisecond
	// Slurm's controller serves everyone, so it is asked less often as time goes by.
	askSoonest, askLatest = time.Second, 30 * time.Second
	// mostFailedAsks outlasts a restart of the controller.
	mostFailedAsks = 20
	// fileDelay is how long a network file system may take to show a task's last file.
	fileDelay = 3 * time.Second
)

// An Array is this program, run once for each shard.
type Array struct {
	Tasks   int
	Options []string // for sbatch
	// Args returns the tasks' arguments, given the directory that they share.
	Args    func(dir string) []string
	Console *ui.Console

	dir   string
	tasks []task
}

type task struct {
	index  int
	status *int // nil until its script has said
	state  state
}

// finished means that it has run all its jobs, whether or not they failed.
func (t task) finished() bool { return t.status != nil && *t.status <= 1 }

// The trap keeps the script alive while allcores ends its jobs.
const script = `#!/usr/bin/env bash
trap : TERM
task=%s/$SLURM_ARRAY_TASK_ID
rm -f "$task.status" "$task.log"
cd %s && %s >"$task.out" 2>"$task.err"
status=$?
echo $status >"$task.status"
exit $status
`

func taskFile(dir string, index int, kind string) string {
	return filepath.Join(dir, strconv.Itoa(index)+"."+kind)
}

func (a *Array) makeDir(parent string) (err error) {
	if a.dir, err = scratch.Make(parent, "allcores-slurm-"); err != nil {
		return err
	}
	here, hereErr := os.Getwd()
	self, selfErr := os.Executable()
	line := text.ShellLine(append([]string{self}, a.Args(a.dir)...)...)
	return cmp.Or(hereErr, selfErr,
		os.WriteFile(filepath.Join(a.dir, "task.sh"), fmt.Appendf(nil, script, text.ShellLine(a.dir), text.ShellLine(here), line), 0o777))
}

func (a *Array) sbatch(indices string) []string {
	return slices.Concat([]string{"sbatch", "--job-name=allcores", "--chdir=" + a.dir, "--output=%a.slurm"}, a.Options,
		[]string{"--array=" + indices, filepath.Join(a.dir, "task.sh")})
}

// run submits the tasks, and waits until all have ended. When ctx ends, it cancels them, and still waits.
func (a *Array) run(ctx context.Context) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	j, err := submit(a.sbatch(fmt.Sprint("1-", a.Tasks)))
	if err != nil {
		return err
	}
	a.Console.Notef("submitted Slurm job %s, with %s", j.id, text.Count(a.Tasks, "task"))
	for i := range a.Tasks {
		a.tasks = append(a.tasks, task{index: i + 1, state: "PENDING"})
	}
	progress := a.Console.Progress("submitted")
	defer progress.End()
	progress.Total.Store(int64(a.Tasks))
	stopping, since, lastBusy := ctx.Done(), time.Now(), time.Now()
	var asked time.Time
	for failedAsks := 0; ; {
		select {
		case <-stopping:
			if stopping, since, err = nil, time.Now(), j.cancel(); err != nil {
				a.Console.Notef("cannot cancel Slurm job %s: %v", j.id, err)
				return ErrUnfinished
			}
			a.Console.Notef("cancelled Slurm job %s", j.id)
		case <-time.After(lookEvery):
		}
		if time.Since(asked) >= min(max(time.Since(since)/10, askSoonest), askLatest) {
			if asked, err = time.Now(), a.ask(j); err == nil {
				failedAsks = 0
			} else if failedAsks++; failedAsks == mostFailedAsks {
				return fmt.Errorf("%w, as far as is known: job %s may still be running, with its files in %s: %w", ErrUnfinished, j.id, a.dir, err)
			}
		}
		switch a.look(progress); {
		case slices.ContainsFunc(a.tasks, func(t task) bool { return !t.finished() && !t.state.isOver() }):
			lastBusy = time.Now()
		case ctx.Err() != nil, time.Since(lastBusy) > fileDelay, !slices.ContainsFunc(a.tasks, func(t task) bool { return t.status == nil }):
			return nil
		}
	}
}

func (a *Array) ask(j job) error {
	states, err := j.states()
	for i, t := range a.tasks {
		if err == nil && (states[t.index] != "" || !t.state.isOver()) { // the last word stays when Slurm forgets
			a.tasks[i].state = states[t.index]
		}
	}
	return err
}

// look reads the statuses that have been written. Listing the directory first also refreshes an NFS client's view.
func (a *Array) look(progress *ui.Progress) {
	entries, _ := os.ReadDir(a.dir)
	for _, entry := range entries {
		name, isStatus := strings.CutSuffix(entry.Name(), ".status")
		if index, _ := strconv.Atoi(name); isStatus && index >= 1 && index <= a.Tasks && !a.tasks[index-1].finished() {
			written, _ := os.ReadFile(filepath.Join(a.dir, entry.Name()))
			if status, err := strconv.Atoi(strings.TrimSpace(string(written))); err == nil {
				a.tasks[index-1].status = &status
			}
		}
	}
	var done, failed, running int64
	for _, t := range a.tasks {
		switch {
		case t.finished() || t.state.isOver():
			if done++; t.status != nil && *t.status != 0 {
				failed++
			}
		case t.state == "RUNNING":
			running++
		}
	}
	progress.Done.Store(done)
	progress.Failed.Store(failed)
	progress.SetLabel(fmt.Sprintf("tasks (%d running)", running))
}

// unfinished names the tasks that are, and how to run them again. then says what to do after that.
func (a *Array) unfinished(then string) error {
	var lines, indices []string
	for _, t := range a.tasks {
		if t.finished() {
			continue
		}
		if indices = append(indices, strconv.Itoa(t.index)); len(lines) < 10 {
			lines = append(lines, fmt.Sprintf("  task %d of %d: %s", t.index, a.Tasks, a.fate(t)))
		}
	}
	if indices == nil {
		return nil
	}
	return fmt.Errorf("%w:\n%s\nTo run %s again:\n  %s\n%s", ErrUnfinished, strings.Join(lines, "\n"),
		text.Count(len(indices), "task"), text.ShellLine(a.sbatch(strings.Join(indices, ","))...), then)
}

func (a *Array) fate(t task) string {
	stderr, err := os.ReadFile(taskFile(a.dir, t.index, "err"))
	said := proc.Tail{Limit: 1000}
	_, _ = said.Write(stderr) // it never fails
	switch {
	case t.state != "" && t.state != "FAILED" && t.state != "COMPLETED":
		return string(t.state)
	case err != nil:
		return "it left no files; can the nodes see " + a.dir + "?"
	case t.status == nil || *t.status > 128:
		return "it was killed"
	}
	return strings.TrimPrefix(said.LastLine(), "allcores: ")
}
