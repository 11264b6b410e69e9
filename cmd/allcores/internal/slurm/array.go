package slurm

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// ErrUnfinished is the cause when tasks ended before their work did. Their directory then stays.
var ErrUnfinished = errors.New("not every task finished")

// ErrNotGathered is an ErrUnfinished for when the submitter could not collect all results. The tasks may have run jobs
// that it has not reported.
var ErrNotGathered = fmt.Errorf("%w, as far as is known", ErrUnfinished)

// Options describe an array.
type Options struct {
	Tasks  int
	Sbatch []string
	// Args returns the arguments with which each task runs this program, given the directory that they share.
	Args func(dir string) []string
	// Parent is where that directory goes.
	Parent   string
	Executor job.Executor
	Listener func(Event)
}

// An Event is Submitted, Progress, Unanswered, Cancelled or Over.
type Event interface{ isEvent() }

// Submitted says that Slurm has taken the array.
type Submitted struct {
	ID    string
	Tasks int
}

// Progress counts the tasks.
type Progress struct{ Running, Done, Failed int }

// Unanswered says that the controller has stopped answering. The array is still watched.
type Unanswered struct{ Err error }

// Cancelled says that the array was cancelled, or with Err that this failed.
type Cancelled struct {
	ID  string
	Err error
}

// Over says that the array is no longer watched.
type Over struct{}

func (Submitted) isEvent()  {}
func (Progress) isEvent()   {}
func (Unanswered) isEvent() {}
func (Cancelled) isEvent()  {}
func (Over) isEvent()       {}

// An Array is a Slurm job array that runs this program once for each shard.
type Array struct {
	// Dir is the directory that the tasks share.
	Dir string

	options Options
	tasks   []task
}

// A task is what the submitter knows of one of the array's tasks.
type task struct {
	index int
	state state
	// status is the exit status of allcores in the task. It is nil until the task's script has written it to a file.
	status *int
	// overSince is when the controller first said that the task is over. isOver is set once it has kept saying so.
	overSince time.Time
	isOver    bool
	// mayHaveJobsLeft is true if the task was killed, and its jobs may have outlived it.
	mayHaveJobsLeft bool
}

// isFinished means that the task has run all its jobs, whether or not they failed.
func (t task) isFinished() bool { return t.status != nil && *t.status <= 1 }

// taskScript may run several times, since Slurm requeues a task that it preempts or whose node fails. Its trap on
// SIGTERM keeps it alive while allcores ends its jobs. Jobs may get SIGTERM before allcores does, and so seem to have
// failed by themselves. The script then records status 143 in place of 1, so that the task counts as unfinished.
const taskScript = `#!/usr/bin/env bash
trap 'wasStopped=true' TERM
wasStopped=false
task=%s/$SLURM_ARRAY_TASK_ID
case $(cat "$task.status" 2>/dev/null) in 0 | 1) exit ;; esac
rm -f "$task.status"
if cd %s; then %s; else (exit 2); fi >>"$task.out" 2>>"$task.err"
status=$?
if $wasStopped && [ $status = 1 ]; then status=143; fi
echo $status >"$task.status"
exit $status
`

// NewArray makes an array's directory and script. Close must follow.
func NewArray(options Options) (*Array, error) {
	here, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	dir, err := store.MakeDir(options.Parent, "allcores-slurm-")
	if err != nil {
		return nil, err
	}
	a := &Array{Dir: dir, options: options}
	line := text.ShellLine(append([]string{self}, options.Args(dir)...)...)
	script := fmt.Appendf(nil, taskScript, text.ShellLine(dir), text.ShellLine(here), line)
	if err := os.WriteFile(a.scriptPath(), script, 0o777); err != nil {
		return nil, a.Close(err)
	}
	return a, nil
}

// Close takes the error with which the work has ended, and returns it. It removes the array's directory, unless that
// error is ErrUnfinished.
func (a *Array) Close(workErr error) error {
	if errors.Is(workErr, ErrUnfinished) {
		return workErr
	}
	return errors.Join(workErr, store.RemoveAll(a.Dir))
}

func (a *Array) scriptPath() string { return filepath.Join(a.Dir, "task.sh") }

func taskFile(dir string, index int, extension string) string {
	return filepath.Join(dir, strconv.Itoa(index)+extension)
}

func (a *Array) sbatchLine(indices string) []string {
	defaults := []string{"sbatch", "--job-name=allcores", "--chdir=" + a.Dir, "--output=%a.slurm"}
	return slices.Concat(defaults, a.options.Sbatch, []string{"--array=" + indices, a.scriptPath()})
}

// Unfinished returns an error that names the unfinished tasks, or nil if there are none. advise gets the sbatch command
// that would run them again, and returns the advice with which the error ends.
func (a *Array) Unfinished(advise func(sbatch string) string) error {
	const mostNamed = 10
	var reasons, indices []string
	for _, t := range a.tasks {
		if t.isFinished() {
			continue
		}
		indices = append(indices, strconv.Itoa(t.index))
		if len(reasons) < mostNamed {
			reasons = append(reasons, fmt.Sprintf("  task %d of %d: %s", t.index, len(a.tasks), a.whyUnfinished(t)))
		}
	}
	if indices == nil {
		return nil
	}
	again := text.ShellLine(a.sbatchLine(strings.Join(indices, ","))...)
	return fmt.Errorf("%w:\n%s\n%s", ErrUnfinished, strings.Join(reasons, "\n"), advise(again))
}

// whyUnfinished tells the user what became of a task.
func (a *Array) whyUnfinished(t task) string {
	if t.mayHaveJobsLeft {
		return "it was killed, and some of its jobs may still run: let those end before you go on"
	}
	if !t.state.endedByItself() {
		return string(t.state)
	}
	stderr, err := os.ReadFile(taskFile(a.Dir, t.index, ".err"))
	if err != nil {
		return "it left no files; can the nodes see " + a.Dir + "?"
	}
	if t.status == nil || *t.status > 128 {
		return "it was killed"
	}
	tail := job.Tail{Limit: 1000}
	_, _ = tail.Write(stderr) // It never fails.
	return strings.TrimPrefix(tail.LastLine(), "allcores: ")
}
