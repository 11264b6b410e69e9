package main

// This file connects run's work to the job loop.

import (
	"context"
	"slices"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/executor"
	"github.com/allcores/allcores/cmd/allcores/internal/forkserver"
	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/job/joblog"
	"github.com/allcores/allcores/cmd/allcores/internal/template"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
)

// A runner is one call of run, once its flags have been checked.
type runner struct {
	*runCommand
	host    *host
	console *ui.Console
	words   []string
	groups  []input.Group
	summary *ui.Summary

	// These are set by parse, since a table's header says which placeholders there are.
	layout    input.Layout
	command   *template.RecordCommand
	redirects redirects
}

func (r *runner) parse(layout input.Layout) error {
	r.layout = layout
	options := r.recordOptions(layout)
	var err error
	r.redirects, err = r.Redirect.parse(options)
	if err != nil {
		return err
	}
	options.InputIsStdin = r.redirects.readsInput()
	r.command, err = template.NewRecordCommand(r.words, options)
	return err
}

// builder returns the function that turns a record into a job's spec.
func (r *runner) builder(base job.Spec) func(input.Record, int) (job.Spec, error) {
	build := r.command.Builder(base)
	return func(record input.Record, slot int) (job.Spec, error) {
		spec, err := build(record, slot)
		if err != nil {
			return spec, err
		}
		err = r.redirects.apply(&spec, record, slot)
		if r.Log != "" {
			spec.MayRead = r.derivedNames(spec, record)
		}
		return spec, err
	}
}

// derivedNames returns a job's stdin, and the words that were made from its inputs, such as the mate of a pair.
// A word that all jobs share is left out: mending a script between two runs must not put the finished jobs in doubt.
func (r *runner) derivedNames(spec job.Spec, record input.Record) []string {
	var names []string
	if spec.StdinFile != "" {
		names = append(names, spec.StdinFile)
	}
	if record.IsBatch {
		return names
	}
	isInput := func(word string) bool { return slices.Contains(record.Fields, word) }
	return append(names, slices.DeleteFunc(r.command.OwnPaths(spec.Args), isInput)...)
}

// describe is the builder for a dry run, in which a program need not exist yet.
func (r *runner) describe(record input.Record, slot int) (job.Spec, error) {
	args, err := r.command.Args(record, slot)
	if err != nil {
		return job.Spec{}, err
	}
	spec := job.Spec{Args: args}
	err = r.redirects.apply(&spec, record, slot)
	return spec, err
}

// work is the jobs that a run has to do.
type work struct {
	records input.Records
	// recount gives the same records again, for the progress bar. It is nil if they can be read only once.
	recount input.Records
	origin  joblog.Origin
	// log is nil without --log.
	log *joblog.Log
}

func (r *runner) runHere(ctx context.Context, pool *job.Pool) error {
	switch {
	case r.Cluster.isTask():
		return r.runTask(ctx, pool)
	case r.DryRun:
		return r.withWork(ctx, func(w work) error {
			records := r.jobsOf(w.records, r.command.Env(r.jobDir(w)), pool)
			return r.console.DryRun(records, pool.Width(), r.describe)
		})
	default:
		return r.withWork(ctx, func(w work) error { return r.runLoop(ctx, pool, w) })
	}
}

// jobDir is "" if jobs run in the current directory.
func (r *runner) jobDir(w work) string {
	if r.From == "" {
		return ""
	}
	return string(w.origin.Dir)
}

func (r *runner) runLoop(ctx context.Context, pool *job.Pool, w work) error {
	progress := r.console.Progress("running")
	defer progress.End()

	var variables []string
	if r.Sharing.Threads > 0 {
		variables = forcedThreadSettings(int(r.Sharing.Threads))
	}
	if w.log != nil {
		variables = append(variables, w.log.JobVariables()...)
		if lock := w.log.JobLock(); lock != nil {
			undo, err := shareWithJobs(lock)
			if err != nil {
				return err
			}
			defer undo()
		}
	}
	base := job.Spec{
		Dir:               r.jobDir(w),
		Env:               r.command.Env(r.jobDir(w), variables...),
		Timeout:           time.Duration(r.Job.Timeout),
		WaitForGroup:      r.cleansUpAfterJobs(),
		EndGroupOnFailure: r.Retries > 0 || w.log != nil,
	}
	loop := &job.Loop{
		Executor:   r.host.fresh,
		Build:      r.builder(base),
		Listener:   r.listener(w, pool, progress),
		Retry:      job.RetryFailures(int(r.Retries)),
		KeepOrder:  r.KeepOrder,
		Delay:      time.Duration(r.Delay),
		RetryDelay: time.Duration(r.RetryDelay),
		MaxOutput:  int64(r.Job.MaxOutput),
	}
	warm, done := r.Job.warmExecutor(r.host, r.console)
	defer done()
	if warm != nil && r.Batch {
		r.console.NoteUnfit(r.command.Words[0], forkserver.Unfit{Reason: forkserver.InBatches})
	} else if warm != nil {
		loop.Executor = warm
	}
	if r.Redirect != (redirectFlags{}) {
		loop.Executor = executor.Redirected{Executor: loop.Executor}
	}
	var err error
	loop.Halt, err = r.Halt.over(r.jobsOf(w.recount, base.Env, pool))
	if err != nil {
		return err
	}
	if r.LineBuffer {
		loop.Output = job.OutputByLine
	}

	if w.recount != nil && r.console.ShowsProgress() {
		counting, stopCounting := context.WithCancel(ctx)
		defer stopCounting()
		go countJobs(counting, r.jobsOf(w.recount, base.Env, pool), progress)
	}
	err = loop.Run(ctx, pool, r.jobsOf(w.records, base.Env, pool))
	if err == nil && r.Stats && warm == nil && !r.Batch {
		r.adviseWarm(ctx)
	}
	return err
}

// listener joins all that follows the jobs. The order matters: the check of common outputs may fail a job, so it comes
// first, and the log comes last, so that it never claims a job whose output was lost.
func (r *runner) listener(w work, pool *job.Pool, progress *ui.Progress) job.Listener {
	var listeners []job.Listener
	if r.Batch || r.Stream.Pipe {
		listeners = append(listeners, r.newCommonOutputs(r.jobDir(w)).listen)
	}
	options := ui.PrintOptions{Tag: r.Tag, ByLine: r.LineBuffer, Retries: int(r.Retries)}
	printer := ui.NewJobPrinter(r.console, options)
	listeners = append(listeners, ui.JobProgress(progress, pool.Size()), printer.Listen, r.summary.Listen)
	if w.log != nil {
		listeners = append(listeners, w.log.Listener(w.origin))
	}
	return job.Listeners(listeners...)
}

// adviseWarm times how long the program takes to load, to see how much of a job that is.
func (r *runner) adviseWarm(ctx context.Context) {
	const fewestJobs = 20
	if jobs, mean, example := r.summary.Typical(); jobs >= fewestJobs && example.Path != "" {
		r.console.NoteLoadTime(example.Args[0], r.host.fresh.LoadTime(ctx, &example), mean)
	}
}

// cleansUpAfterJobs reports whether the run ends with removing a cgroup or a directory, which would break whatever
// jobs have left running.
func (r *runner) cleansUpAfterJobs() bool {
	return r.Job.CPUs > 0 || r.fromArchive() && r.UnpackTo == ""
}

// countJobs gives the progress bar its total. The loop would learn it too late, since it reads only a little ahead.
func countJobs(ctx context.Context, records input.Records, progress *ui.Progress) {
	var total int64
	for _, err := range records {
		if err != nil || ctx.Err() != nil {
			return
		}
		total++
	}
	progress.Total.Store(total)
}
