package main

// This file has both sides of run --slurm: the submitter, and each task.

import (
	"context"
	"errors"
	"fmt"

	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/job/joblog"
	"github.com/allcores/allcores/cmd/allcores/internal/slurm"
)

// submit has a Slurm array do the work, and reports its jobs as if they had run here.
func (r *runner) submit(ctx context.Context, w work) error {
	array, err := r.Cluster.newArray(r.host, r.console, ".", "run")
	if err != nil {
		return err
	}
	if w.log == nil {
		return array.Close(r.runArray(ctx, array, w))
	}
	if err := w.log.NoteSlurmArray(array.Dir); err != nil {
		return array.Close(err)
	}
	err = r.runArray(ctx, array, w)
	if !errors.Is(err, slurm.ErrNotGathered) {
		err = errors.Join(err, w.log.NoteSlurmArray(""))
	}
	return array.Close(err)
}

func (r *runner) runArray(ctx context.Context, array *slurm.Array, w work) error {
	report := func(entry *joblog.Entry) error {
		err := r.summary.Listen(job.Finished{Attempt: entry.ToAttempt()})
		if err != nil || w.log == nil {
			return err
		}
		return w.log.Add(entry)
	}
	plan := slurm.Plan{Origin: w.origin, Layout: r.layout, KeepOrder: r.KeepOrder}
	to := slurm.Gathering{Stdout: r.console.Out, Stderr: r.console.Err, Entry: report}
	err := array.RunRecords(ctx, plan, w.records, to)
	if err != nil || ctx.Err() != nil {
		return err
	}
	return array.Unfinished(func(sbatch string) string {
		if w.log != nil {
			return "The log has all that has finished. To run the rest, give the same command with --resume."
		}
		return "To run the rest:\n  " + sbatch +
			"\nEach task's whole output is then in that directory, as TASK.out and TASK.err."
	})
}

// runTask does one share of what the submitter has left in the array's directory.
func (r *runner) runTask(ctx context.Context, pool *job.Pool) (err error) {
	task, err := slurm.OpenTask(ctx, r.Cluster.SlurmTask, slurm.TaskIndex())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, task.Log.Close()) }()
	if err := r.parse(task.Layout); err != nil {
		return err
	}
	history, err := joblog.ReadHistory(task.LogPath, task.Origin, joblog.Matching{IsSameRun: true})
	if err != nil {
		return err
	}
	r.LineBuffer = false // The log can tell where a job's output is only if that is in one piece.
	records := history.Pending(task.Records, r.IfChanged != rerun, func() {})
	if err := r.runLoop(ctx, pool, work{records: records, origin: task.Origin, log: task.Log}); err != nil {
		return err
	}
	if why, isInDoubt := history.SomeDoubt(); isInDoubt && r.IfChanged == refuse {
		return fmt.Errorf("a job was killed after it had changed %s, so it was not run again: look at that file",
			why.ChangedInput)
	}
	return nil
}
