package golden

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/sandbox"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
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
	Suite  *suite.Suite
	Inputs []string
	// Failures has the runs in which the tool failed by itself, which a check will expect.
	Failures []sandbox.Run
	// Unstable has the outcomes that no check can pass, in order.
	Unstable []Unstable
}

// Unstable is an outcome that was cut short, or that differs from that of a second run.
type Unstable struct{ First, Second *suite.Outcome }

// Record runs each input twice, in two copies of the inputs, and makes a suite of the outcomes.
func Record(ctx context.Context, options RecordOptions) (*Recorded, error) {
	isNew, err := options.Dir.CheckRecordable(options.Force)
	if err != nil {
		return nil, err
	}
	corpus, err := sandbox.OpenCorpus(ctx, options.Tool, options.Settings, options.From, string(options.Dir))
	if err != nil {
		return nil, err
	}
	defer corpus.Close()
	if err := options.Dir.MakeLocal(); err != nil {
		return nil, err
	}
	lock, err := options.Dir.Lock()
	if err != nil {
		return nil, err
	}
	defer lock.Release()

	r := &recording{RecordOptions: options, corpus: corpus, suite: suite.New(options.Dir, options.Settings)}
	if err := r.run(ctx); err != nil {
		if isNew {
			_ = store.RemoveAll(options.Dir.Local(""))
			_ = os.Remove(string(options.Dir)) // This fails if the user has put something there.
		}
		return nil, err
	}
	return r.report(), nil
}

type recording struct {
	RecordOptions
	corpus *sandbox.Corpus
	suite  *suite.Suite

	// These are in the same order. A second outcome is kept only if it differs from the first.
	inputs   []string
	runs     []sandbox.Run
	ranAgain []bool
	seconds  []*suite.Outcome

	secondUnowned *suite.Outcome
}

func (r *recording) run(ctx context.Context) error {
	if err := r.suite.SetSource(r.From); err != nil {
		return err
	}
	draft, err := r.suite.NewDraft()
	if err != nil {
		return err
	}
	defer draft.Discard()
	err = inSandbox(ctx, r.corpus, r.Listener, func(box *sandbox.Sandbox) error {
		return r.firstPass(ctx, box, sandbox.Keep{Store: suite.Store(draft.Path)})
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
	past := history{}
	for _, run := range r.runs {
		r.suite.Outcomes[run.Input] = run.Outcome
		past[run.Input] = historyEntry{Input: run.Input, Seconds: run.Wall.Seconds()}
	}
	if err := r.suite.Save(draft); err != nil {
		return err
	}
	past.save(r.Dir)
	return DropLastCheck(r.Dir)
}

func (r *recording) position(input text.Exact) int {
	at, _ := slices.BinarySearch(r.inputs, string(input))
	return at
}

func (r *recording) firstPass(ctx context.Context, box *sandbox.Sandbox, keep sandbox.Keep) error {
	if err := box.Links.CheckLinks(r.From); err != nil {
		return err
	}
	r.inputs = box.Inputs
	r.runs = make([]sandbox.Run, len(r.inputs))
	err := r.Listener.stage(Recording, len(r.inputs), func() error {
		return box.RunAll(ctx, history(nil).order(box, r.inputs), keep, func(_ int, run sandbox.Run) error {
			r.runs[r.position(run.Input)] = run
			r.Listener(InputDone{IsFine: !run.Status.WasCutShort()})
			return nil
		})
	})
	if err != nil {
		return err
	}
	r.suite.Outcomes[suite.Unowned], err = box.Unowned(ctx, keep)
	if err != nil {
		return err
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
	if !r.ExpectFailures {
		if err := checkAnySucceeded(r.runs); err != nil {
			return err
		}
		if err := box.CheckOutputsWritten(r.runs); err != nil {
			return err
		}
	}
	// A status that is not 0 is something that a tool which does nothing would not give.
	showsSomething := func(run sandbox.Run) bool { return len(run.Parts()) > 0 || !run.Status.OK() }
	if !r.StatusOnly && !slices.ContainsFunc(r.runs, showsSomething) && len(r.suite.Outcomes[suite.Unowned].Files) == 0 {
		return errors.New("no job printed anything or wrote a file in the copy of the inputs, so even true would pass " +
			"this suite: give outputs a relative path, or use --status-only if only the exit status counts")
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

// secondPass finds the output that differs by chance.
func (r *recording) secondPass(ctx context.Context, box *sandbox.Sandbox) error {
	if !slices.Equal(box.Inputs, r.inputs) {
		return errors.New("the inputs changed while they were being recorded")
	}
	r.ranAgain = make([]bool, len(r.inputs))
	r.seconds = make([]*suite.Outcome, len(r.inputs))
	unowned := r.suite.Outcomes[suite.Unowned]
	err := r.Listener.stage(Probing, 0, func() error { return box.Probe(ctx, r.pending(), unowned.Files, r.compare) })
	if err != nil {
		return err
	}
	order := history(nil).order(box, r.pending())
	if len(unowned.Files) > 0 {
		slices.Reverse(order) // If two jobs write one file, the other one now wins.
	}
	err = r.Listener.stage(RecordingAgain, len(order), func() error {
		return box.RunAll(ctx, order, sandbox.Keep{}, func(_ int, run sandbox.Run) error {
			r.compare(run)
			return nil
		})
	})
	if err != nil {
		return err
	}
	second, err := box.Unowned(ctx, sandbox.Keep{})
	if err != nil {
		return err
	}
	if !unowned.SameOutput(second) {
		unowned.Flaky = true
		r.secondUnowned = second
	}
	firstFlaky := slices.IndexFunc(r.runs, func(run sandbox.Run) bool { return run.Flaky })
	if firstFlaky >= 0 || unowned.Flaky {
		explainFlakiness(ctx, box, r.inputs[max(0, firstFlaky)], r.Listener)
	}
	return nil
}

// pending returns the inputs that still need a second run.
func (r *recording) pending() []string {
	var inputs []string
	for i, run := range r.runs {
		if !r.ranAgain[i] && !run.Status.WasCutShort() {
			inputs = append(inputs, r.inputs[i])
		}
	}
	return inputs
}

func (r *recording) compare(second sandbox.Run) {
	i := r.position(second.Input)
	r.ranAgain[i] = true
	first := r.runs[i].Outcome
	if !first.SameOutput(second.Outcome) {
		first.Flaky = true
		r.seconds[i] = second.Outcome
	}
	r.Listener(InputDone{IsFine: !first.Flaky})
}

func (r *recording) report() *Recorded {
	recorded := &Recorded{Suite: r.suite, Inputs: r.inputs}
	for i, run := range r.runs {
		if hasFailed(run) {
			recorded.Failures = append(recorded.Failures, run)
		}
		if run.Flaky || run.Status.WasCutShort() {
			recorded.Unstable = append(recorded.Unstable, Unstable{First: run.Outcome, Second: r.seconds[i]})
		}
	}
	if unowned := r.suite.Outcomes[suite.Unowned]; unowned.Flaky {
		recorded.Unstable = append(recorded.Unstable, Unstable{First: unowned, Second: r.secondUnowned})
	}
	return recorded
}
