package main

// This file finds run's work: it opens the inputs, and drops the jobs that belong to other shards or are done.

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/job/joblog"
	"github.com/allcores/allcores/cmd/allcores/internal/slurm"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
)

// withWork opens the log and the inputs, calls do, and prints the summary.
func (r *runner) withWork(ctx context.Context, do func(work) error) (err error) {
	lists, err := r.openLists(ctx)
	if err != nil {
		return err
	}
	if lists.Width == 0 {
		r.console.NoteEmptyTable()
		return nil
	}
	if err := r.parse(lists.Layout); err != nil {
		return err
	}
	var w work
	w.origin, err = r.origin()
	if err != nil {
		return err
	}
	// The log is locked first, so that no other run changes it or the inputs while they are being read.
	if r.Log != "" && !r.DryRun {
		w.log, err = r.openLog(ctx)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, w.log.Close()) }()
	}
	history, err := r.readHistory(w.origin)
	if err != nil {
		return err
	}

	var records input.Records
	isRepeatable := lists.IsRepeatable
	switch {
	case r.Stream.Pipe:
		stream, done, openErr := r.groups[0].OpenFile()
		if openErr != nil {
			return openErr
		}
		defer done()
		records = r.cutting().Blocks(stream)
	case r.From == "":
		records = lists.Records()
	default:
		isRepeatable = true
		source, openErr := r.openSource(ctx, history, string(w.origin.Dir))
		if openErr != nil {
			return openErr
		}
		defer func() { err = r.closeSource(source, err) }()
		w.origin.Dir = text.Exact(source.Dir)
		w.origin.Archive = joblog.Digest(source.ArchiveHash)
		names, listErr := r.withoutEarlierOutputs(source.Names, history, w.origin)
		if listErr != nil {
			return listErr
		}
		records = input.Names(names)
	}
	w.records, w.recount, err = r.pending(records, isRepeatable, history, r.jobDir(w))
	if err != nil {
		return err
	}
	if !r.DryRun {
		defer r.summary.Print(r.console)
	}
	return do(w)
}

func (r *runner) openLog(ctx context.Context) (*joblog.Log, error) {
	return joblog.Open(ctx, r.Log, joblog.Options{
		Resume:     r.Resume,
		StdoutPath: resultsFile(),
		OnMoved:    r.console.NoteLogMoved,
		OnWait:     r.console.NoteWaitingForEarlierRun,
	})
}

// readHistory returns what the log says about earlier runs. Without --resume, the history is empty.
func (r *runner) readHistory(origin joblog.Origin) (*joblog.History, error) {
	if !r.Resume {
		return new(joblog.History), nil
	}
	history, err := joblog.ReadHistory(r.Log, origin, r.matching())
	if err != nil {
		return nil, err
	}
	r.console.NoteHistory(r.Log, history)
	if err := r.checkFailedOutput(history); err != nil {
		return nil, err
	}
	if history.HasPrinted && !r.Stream.Pipe {
		r.console.NoteOutputIsPartial(r.KeepOrder)
	}
	return history, r.checkStreamGoesOn(history)
}

func (r *runner) fromArchive() bool { return r.From != "" && !input.IsDirectory(r.From) }

// openLists opens the lists of inputs. Under --from and --pipe there are none, and the result only says that each job
// has one input.
func (r *runner) openLists(ctx context.Context) (*input.Lists, error) {
	if r.From == "" && r.groups[0].File == input.Stdin && ui.IsTerminal(os.Stdin) {
		r.console.NoteReadingTerminal()
	}
	if r.From != "" || r.Stream.Pipe {
		return &input.Lists{Width: 1}, nil
	}
	return untilSignal(ctx, func() (*input.Lists, error) { return input.OpenLists(r.groups, r.List.format()) })
}

// untilSignal calls read, and stops waiting for it when ctx ends, since it may be stuck on a pipe.
func untilSignal[T any](ctx context.Context, read func() (T, error)) (T, error) {
	var value, none T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}

// pending makes jobs of the records, and leaves out the jobs that belong to other shards or are done. If the log cannot
// prove that a job is done, pending fails, and the user must choose. recount gives the same jobs a second time, and is
// nil if the records can be read only once.
func (r *runner) pending(
	records input.Records, isRepeatable bool, history *joblog.History, dir string,
) (jobs, recount input.Records, err error) {
	if r.bundleSize() > 1 {
		records = input.Bundle(records, r.bundleSize()) // This comes first, so that a pair is never parted.
	}
	// A refusal must come before any job, so even a pipe is read to its end now.
	if !isRepeatable && !r.Stream.Pipe && r.needsWholeList(history) {
		records, err = untilSignal(r.host.ctx, func() (input.Records, error) { return input.ReadAll(records) })
		if err != nil {
			return nil, nil, err
		}
		isRepeatable = true
	}

	// These two steps see every record, because the jobs of other shards and earlier runs have files too.
	records, err = r.refuseClashes(records, isRepeatable, history, dir)
	if err != nil {
		return nil, nil, err
	}
	records, err = r.refuseShifts(records, history)
	if err != nil {
		return nil, nil, err
	}

	records = r.Cluster.Shard.Of(records)
	if err := r.checkResumable(records, history); err != nil {
		return nil, nil, err
	}
	if isRepeatable {
		recount = history.Pending(records, r.IfChanged == skip, func() {})
	}
	return r.skipFinished(records, history), recount, nil
}

// needsWholeList reports whether a check, or a percentage for --halt, must read all inputs before the first job starts.
func (r *runner) needsWholeList(history *joblog.History) bool {
	checksBundles := r.bundleSize() > 1 && r.checksShifts(history)
	return checksBundles || r.checksDoubts(history) || r.checksCommonOutput(history) || r.Halt.percent > 0
}

func (r *runner) checksShifts(history *joblog.History) bool {
	return history.HasSuccesses() && r.IfChanged != rerun
}

func (r *runner) checksDoubts(history *joblog.History) bool {
	return history.HasDoubts() && r.IfChanged == refuse
}

func (r *runner) checksCommonOutput(history *joblog.History) bool {
	return r.Batch && history.CommonOutput != "" && r.IfChanged != skip
}

// refuseClashes keeps --stdout and --stderr from overwriting a file that another job reads or writes. It checks a
// repeatable list at once. For other inputs, it returns records that end with an error at the first clash.
func (r *runner) refuseClashes(
	records input.Records, isRepeatable bool, history *joblog.History, dir string,
) (input.Records, error) {
	if !r.redirects.writesFiles() {
		return records, nil
	}
	checked := r.redirects.untilClash(records, r.command, dir, r.readOrWritten())
	if r.Stream.Pipe {
		return checked, nil
	}
	if r.IfChanged != rerun && r.Redirect.Stdout != "" && history.HasSuccesses() {
		checked = r.untilEarlierStdout(checked, history, dir)
	}
	if !isRepeatable {
		return readingAhead(checked), nil
	}

	err := input.FirstError(checked)
	switch {
	case err == nil:
		return records, nil
	case r.From != "" && errors.Is(err, errWritesInput):
		return nil, fmt.Errorf("%w. Nothing was run: if an earlier run made that file, use --exclude", err)
	default:
		return nil, fmt.Errorf("%w. Nothing was run", err)
	}
}

// refuseShifts keeps finished work from running again because a changed list or stream has moved it into another job.
// It checks a list at once, and a stream block by block.
func (r *runner) refuseShifts(records input.Records, history *joblog.History) (input.Records, error) {
	if r.Stream.Pipe {
		if r.checksShifts(history) {
			records = history.UntilChangedBlock(records)
		}
		return history.UnlessShorter(records), nil
	}
	if r.bundleSize() > 1 && r.checksShifts(history) {
		return records, history.CheckBundles(records)
	}
	return records, nil
}

// checkResumable refuses to resume where the user must choose with --if-changed, or where no choice would be safe.
func (r *runner) checkResumable(records input.Records, history *joblog.History) error {
	if r.checksCommonOutput(history) {
		if err := r.checkCommonOutput(records, history); err != nil {
			return err
		}
	}
	if r.checksDoubts(history) {
		if err := r.checkDoubts(records, history); err != nil {
			return err
		}
	}
	if r.Batch && r.usesSeq() && r.IfChanged == rerun && history.HasDoubts() {
		return errors.New("with -X and {#}, jobs cannot run again, since their new batches would not " +
			"match the old files. Nothing was run: start anew without --resume")
	}
	return nil
}

// skipFinished leaves out the jobs that are done, and counts them for the summary. The rest end with an error at a job
// that would print out of order, or that would reuse the {#} of a finished batch.
func (r *runner) skipFinished(records input.Records, history *joblog.History) input.Records {
	jobs := history.Pending(records, r.IfChanged == skip, r.summary.CountSkipped)
	if r.KeepOrder && r.IfChanged != skip && !r.Stream.Pipe {
		jobs = history.UntilOutOfOrder(jobs)
	}
	if r.Batch && r.usesSeq() {
		jobs = history.UntilNumberOfBatch(jobs)
	}
	return jobs
}

// readOrWritten returns a test for the files that no job may overwrite: the run's own files, and the lists or the
// archive that the inputs come from.
func (r *runner) readOrWritten() func(path string) bool {
	sources := []string{store.Canonical(r.From)}
	for _, group := range r.groups {
		if group.File == input.Stdin {
			redirected, _ := os.Readlink("/proc/self/fd/0") // Only Linux has this link.
			group.File = redirected
		}
		sources = append(sources, store.Canonical(group.File))
	}
	isOwn := r.ownFiles()
	return func(path string) bool { return slices.Contains(sources, path) || isOwn(path) }
}

// openSource opens what --from names. dir is where jobs will run, if that is known.
func (r *runner) openSource(ctx context.Context, history *joblog.History, dir string) (*input.Source, error) {
	options := input.SourceOptions{
		From:      r.From,
		Filter:    r.Filter.filter(),
		IsOwnFile: r.ownFiles(),
		WantsHash: r.Log != "",
	}
	if r.Cluster.submits() {
		options.ScratchDir = "." // The nodes can see this one.
	}
	isUsed := false
	if r.UnpackTo != "" && !r.DryRun {
		isUnused, err := input.IsUnused(dir, options.IsOwnFile)
		if err != nil {
			return nil, err
		}
		isUsed = !isUnused
		if err := r.checkUnpackDir(isUsed, history); err != nil {
			return nil, err
		}
		options.UnpackTo = dir
		if isUsed {
			options.IsDone = history.IsDone
		}
	}

	progress := r.console.Progress("unpacking")
	source, err := input.OpenSource(ctx, options)
	progress.End()
	if err != nil {
		return nil, err
	}
	if isUsed && history.Archive != 0 && history.Archive != joblog.Digest(source.ArchiveHash) && r.IfChanged != skip {
		return nil, fmt.Errorf("%s holds the files of an archive that differs from %s. Nothing was run: "+
			"add --if-changed=skip to go on with those files, or --if-changed=rerun and an empty --unpack-to "+
			"to run all jobs on the new ones", r.UnpackTo, r.From)
	}
	if source.Found == 0 && input.IsPipe(r.From) {
		err := errors.New("the archive has no files, so the program that wrote it has likely failed")
		return nil, r.closeSource(source, err)
	}
	if len(source.Names) == 0 {
		r.console.NoteNoneChosen(r.From, source.Found)
	}
	return source, nil
}

// ownFiles returns a test for the files that this run writes, such as the log, stdout and stderr. They must not become
// its inputs.
func (r *runner) ownFiles() func(path string) bool {
	var streams []string
	for _, link := range []string{"/proc/self/fd/1", "/proc/self/fd/2"} {
		if path, err := os.Readlink(link); err == nil {
			streams = append(streams, path)
		}
	}
	isLog := func(string) bool { return false }
	if r.Log != "" {
		isLog = joblog.Files(r.Log)
	}
	return func(path string) bool { return slices.Contains(streams, path) || isLog(path) || store.IsPending(path) }
}

// closeSource takes the error with which the run has ended, and returns it with any of its own.
func (r *runner) closeSource(source *input.Source, runErr error) error {
	if errors.Is(runErr, slurm.ErrUnfinished) {
		return runErr // A task that is run again needs the files.
	}
	isKept, err := source.Close()
	if isKept {
		r.console.NoteFilesKept(source.Dir)
	}
	return errors.Join(runErr, err)
}
