package slurm

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"slices"
	"strconv"

	"github.com/allcores/allcores/cmd/allcores/internal/job/joblog"
)

// A Gathering is where the tasks' results go.
type Gathering struct {
	Stdout, Stderr io.Writer
	// Entry gets each entry of the tasks' logs, once its job's output has been written.
	Entry func(*joblog.Entry) error
}

// A gatherer passes on the results of each task once.
type gatherer struct {
	Gathering
	array      *Array
	keepOrder  bool
	isGathered map[int]bool
}

// gatherFinished gathers the tasks that have finished. Under keepOrder, it stops at the first one that has not.
func (g *gatherer) gatherFinished() error {
	for _, t := range g.array.tasks {
		if !t.isFinished() && g.keepOrder {
			break
		}
		if t.isFinished() && !g.isGathered[t.index] {
			if err := g.gather(t); err != nil {
				return err
			}
		}
	}
	return nil
}

// gatherRest gathers all tasks that are left, finished or not. No task may be running.
func (g *gatherer) gatherRest() error {
	for _, t := range g.array.tasks {
		if !g.isGathered[t.index] {
			if err := g.gather(t); err != nil {
				return err
			}
		}
	}
	return nil
}

// gather passes on a task's stdout, its stderr and its log entries. It prints before it logs, as a local run does.
func (g *gatherer) gather(t task) error {
	g.isGathered[t.index] = true
	stdout, err := os.Open(g.file(t, ".out"))
	if errors.Is(err, fs.ErrNotExist) && !t.isFinished() {
		return nil // The task never started.
	}
	if err != nil {
		return err
	}
	defer stdout.Close()
	if !t.isFinished() {
		g.closeKilled(t)
	}
	if err := g.printStdout(t, stdout); err != nil {
		return err
	}
	if stderr, err := os.Open(g.file(t, ".err")); err == nil {
		defer stderr.Close()
		if _, err := io.Copy(g.Stderr, stderr); err != nil {
			return err
		}
	}
	for entry, err := range g.entries(t) {
		if err == nil {
			err = g.Entry(entry)
		}
		if err != nil {
			return err
		}
	}
	if t.isFinished() {
		return os.Remove(g.file(t, ".log")) // If the submitter is killed, only the logs not yet gathered remain.
	}
	return nil
}

// closeKilled opens and closes the log of a killed task. That adds entries for the jobs that had changed their inputs
// when the kill kept them from being logged. A failure is only noted in the task, since the results of its finished
// jobs must still be passed on.
func (g *gatherer) closeKilled(t task) {
	log, err := openLog(context.Background(), g.file(t, ".log"))
	if err == nil {
		err = log.Close()
	}
	g.array.tasks[t.index-1].mayHaveJobsLeft = err != nil
}

func (g *gatherer) file(t task, extension string) string {
	return taskFile(g.array.Dir, t.index, extension)
}

// entries yields the entries of a task's log. A job that failed or was stopped before the task's last start is marked
// as retried, since the task runs such jobs again.
func (g *gatherer) entries(t task) iter.Seq2[*joblog.Entry, error] {
	return func(yield func(*joblog.Entry, error) bool) {
		written, _ := os.ReadFile(g.file(t, earlierExtension)) // A task that has run once has no such file.
		earlier, _ := strconv.Atoi(string(written))
		for entry, err := range joblog.Read(g.file(t, ".log")) {
			if err != nil && !t.isFinished() {
				return // A kill may have torn the last line.
			}
			if err == nil && earlier > 0 && !entry.OK {
				entry.Retried = true
			}
			earlier--
			if !yield(entry, err) {
				return
			}
		}
	}
}

// A jobOutput is one job's part of a task's stdout.
type jobOutput struct {
	seq int
	*io.SectionReader
}

// printStdout prints the output of each logged job, except for attempts that were retried. The log gives the length of
// each job's part of the file.
func (g *gatherer) printStdout(t task, stdout *os.File) error {
	var outputs []jobOutput
	var offset int64
	for entry, err := range g.entries(t) {
		if err != nil {
			return err
		}
		if entry.StdoutBytes > 0 && !entry.Retried {
			outputs = append(outputs, jobOutput{entry.Seq, io.NewSectionReader(stdout, offset, entry.StdoutBytes)})
		}
		offset += entry.StdoutBytes
	}
	if g.keepOrder {
		slices.SortStableFunc(outputs, func(a, b jobOutput) int { return a.seq - b.seq })
	}
	buffer := bufio.NewWriterSize(g.Stdout, 64<<10)
	for _, output := range outputs {
		// CopyN fails if the file is shorter than the log says.
		if _, err := io.CopyN(buffer, output, output.Size()); err != nil {
			return err
		}
	}
	return buffer.Flush()
}
