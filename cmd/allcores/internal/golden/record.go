package golden

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/sandbox"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/trace"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/verdict"
	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// RecordOptions say what to record.
type RecordOptions struct {
	Tool     sandbox.Tool
	Dir      suite.Dir
	From     string
	Settings suite.Settings
	// Force replaces a suite, or adds one to a directory that holds other things.
	Force bool
	// ExpectFailures accepts a tool that fails on every input.
	ExpectFailures bool
	// StatusOnly accepts a tool that prints and writes nothing.
	StatusOnly bool
	Listener   Listener
}

// Recorded is what a recording has found.
type Recorded struct {
	Dir                suite.Dir
	Inputs, KnownFlaky int
	// Silent counts the inputs whose jobs succeed without any output. It is 0 if the user has asked for just that.
	Silent int
	// Failures has the runs in which the tool failed by itself, which a check will expect.
	Failures []sandbox.Run
	// Unstable has the outcomes that no check can pass, in order.
	Unstable []Unstable
	// Unowned has the files whose writer could not be found.
	Unowned []suite.File
	// WithoutStdin has the inputs for which --stdin names no file.
	WithoutStdin []string
	// DroppedSettings has the masks and globs of a replaced suite that the new one lacks.
	DroppedSettings []string
}

// Unstable is an outcome that was cut short, or that differs from that of a second run.
type Unstable struct{ First, Second *suite.Outcome }

// SharedError refuses a recording in which several jobs write one file.
type SharedError struct{ verdict.SharedFile }

func (e SharedError) Error() string {
	if e.IsDeleted {
		return e.Describe() + ": let each job remove only its own files, or leave that one out with --ignore " +
			text.ShellLine(string(e.Path))
	}
	return e.Describe() + ", so one would hide a change in the other: give each job its own file, as with -o {}.out. " +
		"If it is only a scratch file, put it in $TMPDIR, or leave it out with --ignore " + text.ShellLine(string(e.Path))
}

// Record runs each input twice, in two copies of the inputs, and makes a suite of the outcomes.
func Record(ctx context.Context, options RecordOptions) (*Recorded, error) {
	isNew, err := options.Dir.CheckRecordable(options.Force)
	if err != nil {
		return nil, err
	}
	if store.IsWithin(options.From, string(options.Dir)) && store.IsWithin(string(options.Dir), options.From) {
		return nil, fmt.Errorf("%s cannot be both the suite and its inputs: give the suite a directory of its own",
			options.Dir)
	}
	if err := options.Settings.Filter().CheckExcludes(options.From); err != nil {
		return nil, err
	}
	source := sandbox.Source{From: options.From, Settings: options.Settings, LeaveOut: []string{string(options.Dir)}}
	corpus, err := sandbox.OpenCorpus(ctx, options.Tool, source)
	if err != nil {
		return nil, err
	}
	defer corpus.Close()
	if err := options.Dir.MakeLocal(); err != nil {
		return nil, err
	}
	lock, err := options.Dir.Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	// Another recording may have had the lock.
	if _, err := options.Dir.CheckRecordable(options.Force); err != nil {
		return nil, err
	}

	r := &recording{RecordOptions: options, corpus: corpus, report: &Recorded{Dir: options.Dir}}
	r.report.DroppedSettings = droppedSettings(options)
	if err := r.run(ctx); err != nil {
		if isNew {
			_ = store.RemoveAll(options.Dir.Local(""))
			_ = os.Remove(string(options.Dir)) // This fails if the user has put something there.
		}
		return nil, err
	}
	return r.report, nil
}

// droppedSettings finds the settings that golden edit may have added to a suite which is about to be replaced.
func droppedSettings(options RecordOptions) []string {
	old, err := suite.Open(options.Dir)
	if err != nil {
		return nil // There is no suite, or none that could be kept.
	}
	kept := slices.Concat(options.Settings.Masks, options.Settings.Ignore, options.Settings.KnownFlaky)
	had := slices.Concat(old.Masks, old.Ignore, old.KnownFlaky)
	return slices.DeleteFunc(had, func(value string) bool { return slices.Contains(kept, value) })
}

type recording struct {
	RecordOptions
	corpus *sandbox.Corpus
	finder strayFinder
	report *Recorded

	// These three slices have one element for each input. An element of seconds is the outcome of the second run, or
	// nil if that equals the first.
	inputs  []string
	runs    []sandbox.Run
	seconds []*suite.Outcome

	firstStrays []suite.File
	unowned     *suite.Outcome
	// unfinished has the strays of jobs that were cut short. They were stored, and must be removed again.
	unfinished map[text.Exact]bool
}

func (r *recording) run(ctx context.Context) error {
	if err := r.notePlaces(); err != nil {
		return err
	}
	draft, err := suite.NewDraft(r.Dir, r.Settings)
	if err != nil {
		return err
	}
	defer draft.Discard()
	err = inSandbox(ctx, r.corpus, r.Listener, func(box *sandbox.Sandbox) error {
		return r.firstPass(ctx, box, draft.Store)
	})
	if err != nil {
		return err
	}
	err = inSandbox(ctx, r.corpus, r.Listener, func(box *sandbox.Sandbox) error { return r.secondPass(ctx, box) })
	if err != nil {
		return err
	}
	if err := r.corpus.CheckToolUnchanged(); err != nil {
		return err
	}
	return r.save(ctx, draft)
}

func (r *recording) notePlaces() error {
	var err error
	if !input.IsPipe(r.From) {
		r.Settings.From, err = r.Dir.Relative(r.From)
		if err != nil {
			return err
		}
	}
	r.Settings.Start, err = r.Dir.Relative(".")
	return err
}

func (r *recording) position(name text.Exact) int {
	at, _ := slices.BinarySearch(r.inputs, string(name))
	return at
}

func (r *recording) firstPass(ctx context.Context, box *sandbox.Sandbox, into suite.Store) error {
	if err := (input.Listing{BrokenLinks: box.BrokenLinks}).CheckLinks(r.From); err != nil {
		return err
	}
	if err := r.Settings.CheckKnownFlaky(box.Inputs); err != nil {
		return err
	}
	var err error
	r.report.WithoutStdin, err = box.WithoutStdin()
	if err != nil {
		return err
	}
	r.inputs = box.Inputs
	r.runs = make([]sandbox.Run, len(r.inputs))
	r.finder = strayFinder{listener: r.Listener, tracer: trace.New(r.inputs, true), wasCutShort: map[string]bool{}}
	pass := sandbox.Pass{Inputs: history(nil).order(box, r.inputs), Store: into, IsFirst: true}
	pass.Done = func(_ int, run sandbox.Run) error {
		r.runs[r.position(run.Input)] = run
		r.Listener(InputDone{IsFine: !run.Status.WasCutShort()})
		return nil
	}
	r.firstStrays, err = r.finder.runPass(ctx, box, Recording, pass)
	if err != nil {
		return err
	}
	for _, run := range r.runs {
		if run.Status.WasCutShort() {
			r.finder.wasCutShort[string(run.Input)] = true
		}
	}
	return r.checkTestsSomething(box)
}

// checkTestsSomething refuses a recording that a broken tool would pass as well.
func (r *recording) checkTestsSomething(box *sandbox.Sandbox) error {
	if slices.ContainsFunc(r.runs, hasFailed) {
		if err := box.CheckRelativePaths(); err != nil {
			return err
		}
	}
	if err := box.CheckWritesInside(); err != nil {
		return err
	}
	if err := box.CheckNoStaleTargets(); err != nil {
		return err
	}
	if !r.ExpectFailures {
		if err := checkAnySucceeded(r.runs); err != nil {
			return err
		}
		if err := box.CheckOutputsWritten(r.runs); err != nil {
			return err
		}
	}
	// A nonzero status counts, since a tool that does nothing would exit with 0.
	showsSomething := func(run sandbox.Run) bool { return len(run.Parts()) > 0 || !run.Status.OK() }
	if !r.StatusOnly && !slices.ContainsFunc(r.runs, showsSomething) && len(r.firstStrays) == 0 {
		return errors.New("no job printed anything or wrote a file in the copy of the inputs, " +
			"so a command that does nothing would pass this suite: give outputs a relative path, " +
			"or use --status-only if only the exit status counts")
	}
	return nil
}

func hasFailed(run sandbox.Run) bool { return !run.Status.OK() && !run.Status.WasCutShort() }

func checkAnySucceeded(runs []sandbox.Run) error {
	if slices.ContainsFunc(runs, func(run sandbox.Run) bool { return run.Status.OK() }) {
		return nil
	}
	first := runs[0]
	reason := strings.TrimSuffix(first.Failure.Error()+": "+first.Complaint, ": ")
	return fmt.Errorf("the command fails on every input, so nothing is recorded; %s: %s\n"+
		"Jobs run in a copy of the inputs, so other files need an absolute path. "+
		"If all are meant to fail, use --expect-failures", first.Input, reason)
}

// secondPass finds the output that differs by chance, and the writer of each stray.
func (r *recording) secondPass(ctx context.Context, box *sandbox.Sandbox) error {
	if !slices.Equal(box.Inputs, r.inputs) {
		return errors.New("the inputs changed while they were being recorded")
	}
	r.seconds = make([]*suite.Outcome, len(r.inputs))
	pass := sandbox.Pass{Inputs: r.finder.secondOrder(history(nil).order(box, r.inputs))}
	pass.Done = func(_ int, second sandbox.Run) error {
		i := r.position(second.Input)
		if !r.runs[i].SameOutput(second.Outcome) {
			r.seconds[i] = second.Outcome
		}
		r.Listener(InputDone{IsFine: r.seconds[i] == nil})
		return nil
	}
	secondStrays, err := r.finder.runPass(ctx, box, RecordingAgain, pass)
	if err != nil {
		return err
	}
	if err := r.finder.clearSuspects(ctx, box, r.Tool.Pool.Width()); err != nil {
		return err
	}
	owned, err := r.finder.conclude(box.DeclaredOwners)
	if err != nil {
		return err
	}
	if owned.shared != nil {
		return SharedError{owned.shared[0]}
	}
	r.unfinished = owned.unfinished
	r.compare(owned.byWriter(r.firstStrays), owned.byWriter(secondStrays))
	if at := slices.IndexFunc(r.report.Unstable, func(u Unstable) bool { return u.Second != nil }); at >= 0 {
		explainFlakiness(ctx, box, r.inputs[r.position(r.report.Unstable[at].First.Input)], r.Tool, r.Listener)
	}
	return nil
}

// compare gives the strays of both passes to their inputs, and marks the outcomes that differ.
func (r *recording) compare(firstStrays, secondStrays map[text.Exact][]suite.File) {
	compareOne := func(first, second *suite.Outcome) *suite.Outcome {
		if second == nil {
			second = first
		}
		first = first.WithFiles(firstStrays[first.Input])
		second = second.WithFiles(secondStrays[first.Input])
		switch {
		case first.Status.WasCutShort():
			r.report.Unstable = append(r.report.Unstable, Unstable{First: first})
		case r.Settings.IsKnownFlaky(first.Input):
			r.report.KnownFlaky++
		case !first.SameOutput(second):
			first.Flaky = true
			r.report.Unstable = append(r.report.Unstable, Unstable{First: first, Second: second})
		}
		return first
	}
	for i := range r.runs {
		r.runs[i].Outcome = compareOne(r.runs[i].Outcome, r.seconds[i])
		if r.runs[i].Status.OK() && len(r.runs[i].Parts()) == 0 && !r.StatusOnly {
			r.report.Silent++
		}
		if hasFailed(r.runs[i]) {
			r.report.Failures = append(r.report.Failures, r.runs[i])
		}
	}
	r.unowned = compareOne(new(suite.Outcome), nil)
	r.report.Inputs = len(r.inputs)
	r.report.Unowned = r.unowned.Files
}

func (r *recording) save(ctx context.Context, draft *suite.Draft) error {
	for path := range r.unfinished {
		part := suite.Part{Area: suite.FilesArea, Path: path}
		_ = os.Remove(draft.Store.Path(part)) // Not all are stored.
	}
	inPlace := func(suite.Part) suite.Store { return draft.Store }
	entries, err := allcores.Map(ctx, r.runs, func(_ context.Context, run sandbox.Run) (historyEntry, error) {
		entry := history(nil).of(string(run.Input)).expecting(run.Outcome)
		entry.Seconds = float32(run.Wall.Seconds())
		return entry, draft.Add(run.Outcome, inPlace)
	})
	if err != nil {
		return input.CauseOf(err)
	}
	if err := draft.Add(r.unowned, inPlace); err != nil {
		return err
	}
	if err := draft.Commit(); err != nil {
		return err
	}
	history(nil).saveWith(r.Dir, entries)
	return store.RemoveAll(verdict.LastCheckDir(r.Dir).Path)
}
