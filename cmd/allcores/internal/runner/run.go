package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"sync/atomic"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/scratch"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
)

// A Selection is the inputs that are to run.
type Selection struct {
	Inputs   iter.Seq2[[]string, error]
	Shard    input.Shard
	Finished *Finished
}

// Jobs yields a job for each input, and counts those that an earlier run has finished.
func (s Selection) Jobs(skipped *atomic.Int64) iter.Seq2[Job, error] {
	return func(yield func(Job, error) bool) {
		seq, isFinished := 0, s.Finished.tally()
		for inputs, err := range s.Inputs {
			switch seq++; {
			case err != nil:
				yield(Job{}, err)
				return
			case !s.Shard.Has(inputs...):
			case isFinished(inputs):
				skipped.Add(1)
			case !yield(Job{Seq: seq, Inputs: inputs}, nil):
				return
			}
		}
	}
}

// A Run is a command over inputs, with its output passed on.
type Run struct {
	Command *Command
	Crew    *Crew
	Console *ui.Console
	Log     *Log
	Summary *Summary

	Batch, KeepOrder, Tag, LineBuffer, FailFast bool
	Retries                                     int
	MaxOutput                                   int64

	hash     string
	spill    scratch.Dir
	printer  *printer
	window   *window
	line     line
	progress *ui.Progress
}

// An attempt is a job that has run, until it is reported.
type attempt struct {
	job            Job
	turn           int64
	entry          *Entry
	stdout, stderr outlet
}

var errFailFast = errors.New("a job failed")

func (r *Run) batched(jobs iter.Seq2[Job, error]) iter.Seq2[Job, error] {
	if r.Batch {
		return r.Command.batches(jobs, r.Crew.Width())
	}
	return jobs
}

// Show prints the commands instead of running them.
func (r *Run) Show(jobs iter.Seq2[Job, error]) error {
	printer := newPrinter()
	printer.buffer.Reset(r.Console.Out)
	shown := 0
	var failure error
	for job, err := range r.batched(jobs) {
		var args []string
		if failure = err; err == nil {
			args, failure = r.Command.Args(job, 1+shown%r.Crew.Width())
		}
		if shown++; failure != nil {
			break
		}
		if _, err := fmt.Fprintln(printer.buffer, text.ShellLine(args...)); err != nil {
			break // Flush returns it
		}
	}
	return cmp.Or(printer.exclusively(printer.buffer.Flush), failure)
}

// Do runs the jobs, and adds them to the summary. A job that fails is not an error. total, if set, counts the jobs.
func (r *Run) Do(ctx context.Context, jobs iter.Seq2[Job, error], total iter.Seq2[Job, error]) error {
	r.hash, r.printer, r.window, r.line.left = r.Command.Hash(), newPrinter(), newWindow(), map[int64]*attempt{}
	r.progress = r.Console.Progress("running")
	defer r.progress.End()
	counting, stopCounting := context.WithCancel(ctx)
	defer stopCounting()
	if total != nil && r.Console.ShowsProgress() {
		go r.count(counting, total)
	}
	err := r.Crew.Run(ctx, func(ctx context.Context, submit func(Task) error) error {
		var turn int64
		for job, err := range r.batched(jobs) {
			if err != nil {
				return err
			}
			r.window.enter(ctx, job)
			own := turn
			if err := submit(func(ctx context.Context, slot int) error { return r.runJob(ctx, job, own, slot) }); err != nil {
				return err
			}
			turn++
		}
		r.progress.Total.Store(turn)
		return nil
	})
	if errors.Is(err, errFailFast) {
		r.Summary.GaveUp, err = true, nil
	}
	return cmp.Or(err, r.line.drain(r.report), r.spill.Remove())
}

func (r *Run) count(ctx context.Context, jobs iter.Seq2[Job, error]) {
	var total int64
	for _, err := range r.batched(jobs) {
		if total++; err != nil || ctx.Err() != nil {
			return
		}
	}
	r.progress.Total.Store(total)
}

func (r *Run) runJob(ctx context.Context, job Job, turn int64, slot int) error {
	for number := 1; ; number++ {
		a, err := r.try(ctx, job, turn, slot)
		if err != nil {
			return err
		}
		e := a.entry
		if e.Attempt, e.Retried = number, !e.OK && number <= r.Retries && ctx.Err() == nil; e.Retried {
			if err := r.report(a); err != nil {
				return err
			}
			continue
		}
		if r.progress.Done.Add(1); !e.OK {
			r.progress.Failed.Add(1)
		}
		if r.KeepOrder {
			err = r.line.arrive(a, r.report)
		} else {
			err = r.report(a)
		}
		if err == nil && r.FailFast && !e.OK {
			err = errFailFast
		}
		return err
	}
}

func (r *Run) try(ctx context.Context, job Job, turn int64, slot int) (*attempt, error) {
	a := &attempt{job: job, turn: turn}
	a.stdout = outlet{Spool: scratch.Spool{Dir: &r.spill, Limit: r.MaxOutput}, printer: r.printer, to: r.Console.Out}
	if r.Tag {
		a.stdout.tag = job.Name() + "\t"
	}
	if r.LineBuffer {
		a.stdout.live = func() bool { return !r.KeepOrder || r.line.isFirst(turn) }
	}
	a.stderr = a.stdout
	a.stderr.to = r.Console.Err
	args, result := r.Command.Run(ctx, job, slot, &a.stdout, &a.stderr)
	if _, ours := errors.AsType[printError](result.Err); ours {
		return nil, result.Err
	}
	r.Crew.Spent(result)
	if result.Err = cmp.Or(result.Err, a.stdout.Park(), a.stderr.Park()); result.Err != nil || result.Interrupted {
		// It is not whole, and may be gigabytes of a runaway.
		a.stdout.to = r.Console.Err
		a.stdout.DropSpill()
		a.stderr.DropSpill()
	}
	a.entry = newEntry(r.hash, job, args, result)
	return a, nil
}

// report prints an attempt and then logs it, so that the log never claims a job whose output was lost.
func (r *Run) report(a *attempt) error {
	e := a.entry
	if e.Retried {
		a.stdout.to = r.Console.Err
	}
	note := ""
	switch {
	case e.Retried:
		note = fmt.Sprintf("%s; trying again (%d of %d)", e.Error, e.Attempt, r.Retries)
	case e.Leaked:
		note = "it left processes that held its output open, so its process group was ended"
	case !e.OK && !e.Stopped && a.stderr.Size() > 0: // tells whose complaint that was
		note = e.Error
	}
	if e.StdoutBytes = a.stdout.printed; a.stdout.Size()+a.stderr.Size() > 0 || note != "" {
		if err := r.printer.exclusively(func() error {
			err := cmp.Or(a.stdout.print(nil, r.Tag || r.LineBuffer), a.stderr.print(nil, r.Tag || r.LineBuffer))
			if note != "" {
				r.Console.Notef("%s: %s", a.job.Name(), note)
			}
			return err
		}); err != nil {
			return err
		}
		if a.stdout.to == r.Console.Out {
			e.StdoutBytes = a.stdout.printed
		}
	}
	if r.Summary.Add(e); !e.Retried {
		r.window.leave(a.job)
	}
	return r.Log.Add(e)
}
