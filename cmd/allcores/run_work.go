package main

// This file finds run's work: the inputs, less those of other shards and those that the log shows to be done.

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

// withWork opens the log and the inputs, calls do, and sums up.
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
		options := joblog.Options{
			Resume:     r.Resume,
			StdoutPath: resultsFile(),
			OnMoved:    r.console.NoteLogMoved,
			OnWait:     r.console.NoteWaitingForEarlierRun,
		}
		w.log, err = joblog.Open(ctx, r.Log, options)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, w.log.Close()) }()
	}
	history := new(joblog.History)
	if r.Resume {
		history, err = joblog.ReadHistory(r.Log, w.origin, r.matching())
		if err != nil {
			return err
		}
		r.console.NoteHistory(r.Log, history)
		if err := r.checkStreamGoesOn(history); err != nil {
			return err
		}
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

func (r *runner) fromArchive() bool { return r.From != "" && !input.IsDirectory(r.From) }

// openLists returns only the layout of one input, if the inputs are no lists.
func (r *runner) openLists(ctx context.Context) (*input.Lists, error) {
	if r.From == "" && r.groups[0].File == input.Stdin && ui.IsTerminal(os.Stdin) {
		r.console.NoteReadingTerminal()
	}
	if r.From != "" || r.Stream.Pipe {
		return &input.Lists{Width: 1}, nil
	}
	return untilSignal(ctx, func() (*input.Lists, error) { return input.OpenLists(r.groups, r.List.format()) })
}

// untilSignal gives up on a function that may be stuck on a pipe.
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

// pending makes jobs of the records, and leaves out those of other shards and those that are done. If the log cannot
// prove that for some, the user must choose.
func (r *runner) pending(
	records input.Records, isRepeatable bool, history *joblog.History, dir string,
) (first, again input.Records, err error) {
	mayHaveShifted := history.HasSuccesses() && r.IfChanged != rerun
	checksBundles := mayHaveShifted && r.bundleSize() > 1
	checksDoubts := history.HasDoubts() && r.IfChanged == refuse
	checksCommonOutput := r.Batch && history.CommonOutput != "" && r.IfChanged != skip
	if r.bundleSize() > 1 {
		records = input.Bundle(records, r.bundleSize()) // This comes first, so that a pair is never parted.
	}
	// A refusal must come before any job, so even a pipe is read to its end now.
	if !isRepeatable && !r.Stream.Pipe && (checksBundles || checksDoubts || checksCommonOutput || r.Halt.percent > 0) {
		records, err = untilSignal(r.host.ctx, func() (input.Records, error) { return input.ReadAll(records) })
		if err != nil {
			return nil, nil, err
		}
		isRepeatable = true
	}

	// The jobs of other shards and earlier runs have their files too.
	checked := r.redirects.untilClash(records, r.command, dir, r.readOrWritten())
	if r.IfChanged != rerun && r.Redirect.Stdout != "" && history.HasSuccesses() && !r.Stream.Pipe {
		checked = r.untilEarlierStdout(checked, history, dir)
	}
	switch {
	case !r.redirects.writesFiles():
	case r.Stream.Pipe:
		records = checked
	case !isRepeatable:
		records = readingAhead(checked)
	default:
		if err := input.FirstError(checked); err != nil {
			if r.From != "" && errors.Is(err, errWritesInput) {
				return nil, nil, fmt.Errorf("%w. Nothing was run: if an earlier run made that file, use --exclude", err)
			}
			return nil, nil, fmt.Errorf("%w. Nothing was run", err)
		}
	}
	switch {
	case checksBundles:
		err = history.CheckBundles(records)
	case r.Stream.Pipe && mayHaveShifted:
		records = history.UntilChangedBlock(records)
	}
	if r.Stream.Pipe {
		records = history.UnlessShorter(records)
	}
	records = r.Cluster.Shard.Of(records)
	if err == nil && checksCommonOutput {
		err = r.checkCommonOutput(records, history)
	}
	if err == nil && checksDoubts {
		err = r.checkDoubts(records, history)
	}
	if err != nil {
		return nil, nil, err
	}

	first = history.Pending(records, r.IfChanged == skip, r.summary.CountSkipped)
	if r.KeepOrder && r.IfChanged != skip && !r.Stream.Pipe {
		first = history.UntilOutOfOrder(first)
	}
	if r.Batch && r.usesSeq() {
		if r.IfChanged == rerun && history.HasDoubts() {
			return nil, nil, errors.New("with -X and {#}, jobs cannot run again, since their new batches would not " +
				"match the old files. Nothing was run: start anew without --resume")
		}
		first = history.UntilNumberOfBatch(first)
	}
	if isRepeatable {
		again = history.Pending(records, r.IfChanged == skip, func() {})
	}
	return first, again, nil
}

// readOrWritten is ownFiles, and also knows the files from which the inputs come.
func (r *runner) readOrWritten() func(path string) bool {
	if !r.redirects.writesFiles() {
		return nil
	}
	sources := []string{store.Canonical(r.From)}
	for _, group := range r.groups {
		if group.File == input.Stdin {
			redirected, _ := os.Readlink("/proc/self/fd/0") // Only Linux tells.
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
		return nil, r.closeSource(source, errors.New("the archive has no files, so the program that wrote it has likely failed"))
	}
	if len(source.Names) == 0 {
		r.console.NoteNoneChosen(r.From, source.Found)
	}
	return source, nil
}

// ownFiles knows the files that this run writes, which must not become its inputs: the log, stdout and stderr.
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
