package golden

import (
	"context"
	"errors"
	"fmt"
	"os"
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

// DropEarlierResults invalidates the results that a check is about to replace, so that they cannot be mistaken for the
// new ones. It must be called before anything that can make the check fail.
func DropEarlierResults(dir suite.Dir, resultsDir string, shard input.Shard) error {
	if err := verdict.Supersede(dir); err != nil {
		return err
	}
	if resultsDir == "" {
		return nil
	}
	return store.RemoveAll(verdict.ShardDir(resultsDir, shard).Path)
}

// PrepareShards refuses what could not be checked in shards on other machines. It returns a directory for their
// results.
func PrepareShards(options CheckOptions) (string, error) {
	if input.IsPipe(options.From) {
		return "", errors.New("other machines cannot read a pipe: give --from a file or a directory")
	}
	if _, err := newCheck(options); err != nil {
		return "", err
	}
	dir := options.Suite.Dir
	return dir.Local(""), dir.MakeLocal()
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

// resultsTarget returns the directory for the results. Its Path is empty if they cannot be kept.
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

// chooseFailed limits the check to the inputs that failed last time. It keeps all inputs if none failed, or if unowned
// files have to be checked.
func (c *check) chooseFailed() error {
	failed, err := verdict.LastFailures(c.Suite)
	if err != nil {
		return err
	}
	if len(failed) == 0 || failed[suite.Unowned] || c.expectsUnowned() {
		c.Listener(ChecksAll{NoneFailed: len(failed) == 0})
	} else {
		c.failed = failed
	}
	return nil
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

// plan returns the inputs that this check is to run, and judges those that are missing.
func (c *check) plan(box *sandbox.Sandbox, recorded []string) ([]string, error) {
	missing := slices.DeleteFunc(recorded, func(name string) bool {
		_, isPresent := slices.BinarySearch(box.Inputs, name)
		return isPresent
	})
	isLeftOut := func(name string) bool {
		return c.failed != nil && !c.failed[text.Exact(name)] || c.Only != nil && !input.Matches(c.Only, name)
	}
	inputs := slices.DeleteFunc(slices.Clone(box.Inputs), isLeftOut)
	missing = slices.DeleteFunc(missing, isLeftOut)
	if err := c.checkChoice(inputs, missing); err != nil {
		return nil, err
	}
	c.results.Scope.Total = len(inputs) + len(missing)
	if c.ResultsDir != "" {
		c.results.Scope.Inputs = box.TreeHash()
	}

	isForeign := func(name string) bool { return !c.Shard.Has(name) }
	if c.InTurn {
		all := slices.Sorted(slices.Values(slices.Concat(inputs, missing)))
		isForeign = func(name string) bool {
			position, _ := slices.BinarySearch(all, name)
			return !c.Shard.HasTurn(position)
		}
	}
	for _, name := range slices.DeleteFunc(missing, isForeign) {
		outcome, err := c.Suite.Load(text.Exact(name))
		if err != nil {
			return nil, err
		}
		c.results.Add(verdict.JudgeMissing(text.Exact(name), outcome))
	}
	return c.past.order(box, slices.DeleteFunc(inputs, isForeign)), nil
}

// checkChoice refuses a pattern that chooses nothing, since the inputs that it was meant for would go unchecked.
func (c *check) checkChoice(inputs, missing []string) error {
	for _, glob := range c.Only {
		chooses := input.Filter{Include: []string{glob}}.Chooses
		if slices.ContainsFunc(inputs, chooses) || slices.ContainsFunc(missing, chooses) {
			continue
		}
		if c.failed != nil {
			return fmt.Errorf("no input that has failed matches --only %s", glob)
		}
		return fmt.Errorf("no input matches --only %s", glob)
	}
	if len(inputs)+len(missing) == 0 {
		return errors.New("the inputs that have failed are no longer there: check without --failed")
	}
	return nil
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

func (c *check) save(ctx context.Context, draft *store.Draft, path string) error {
	if c.ResultsDir == "" && path != "" {
		c.past.saveWith(c.Suite.Dir, c.entries)
		c.Suite.SaveHashes()
		return c.results.SaveAsLast(ctx, draft)
	}
	c.results.NumberGroups()
	if err := c.Suite.CheckNotReplaced(); err != nil || path == "" {
		return err
	}
	c.noteRecords()
	return c.results.SaveShard(draft, path)
}

// noteRecords sums the digests of the records that the passing inputs matched. Merge computes the same sum from its own
// suite, and so detects a shard that was checked against other records.
func (c *check) noteRecords() {
	slices.SortFunc(c.entries, byKey)
	for _, same := range c.results.Same {
		c.results.Scope.Records += history(c.entries).of(string(same.Input)).Record
	}
}
