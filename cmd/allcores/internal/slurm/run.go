package slurm

import (
	"bufio"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/runner"
	"github.com/allcores/allcores/cmd/allcores/internal/scratch"
)

// jobsFile holds the jobs' directory and then all jobs, since tasks cannot read the submitter's stdin.
const jobsFile = "jobs"

// Run has the array run the jobs, and passes their output and log entries to run as if they had run here.
func Run(ctx context.Context, a *Array, run *runner.Run, jobs iter.Seq2[runner.Job, error]) (err error) {
	defer a.tidy(&err)
	if err := a.makeDir("."); err != nil {
		return err
	}
	if written, err := writeJobs(filepath.Join(a.dir, jobsFile), run.Command.Dir, jobs); err != nil || written == 0 {
		return err
	}
	if err := a.run(ctx); err != nil {
		return err
	}
	run.Summary.Remote = true
	if ctx.Err() != nil { // all that ran is reported, so that --resume can go on from there
		return a.gather(run, a.tasks)
	}
	finished := slices.DeleteFunc(slices.Clone(a.tasks), func(t task) bool { return !t.finished() })
	return cmp.Or(a.gather(run, finished), a.unfinished("Its output is then in that directory, as TASK.out, TASK.err and TASK.log."))
}

func (a *Array) tidy(err *error) {
	if a.dir != "" && !errors.Is(*err, ErrUnfinished) {
		*err = cmp.Or(*err, scratch.RemoveAll(a.dir))
	}
}

func writeJobs(name, dir string, jobs iter.Seq2[runner.Job, error]) (written int, err error) {
	file, err := os.Create(name)
	if err != nil {
		return 0, err
	}
	buffer := bufio.NewWriter(file)
	encoder := gob.NewEncoder(buffer)
	err = encoder.Encode(dir)
	for job, jobErr := range jobs {
		if err = cmp.Or(err, jobErr, encoder.Encode(job)); err != nil {
			break
		}
		written++
	}
	return written, cmp.Or(err, buffer.Flush(), file.Close())
}

// RunTask is a task's side of Run.
func RunTask(ctx context.Context, dir string, shard input.Shard, run *runner.Run) error {
	file, err := os.Open(filepath.Join(dir, jobsFile))
	if err != nil {
		return err
	}
	defer file.Close()
	decoder := gob.NewDecoder(file)
	if err := decoder.Decode(&run.Command.Dir); err != nil {
		return err
	}
	if run.Log, _, err = runner.OpenLog(taskFile(dir, shard.Index, "log"), false); err != nil {
		return err
	}
	return cmp.Or(run.Do(ctx, func(yield func(runner.Job, error) bool) {
		for {
			var job runner.Job
			err := decoder.Decode(&job)
			if err == io.EOF || (err != nil || shard.Has(job.Inputs...)) && !yield(job, err) || err != nil {
				return
			}
		}
	}, nil), run.Log.Close())
}

// A piece is one job's part of a task's stdout.
type piece struct {
	seq          int
	file         *os.File
	offset, size int64
}

// gather prints before it logs, as a local run does.
func (a *Array) gather(run *runner.Run, tasks []task) error {
	var pieces []piece
	for _, t := range tasks {
		stdout, err := os.Open(taskFile(a.dir, t.index, "out"))
		if errors.Is(err, fs.ErrNotExist) && !t.finished() {
			continue
		} else if err != nil {
			return err
		}
		defer stdout.Close()
		var offset int64
		for entry, err := range runner.ReadLog(taskFile(a.dir, t.index, "log")) {
			if err != nil {
				return err
			}
			if entry.StdoutBytes > 0 {
				pieces, offset = append(pieces, piece{entry.Seq, stdout, offset, entry.StdoutBytes}), offset+entry.StdoutBytes
			}
		}
	}
	if run.KeepOrder {
		slices.SortStableFunc(pieces, func(a, b piece) int { return a.seq - b.seq })
	}
	out := bufio.NewWriterSize(a.Console.Out, 64<<10)
	for _, p := range pieces {
		if _, err := io.CopyN(out, io.NewSectionReader(p.file, p.offset, p.size), p.size); err != nil {
			return err
		}
	}
	err := out.Flush()
	for i := 0; i < len(tasks) && err == nil; i++ {
		err = a.gatherRest(run, tasks[i])
	}
	return err
}

func (a *Array) gatherRest(run *runner.Run, t task) error {
	if stderr, err := os.Open(taskFile(a.dir, t.index, "err")); err == nil {
		defer stderr.Close()
		if _, err := io.Copy(a.Console.Err, stderr); err != nil {
			return err
		}
	}
	for entry, err := range runner.ReadLog(taskFile(a.dir, t.index, "log")) {
		if err != nil {
			return err
		}
		run.Summary.Add(&entry)
		if err := run.Log.Add(&entry); err != nil {
			return err
		}
	}
	return nil
}
