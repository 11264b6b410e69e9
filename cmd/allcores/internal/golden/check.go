package golden

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/sandbox"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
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
	From     string
	Only     []string
	Shard    input.Shard
	FailFast bool
	// ResultsDir, if set, takes the results in place of the suite, which is then only read.
	ResultsDir string
	Listener   Listener
}

func (o CheckOptions) isPartial() bool { return o.Only != nil || o.Shard.Count > 1 }

// source refuses what cannot be checked, and returns where the inputs are.
func (o CheckOptions) source() (string, error) {
	unowned := o.Suite.Outcomes[suite.Unowned]
	if o.isPartial() && (len(unowned.Files) > 0 || unowned.Flaky) {
		var inputs []string
		for name := range o.Suite.Outcomes {
			inputs = append(inputs, string(name))
		}
		advice := sandbox.SuggestOutput(inputs, unowned.Files)
		return "", fmt.Errorf("part of this suite cannot be checked alone, since it has %s that belong to no input: "+
			"record it with %s", text.Count(len(unowned.Files), "file"), advice)
	}
	if err := (input.Filter{Include: o.Only}).Check(); err != nil {
		return "", err
	}
	if o.From != "" {
		return o.From, nil
	}
	return o.Suite.Source()
}

// DropLastCheck removes the results of the last check, so that they cannot pass for those of one that never ends.
func DropLastCheck(dir suite.Dir) error { return store.RemoveAll(verdict.LastCheckDir(dir).Path) }

// PrepareShards refuses what could not be checked in shards on other machines. It returns a directory for their
// results.
func PrepareShards(options CheckOptions) (string, error) {
	if input.IsPipe(options.From) {
		return "", errors.New("other machines cannot read a pipe: give --from a file or a directory")
	}
	if _, err := options.source(); err != nil {
		return "", err
	}
	dir := options.Suite.Dir
	return dir.Local(""), dir.MakeLocal()
}

// DropEarlierResults removes those that a check with these options would replace. It must come before anything
// that can make the check fail.
func DropEarlierResults(dir suite.Dir, resultsDir string, shard input.Shard) error {
	// Results in a read-only suite cannot be accepted, and so do no harm.
	if err := DropLastCheck(dir); err != nil && resultsDir == "" && dir.MakeLocal() == nil {
		return err
	}
	if resultsDir == "" {
		return nil
	}
	return store.RemoveAll(verdict.ShardDir(resultsDir, shard).Path)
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
	from, err := options.source()
	if err != nil {
		return Checked{}, err
	}
	target := options.resultsTarget()
	draft, err := target.NewDraft()
	if err != nil {
		return Checked{}, err
	}
	c := &check{CheckOptions: options, past: readHistory(options.Suite.Dir)}
	c.results = &verdict.Results{Suite: options.Suite, Store: suite.Store(draft.Path)}
	err = c.run(ctx, from)
	if err == nil && target.Path != "" {
		err = c.results.Save(draft, target.Path)
	}
	if err != nil {
		draft.Discard()
		return Checked{}, err
	}
	if options.ResultsDir == "" {
		c.past.add(c.results.All)
		c.past.save(options.Suite.Dir)
	}
	return Checked{Results: c.results, draft: draft}, nil
}

// resultsTarget has no Path if the results cannot be kept.
func (o CheckOptions) resultsTarget() store.AtomicDir {
	if o.ResultsDir != "" {
		return verdict.ShardDir(o.ResultsDir, o.Shard)
	}
	if err := o.Suite.Dir.MakeLocal(); err != nil {
		o.Listener(NotKept{Err: err})
		return store.AtomicDir{WorkDir: os.TempDir()}
	}
	return verdict.LastCheckDir(o.Suite.Dir)
}

type check struct {
	CheckOptions
	past    history
	results *verdict.Results
}

func (c *check) run(ctx context.Context, from string) error {
	leaveOut := []string{string(c.Suite.Dir)}
	if c.ResultsDir != "" {
		leaveOut = append(leaveOut, c.ResultsDir)
	}
	corpus, err := sandbox.OpenCorpus(ctx, c.Tool, c.Suite.Settings, from, leaveOut...)
	if err != nil {
		return err
	}
	defer corpus.Close()
	c.results.Scope = verdict.Scope{
		Provenance: verdict.Provenance{Suite: c.Suite.Digest, Command: c.Tool.Command.Hash(""), Only: c.Only},
		Shard:      c.Shard,
		Partial:    c.isPartial(),
	}
	err = c.runPasses(ctx, corpus)
	wasStopped := ctx.Err() != nil && (errors.Is(err, context.Cause(ctx)) || errors.Is(err, ctx.Err()))
	if wasStopped && c.results.All != nil {
		c.results.Scope.WasStopped = true
		c.results.Sort()
	} else if err != nil {
		return err
	}
	if c.ResultsDir != "" {
		c.results.Scope.Build = corpus.Build()
	}
	if err := corpus.CheckToolUnchanged(); err != nil {
		return err
	}
	return c.results.NumberGroups(context.WithoutCancel(ctx))
}

func (c *check) runPasses(ctx context.Context, corpus *sandbox.Corpus) error {
	err := inSandbox(ctx, corpus, c.Listener, func(box *sandbox.Sandbox) error { return c.firstPass(ctx, box) })
	if err != nil {
		return err
	}
	c.results.Sort()
	again, unowned := c.toConfirm()
	if again == nil {
		return nil
	}
	return inSandbox(ctx, corpus, c.Listener, func(box *sandbox.Sandbox) error {
		return c.secondPass(ctx, box, again, unowned)
	})
}

// checkOnly refuses a pattern that matches nothing, since the inputs that it was meant for would go unchecked.
func (c *check) checkOnly(box *sandbox.Sandbox) error {
	for _, glob := range c.Only {
		filter := input.Filter{Include: []string{glob}}
		isFound := slices.ContainsFunc(box.Inputs, filter.Chooses)
		for name := range c.Suite.Outcomes {
			isFound = isFound || name != suite.Unowned && filter.Chooses(string(name))
		}
		if !isFound {
			return fmt.Errorf("no input matches --only %s", glob)
		}
	}
	return nil
}

// plan returns the inputs that this check is to run, and the results of those that are missing.
func (c *check) plan(box *sandbox.Sandbox) (inputs []string, missing []verdict.Result) {
	only := input.Filter{Include: c.Only}
	total := 0
	for _, name := range box.Inputs {
		if only.Chooses(name) {
			total++
			if c.Shard.Has(name) {
				inputs = append(inputs, name)
			}
		}
	}
	for name, expected := range c.Suite.Outcomes {
		_, isPresent := slices.BinarySearch(box.Inputs, string(name))
		if name != suite.Unowned && !isPresent && only.Chooses(string(name)) {
			total++
			if c.Shard.Has(string(name)) {
				missing = append(missing, verdict.JudgeMissing(expected))
			}
		}
	}
	c.results.Scope.Total = total
	c.results.Scope.Inputs = box.TreeHash()
	return c.past.order(box, inputs), missing
}

func (c *check) firstPass(ctx context.Context, box *sandbox.Sandbox) error {
	if links := box.Links.BrokenLinks; len(links) > 0 {
		c.Listener(BrokenLinks{Names: links})
	}
	if err := c.checkOnly(box); err != nil {
		return err
	}
	inputs, missing := c.plan(box)
	results := make([]verdict.Result, len(inputs), len(inputs)+len(missing)+1)
	running := newWatch(c.past, c.Listener)
	pass := sandbox.Pass{
		Inputs:   inputs,
		Keep:     sandbox.Keep{Store: c.results.Store, Expected: c.Suite.Outcomes},
		Starting: func(i int) { running.start(inputs[i]) },
		Done: func(i int, run sandbox.Run) error {
			running.end(run.Input)
			results[i] = verdict.Judge(c.Suite.Outcomes[run.Input], run.Outcome)
			results[i].Seconds = run.Wall.Seconds()
			isSame := c.announce(&results[i])
			c.Listener(InputDone{IsFine: isSame})
			if !isSame && c.FailFast {
				return job.ErrHalt
			}
			return nil
		},
	}
	err := c.Listener.stage(Checking, len(inputs), func() error { return box.RunPass(ctx, pass) })

	// What has run is kept even after an error, for a check that was stopped.
	c.results.Scope.Running = running.close()
	results = slices.DeleteFunc(results, func(result verdict.Result) bool { return result.Verdict == "" })
	c.results.Scope.NotRun = len(inputs) - len(results)
	results = append(results, missing...)
	c.results.All = results
	if err != nil || c.results.Scope.NotRun > 0 {
		return err // The unowned files are those of only some jobs.
	}
	return c.judgeUnowned(ctx, box, pass.Keep)
}

// announce tells the listener of a result that differs, and reports whether it is the same.
func (c *check) announce(result *verdict.Result) (isSame bool) {
	if result.Verdict == verdict.Same {
		return true
	}
	c.Listener(Found{Result: result, Expected: c.Suite.Outcomes[result.Input]})
	return false
}

func (c *check) judgeUnowned(ctx context.Context, box *sandbox.Sandbox, keep sandbox.Keep) error {
	expected := c.Suite.Outcomes[suite.Unowned]
	actual, err := box.Unowned(ctx, keep)
	if err != nil {
		return err
	}
	if len(actual.Files) == 0 && len(expected.Files) == 0 && !expected.Flaky {
		return nil
	}
	result := verdict.Judge(expected, actual)
	wasCutShort := func(other verdict.Result) bool { return other.Verdict == verdict.Timeout }
	if result.Verdict == verdict.Changed && slices.ContainsFunc(c.results.All, wasCutShort) {
		result.Verdict = verdict.Timeout // A job that was ended may have left the files unfinished.
	}
	c.announce(&result)
	c.results.All = append(c.results.All, result)
	return nil
}

// toConfirm returns the results whose inputs must run again, longest first. If the unowned files have changed, it
// returns their result too, and it takes every job to make them again.
func (c *check) toConfirm() (again []*verdict.Result, unowned *verdict.Result) {
	all := c.results.All
	if len(all) > 0 && all[0].Input == suite.Unowned && all[0].Verdict == verdict.Changed {
		unowned = &all[0]
	}
	for i, result := range all {
		differs := result.Verdict == verdict.Changed || result.Verdict == verdict.New
		hasRun := result.Input != suite.Unowned && result.Verdict != verdict.Missing
		if hasRun && (differs || unowned != nil) {
			again = append(again, &all[i])
		}
	}
	slices.SortStableFunc(again, func(a, b *verdict.Result) int { return cmp.Compare(b.Seconds, a.Seconds) })
	return again, unowned
}

func (c *check) secondPass(
	ctx context.Context,
	box *sandbox.Sandbox,
	again []*verdict.Result,
	unowned *verdict.Result,
) error {
	if box.TreeHash() != c.results.Scope.Inputs {
		return errors.New("the inputs changed while they were being checked")
	}
	inputs := make([]string, len(again))
	for i, result := range again {
		inputs[i] = string(result.Input)
	}
	err := c.Listener.stage(CheckingAgain, len(inputs), func() error {
		return box.RunAll(ctx, inputs, sandbox.Keep{}, func(i int, run sandbox.Run) error {
			isConfirmed := again[i].Confirm(c.Suite.Outcomes[run.Input], run.Outcome)
			c.Listener(InputDone{IsFine: isConfirmed})
			return nil
		})
	})
	if err != nil {
		return err
	}
	firstFlaky := slices.IndexFunc(again, func(result *verdict.Result) bool { return result.Second != nil })
	if unowned != nil {
		second, err := box.Unowned(ctx, sandbox.Keep{})
		if err != nil {
			return err
		}
		if !unowned.Confirm(c.Suite.Outcomes[suite.Unowned], second) {
			firstFlaky = max(0, firstFlaky)
		}
	}
	if firstFlaky >= 0 {
		explainFlakiness(ctx, box, inputs[firstFlaky], c.Listener)
	}
	return nil
}
