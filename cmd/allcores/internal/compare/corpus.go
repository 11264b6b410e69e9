package compare

// Over a corpus, the old command is recorded into a scratch suite, and the new one is checked against that. The times
// of those passes would not compare, since the machine drifts between them. So the inputs are then timed in pairs.

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/golden"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/sandbox"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/verdict"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
)

// CorpusOptions say what to compare over which inputs.
type CorpusOptions struct {
	// Record is for the old command. Its Dir is a scratch directory.
	Record golden.RecordOptions
	New    sandbox.Tool
	// Measured runs the jobs that are timed.
	Measured job.Executor
	Gate     tune.Gate
	Budget   time.Duration
	// OnPass is called at the start of each timing pass. It returns the functions to call after each input and at the
	// end of the pass.
	OnPass func(step Step, inputs int) (inputDone, end func())
}

// A Corpus is how two commands compare over some inputs. Close must follow.
type Corpus struct {
	golden.Checked
	Recorded *golden.Recorded
	// Timing is nil if a signal came first.
	Timing *Timing
	// Lapses has the inputs on which a command failed only when it was timed, in order.
	Lapses []Lapse

	mu sync.Mutex
}

// A Lapse is a failure that the check of the outputs has not seen.
type Lapse struct {
	Input string
	IsNew bool // IsNew says which of the two commands it was.
	Err   error
}

// noteLapse reports whether two runs on an input ended differently from each other or from the record. If so, it adds
// the input to Lapses, unless a run was stopped or the input is known to be flaky.
func (c *Corpus) noteLapse(name string, old, now job.Result, isFailureExpected bool) bool {
	if old.Status == now.Status && (old.OK() || isFailureExpected) {
		return false
	}
	if old.Kind == job.Stopped || now.Kind == job.Stopped || c.Suite.IsKnownFlaky(text.Exact(name)) {
		return true
	}
	lapse := Lapse{Input: name, IsNew: true, Err: now.Err()}
	if now.OK() {
		lapse = Lapse{Input: name, Err: old.Err()}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	at, isKnown := slices.BinarySearchFunc(c.Lapses, name, func(l Lapse, name string) int {
		return strings.Compare(l.Input, name)
	})
	if !isKnown {
		c.Lapses = slices.Insert(c.Lapses, at, lapse)
	}
	return true
}

// Ruling sums up the verdicts and the gate.
func (c *Corpus) Ruling() tune.Ruling {
	switch {
	case !c.Passed() || len(c.Lapses) > 0:
		return tune.Broken
	case c.Timing == nil:
		return tune.Undecided
	default:
		return max(tune.Met, c.Timing.Overall[Time].Ruling, c.Timing.Overall[Memory].Ruling)
	}
}

// OverCorpus runs two commands on every input.
func OverCorpus(ctx context.Context, options CorpusOptions) (*Corpus, error) {
	record := options.Record
	// A program's path shows in its messages. Both get the old one's name there, or each message would be a change.
	if words := record.Tool.Command.Literals(); len(words) > 0 {
		record.Tool.Alias = filepath.Base(words[0])
		options.New.Alias = record.Tool.Alias
	}

	oldCorpus, err := sandbox.OpenCorpus(ctx, record.Tool, sandbox.Source{From: record.From, Settings: record.Settings})
	if err != nil {
		return nil, err
	}
	defer oldCorpus.Close()
	record.From = oldCorpus.From // A pipe has been saved, and could not be read again.
	newCorpus, err := sandbox.OpenCorpus(ctx, options.New, oldCorpus.Source)
	if err != nil {
		return nil, err
	}
	defer newCorpus.Close()

	c := new(Corpus)
	if err := c.judgeOutputs(ctx, record, options.New); err != nil {
		return nil, err
	}
	if ctx.Err() == nil {
		err = c.time(ctx, oldCorpus, options)
	}
	if ctx.Err() != nil {
		return c, nil // The verdicts so far are still worth showing.
	}
	if err := errors.Join(err, oldCorpus.CheckToolUnchanged(), newCorpus.CheckToolUnchanged()); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Corpus) judgeOutputs(ctx context.Context, record golden.RecordOptions, newTool sandbox.Tool) error {
	var err error
	c.Recorded, err = golden.Record(ctx, record)
	if err != nil {
		return err
	}
	if failures := c.Recorded.Failures; !record.ExpectFailures && 2*len(failures) > c.Recorded.Inputs {
		return fmt.Errorf("the first command fails on %d of %d inputs, "+
			"so this would mostly compare error messages; %s: %v: %s\n"+
			"Jobs run in a copy of the inputs, so other files need an absolute path. If they are meant to fail, add -i",
			len(failures), c.Recorded.Inputs, failures[0].Input, failures[0].Failure, failures[0].Complaint)
	}
	recorded, err := suite.Open(record.Dir)
	if err != nil {
		return err
	}
	check := golden.CheckOptions{Tool: newTool, Suite: recorded, From: record.From, Listener: record.Listener}
	c.Checked, err = golden.Check(ctx, check)
	return err
}

func (c *Corpus) time(ctx context.Context, corpus *sandbox.Corpus, options CorpusOptions) error {
	box, err := corpus.NewSandbox(ctx)
	if err != nil {
		return err
	}
	hasFailed := map[text.Exact]bool{}
	for _, run := range c.Recorded.Failures {
		hasFailed[run.Input] = true
	}
	meter := func(ctx context.Context, step Step, inputs []string) ([]Pair, error) {
		inputDone, end := options.OnPass(step, len(inputs))
		defer end()
		pairs := make([]Pair, len(inputs))
		trial := sandbox.Trial{
			Inputs:   inputs,
			Other:    options.New.Command,
			Executor: options.Measured,
			Expect:   c.filesOfBoth,
		}
		trial.Done = func(i int, own, other job.Result) {
			isLapse := c.noteLapse(inputs[i], own, other, hasFailed[text.Exact(inputs[i])])
			if !isLapse {
				pairs[i] = Pair{Old: usageOf(own), New: usageOf(other)}
			}
			inputDone()
		}
		return pairs, box.RunTrial(ctx, trial)
	}
	names := c.comparableInputs(options.Record.ExpectFailures)
	c.Timing, err = TimeInputs(ctx, names, meter, options.Gate, options.Budget)
	return errors.Join(err, box.Close())
}

// comparableInputs returns the inputs to time. It leaves out an input on which one command gave up, since the two have
// then not done the same work. It also leaves out an input on which both fail, unless failures are expected.
func (c *Corpus) comparableInputs(expectsFailures bool) []string {
	isLeftOut := map[text.Exact]bool{suite.Unowned: true}
	for _, run := range c.Recorded.Failures {
		isLeftOut[run.Input] = !expectsFailures
	}
	var names []string
	for result := range c.All() {
		isComparable := result.Verdict == verdict.Same ||
			result.Recorded != nil && result.Actual != nil &&
				!result.ChangesStatus() && !result.Actual.Status.WasCutShort()
		if isComparable && !isLeftOut[result.Input] {
			names = append(names, string(result.Input))
		}
	}
	return names
}

// filesOfBoth returns an input's record, with the files that only the new command writes.
func (c *Corpus) filesOfBoth(name text.Exact) (*suite.Outcome, error) {
	recorded, err := c.Suite.Load(name)
	finding := c.Find(name)
	if err != nil || recorded == nil || finding == nil || finding.Actual == nil {
		return recorded, err
	}
	both := *recorded
	both.Files = slices.Concat(recorded.Files, finding.Actual.Files)
	return &both, nil
}

// usageOf is zero for a run that is no measurement.
func usageOf(result job.Result) Usage {
	if result.Kind != job.Exited || result.Paused {
		return Usage{}
	}
	return Usage{Time: result.Wall.Seconds(), Memory: float64(result.PeakMemory)}
}
