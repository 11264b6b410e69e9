package golden

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/sandbox"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/trace"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/verdict"
	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// CheckOptions say what to check.
type CheckOptions struct {
	Tool  sandbox.Tool
	Suite *suite.Suite
	// From is set if the inputs are not where the suite says.
	From string
	Only []string
	// Failed chooses the inputs that failed when they were last checked.
	Failed bool
	Shard  input.Shard
	// InTurn assigns the inputs to the shards round-robin, and not by hash, so that the shards are equally large.
	InTurn   bool
	FailFast bool
	// ResultsDir, if set, is where the results are saved. The suite's directory is then only read.
	ResultsDir string
	Listener   Listener
}

// Checked is a check's results. Close must follow.
type Checked struct {
	*verdict.Results
	draft *store.Draft
}

// Close releases results that could not be kept.
func (c Checked) Close() {
	if c.draft != nil {
		c.draft.Discard()
	}
}

// Check compares a tool with a suite, and saves the results. What differs runs again, to tell a change from chance.
// If ctx ends once jobs have begun, the results so far are returned, and cannot pass.
func Check(ctx context.Context, options CheckOptions) (Checked, error) {
	c, err := newCheck(options)
	if err != nil {
		return Checked{}, err
	}
	target := options.resultsTarget()
	draft, err := target.NewDraft()
	if err != nil {
		return Checked{}, err
	}
	c.results.Store = suite.Store{Dir: draft.Path}
	err = c.run(ctx)
	if err == nil {
		err = c.save(ctx, draft, target.Path)
	}
	if err != nil {
		draft.Discard()
		return Checked{}, err
	}
	return Checked{Results: c.results, draft: draft}, nil
}

type check struct {
	CheckOptions
	// failed has the inputs that --failed chooses. It is nil if the check is not limited to them.
	failed  map[text.Exact]bool
	past    history
	finder  strayFinder
	results *verdict.Results

	// hasBegun says that there are results, even if the check is stopped.
	hasBegun bool
	// entries are for the history.
	entries     []historyEntry
	firstStrays []suite.File
}

// newCheck refuses what cannot be checked.
func newCheck(options CheckOptions) (*check, error) {
	c := &check{CheckOptions: options, results: &verdict.Results{Suite: options.Suite}}
	if err := (input.Filter{Include: c.Only}).Check(); err != nil {
		return nil, err
	}
	unowned, err := c.Suite.Load(suite.Unowned)
	if err != nil {
		return nil, err
	}
	c.finder = strayFinder{listener: c.Listener, expect: c.Suite.Load, expectedUnowned: unowned}
	if c.Failed {
		if err := c.chooseFailed(); err != nil {
			return nil, err
		}
	}
	c.results.Scope.Partial = c.Only != nil || c.failed != nil || c.Shard.Count > 1
	c.results.Scope.OnlyFailed = c.failed != nil
	if c.results.Scope.Partial && c.expectsUnowned() {
		return nil, fmt.Errorf("part of this suite cannot be checked alone, since it has %s that belong to no input: "+
			"record it again with --force, which finds the input of each", text.Count(len(unowned.Files), "file"))
	}
	if c.From == "" {
		c.From, err = c.Suite.Source()
	}
	return c, err
}

// expectsUnowned reports whether the suite has files that belong to no input. Only a run of all jobs can check them.
func (c *check) expectsUnowned() bool {
	unowned := c.finder.expectedUnowned
	return len(unowned.Files) > 0 || unowned.Flaky || unowned.Damage != nil
}

func (c *check) source() (sandbox.Source, error) {
	source := sandbox.Source{
		From:      c.From,
		Settings:  c.Suite.Settings,
		LeaveOut:  []string{string(c.Suite.Dir)},
		KeepsCopy: (c.Only != nil || c.failed != nil) && c.ResultsDir == "",
	}
	if c.ResultsDir != "" {
		source.LeaveOut = append(source.LeaveOut, c.ResultsDir)
	}
	var err error
	if c.Suite.Start != "" {
		source.RecordedIn, err = c.Suite.Dir.Absolute(c.Suite.Start)
	}
	return source, err
}

func (c *check) run(ctx context.Context) error {
	source, err := c.source()
	if err != nil {
		return err
	}
	corpus, err := sandbox.OpenCorpus(ctx, c.Tool, source)
	if err != nil {
		return err
	}
	defer corpus.Close()
	scope := &c.results.Scope
	scope.Provenance = verdict.Provenance{Suite: c.Suite.Digest, Command: c.Tool.Command.Hash(""), Only: c.Only}
	scope.Shard = c.Shard
	scope.InTurn = c.InTurn
	scope.Tool = corpus.Stamp()
	if c.ResultsDir == "" {
		scope.Programs = corpus.ProgramStamps()
	}

	// Reading the history and the names takes about as long as verifying a kept copy, so the two overlap.
	recordedNames := sync.OnceValues(func() ([]string, error) {
		c.past = readHistory(c.Suite.Dir)
		return c.Suite.Names()
	})
	go recordedNames() //nolint:errcheck // The second call gets the error.
	err = inSandbox(ctx, corpus, c.Listener, func(box *sandbox.Sandbox) error {
		names, err := recordedNames()
		if err != nil {
			return err
		}
		return c.runPasses(ctx, box, names)
	})
	scope.WasStopped = ctx.Err() != nil && (errors.Is(err, context.Cause(ctx)) || errors.Is(err, ctx.Err()))
	hasResults := scope.WasStopped && c.hasBegun
	if err != nil && !hasResults {
		return err
	}
	if c.ResultsDir != "" {
		scope.Build = corpus.Build()
	}
	if err := corpus.CheckToolUnchanged(); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	if !scope.Partial && !scope.WasStopped && scope.NotRun == 0 {
		if err := c.results.AddOrphans(ctx); err != nil {
			return err
		}
	}
	return c.results.FindCauses(ctx)
}

func (c *check) runPasses(ctx context.Context, box *sandbox.Sandbox, recorded []string) error {
	if len(box.BrokenLinks) > 0 {
		c.Listener(BrokenLinks{Names: box.BrokenLinks})
	}
	inputs, err := c.plan(box, recorded)
	if err != nil {
		return err
	}
	if !c.expectsUnowned() {
		c.finder.tracer = trace.New(box.Inputs, false)
	}
	if err := c.firstPass(ctx, box, inputs); err != nil {
		return err
	}
	return c.confirm(ctx, box)
}

func (c *check) firstPass(ctx context.Context, box *sandbox.Sandbox, inputs []string) error {
	c.hasBegun = true
	c.entries = make([]historyEntry, len(inputs))
	c.finder.wasCutShort = map[string]bool{}
	same := make([]verdict.Passed, len(inputs))
	missing := len(c.results.Findings)
	var mu sync.Mutex
	running := newWatch(c.past, c.Listener)
	pass := sandbox.Pass{Inputs: inputs, Store: c.results.Store, IsFirst: true}
	pass.Starting = func(i int) { running.start(inputs[i]) }
	pass.Done = func(i int, run sandbox.Run) error {
		running.end(run.Input)
		finding := c.judge(i, run)
		fails := finding != nil && finding.Verdict.Fails()
		c.Listener(InputDone{IsFine: !fails})
		if finding == nil {
			same[i] = verdict.Passed{Input: run.Input, Seconds: run.Wall.Seconds()}
			return nil
		}
		mu.Lock()
		defer mu.Unlock()
		c.results.Add(finding)
		if run.Status.WasCutShort() {
			c.finder.wasCutShort[inputs[i]] = true
		}
		if fails && c.FailFast {
			return job.ErrHalt
		}
		return nil
	}
	var err error
	c.firstStrays, err = c.finder.runPass(ctx, box, Checking, pass)

	// What has run is kept even after an error, for a check that was stopped.
	c.results.Scope.Running = running.close()
	c.results.Same = slices.DeleteFunc(same, func(passed verdict.Passed) bool { return passed.Input == "" })
	c.results.Scope.NotRun = len(inputs) + missing - len(c.results.Same) - len(c.results.Findings)
	c.results.Sort()
	return err
}

// judge notes a run in the history and returns its finding. It returns nil if both output and input are unchanged.
func (c *check) judge(i int, run sandbox.Run) *verdict.Result {
	entry := c.past.of(string(run.Input))
	inputChanged := entry.inputChanged(run)
	judged := verdict.Of(run.Expected, run.Outcome, c.Suite.Settings)
	entry.Seconds = float32(run.Wall.Seconds())
	entry.Failed = judged.Fails()
	if judged == verdict.Same {
		entry = entry.expecting(run.Outcome)
	}
	c.entries[i] = entry
	if judged == verdict.Same && !inputChanged {
		return nil
	}
	result := verdict.Judge(run.Expected, run.Outcome, c.Suite.Settings)
	result.InputChanged = inputChanged
	result.Seconds = run.Wall.Seconds()
	if judged.Fails() {
		c.Listener(Found{Result: result})
	}
	return result
}
