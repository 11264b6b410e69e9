package golden

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/scratch"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// mostAnnounced is how many differences are reported as they are found.
const mostAnnounced = 10

// A Check compares a tool with a suite.
type Check struct {
	Tool
	Suite    *Suite
	From     string // if not where the suite says
	Only     []string
	Shard    input.Shard
	FailFast bool
	// ResultsDir, if set, takes the results in place of the suite, which is then only read.
	ResultsDir string

	session   *session
	results   *Results
	past      history
	announced atomic.Int64
}

var errFailFast = errors.New("a difference was found")

// shardDir returns where a check puts its results under ResultsDir.
func shardDir(resultsDir string, shard input.Shard) string {
	return filepath.Join(resultsDir, fmt.Sprintf("shard-%d-of-%d", max(1, shard.Index), max(1, shard.Count)))
}

// validate refuses what cannot be checked, before any work.
func (c *Check) validate() (err error) {
	if unowned := c.Suite.outcomes[""]; (len(unowned.Files) > 0 || unowned.Flaky) && (c.Only != nil || c.Shard.Count > 1) {
		var inputs []string
		for name := range c.Suite.outcomes {
			inputs = append(inputs, string(name))
		}
		return fmt.Errorf("part of this suite cannot be checked alone, since it has %s that belong to no input: record it with %s",
			text.Count(len(unowned.Files), "file"), suggestOutput(inputs, unowned.Files))
	}
	if c.From == "" {
		c.From, err = c.Suite.source()
	}
	return cmp.Or(err, input.Filter{Include: c.Only}.Check())
}

// PrepareShards refuses what could not be checked in so many shards elsewhere, and drops the last check.
// It returns a directory for their results.
func (c *Check) PrepareShards(count int) (string, error) {
	if c.Shard.Count = count; isPipe(c.From) {
		return "", errors.New("other machines cannot read a pipe: give --from a file or a directory")
	}
	_, err := c.Command.Parse(1, true)
	return c.Suite.local(""), cmp.Or(c.Suite.makeLocal(), scratch.RemoveAll(c.Suite.lastCheck().path), err, c.validate())
}

// Run runs the check, and saves its results. They must be closed.
func (c *Check) Run(ctx context.Context) (_ *Results, err error) {
	// Results that are left from before must not pass for those of a check that never ended.
	shelf, isKept := c.shelf()
	if err := cmp.Or(scratch.RemoveAll(shelf.path), c.validate()); err != nil {
		return nil, err
	}
	if c.session, err = newSession(ctx, c.Tool, c.Suite.Spec, c.From, c.Suite.Dir, cmp.Or(c.ResultsDir, c.Suite.Dir)); err != nil {
		return nil, err
	}
	defer c.session.close()
	defer func() {
		if isKept || err != nil {
			shelf.discard()
		}
	}()
	c.past, c.results = readHistory(c.Suite), &Results{suite: c.Suite}
	r := c.results
	r.Suite, r.Command, r.Only, r.Shard, r.Partial = c.Suite.digest, c.Command.Hash(), c.Only, c.Shard, c.Only != nil || c.Shard.Count > 1
	if r.store, err = shelf.stage(); err != nil {
		return nil, err
	}
	if err := c.session.inSandbox(ctx, func(b *sandbox) error { return c.firstPass(ctx, b) }); err != nil {
		return nil, err
	}
	if err := c.secondPass(ctx); err != nil {
		return nil, err
	}
	r.sort()
	if err := r.group(ctx); err != nil {
		return nil, err
	}
	if !isKept {
		r.remove = shelf.discard
		return r, nil
	}
	if c.ResultsDir == "" {
		r.remember(c.past)
	} else {
		r.Build, r.unmerged = c.session.build(), c.ResultsDir
	}
	return r, r.save(shelf)
}

func (c *Check) shelf() (_ *shelf, isKept bool) {
	if c.ResultsDir != "" {
		_ = scratch.RemoveAll(c.Suite.lastCheck().path) // it is the last no longer; one that is read-only cannot be accepted
		_ = os.MkdirAll(c.ResultsDir, 0o777)            // so that it can be left out of the inputs; stage reports a failure
		return newShelf(shardDir(c.ResultsDir, c.Shard), c.ResultsDir), true
	}
	if err := c.Suite.makeLocal(); err != nil {
		c.Console.Notef("the results cannot be kept for diff and accept (--results chooses another place): %v", err)
		return newShelf("", os.TempDir()), false
	}
	return c.Suite.lastCheck(), true
}

func (r *Results) remember(past history) {
	for _, result := range r.All {
		past[result.Input] = experience{result.Input, result.Seconds, result.Verdict != Same}
	}
	past.save(r.suite)
}

func (c *Check) firstPass(ctx context.Context, b *sandbox) error {
	r := c.results
	isOurs := func(name string) bool {
		if !(input.Filter{Include: c.Only}).Chooses(name) {
			return false
		}
		r.Total++
		return c.Shard.Has(name)
	}
	names := slices.DeleteFunc(slices.Clone(b.inputs), func(name string) bool { return !isOurs(name) })
	r.All, r.Inputs = make([]Result, len(names)), b.treeHash()
	for name, expected := range c.Suite.outcomes {
		if _, present := slices.BinarySearch(b.inputs, string(name)); !present && name != "" && isOurs(string(name)) {
			r.All = append(r.All, Result{Input: name, Verdict: Missing, Expected: expected.digest()})
		}
	}
	if r.Total == 0 {
		return fmt.Errorf("no input matches --only %s", text.List(c.Only, len(c.Only)))
	}
	order := c.past.order(b, names)
	err := b.each(ctx, "checking", len(names), func(ctx context.Context, i, slot int) (bool, error) {
		name := names[order[i]]
		run, err := b.run(ctx, name, slot, b.keeper(r.store, c.Suite.outcomes[text.Exact(name)]))
		if err != nil {
			return true, err
		}
		result := c.judge(run.Outcome)
		result.Seconds = run.seconds
		if r.All[order[i]] = result; result.Verdict != Same && c.FailFast {
			err = errFailFast
		}
		return result.Verdict == Same, err
	})
	planned := len(r.All)
	r.All = slices.DeleteFunc(r.All, func(result Result) bool { return result.Verdict == "" })
	if r.NotRun = planned - len(r.All); err != nil && !errors.Is(err, errFailFast) {
		return err
	}
	if r.NotRun > 0 {
		return nil
	}
	expected := c.Suite.outcomes[""]
	unowned, err := b.unowned(ctx, b.keeper(r.store, expected))
	if err == nil && (len(unowned.Files)+len(expected.Files) > 0 || expected.Flaky) {
		result := c.judge(unowned)
		if result.Verdict == Changed && slices.ContainsFunc(r.All, func(other Result) bool { return other.Verdict == Timeout }) {
			result.Verdict, result.Detail = Timeout, "a job that was stopped may have left them unfinished"
		}
		r.All = append(r.All, result)
	}
	return err
}

func (c *Check) judge(actual *Outcome) Result {
	expected := c.Suite.outcomes[actual.Input]
	result := Result{Input: actual.Input, Verdict: Same, InputChanged: expected != nil && expected.Source != actual.Source}
	switch {
	case actual.cutShort():
		result.Verdict, result.Detail = Timeout, actual.Status
	case expected == nil:
		result.Verdict, result.Detail = New, actual.Status
	case expected.Flaky:
		result.Verdict, result.Detail = Flaky, "it was flaky when it was recorded"
	case !actual.sameOutput(expected):
		result.Verdict, result.Detail = Changed, whatDiffers(expected, actual)
	case !result.InputChanged:
		return result
	}
	result.Expected, result.Actual = expected.digest(), actual
	if result.Verdict != Same && c.announced.Add(1) <= mostAnnounced {
		c.Console.Notef("%s: %s: %s", result.name(), result.Verdict, result.Detail)
	}
	return result
}

// secondPass runs what differs again, in a fresh copy, to tell a change from chance.
func (c *Check) secondPass(ctx context.Context) error {
	var again []*Result
	var unowned *Result
	all := c.results.All
	if last := len(all) - 1; last >= 0 && all[last].Input == "" && all[last].Verdict == Changed {
		unowned = &all[last] // it takes every job to make those again
	}
	for i, result := range all {
		if result.Input != "" && (result.Verdict == Changed || result.Verdict == New || unowned != nil && result.Verdict != Missing) {
			again = append(again, &all[i])
		}
	}
	if again == nil {
		return nil
	}
	slices.SortStableFunc(again, func(a, b *Result) int { return cmp.Compare(b.Seconds, a.Seconds) })
	return c.session.inSandbox(ctx, func(b *sandbox) error {
		if b.treeHash() != c.results.Inputs {
			return errors.New("the inputs changed while they were being checked")
		}
		if err := b.each(ctx, "checking again", len(again), func(ctx context.Context, i, slot int) (bool, error) {
			run, err := b.run(ctx, string(again[i].Input), slot, keeper{})
			return err != nil || c.confirm(again[i], run.Outcome), err
		}); err != nil || unowned == nil {
			return err
		}
		second, err := b.unowned(ctx, keeper{})
		if err == nil {
			c.confirm(unowned, second)
		}
		return err
	})
}

func (c *Check) confirm(result *Result, second *Outcome) bool {
	expected := c.Suite.outcomes[result.Input]
	first := cmp.Or(result.Actual, expected)
	if result.Verdict == Flaky || first.sameOutput(second) {
		return true
	}
	result.Verdict, result.Detail = Flaky, "two runs differ in "+whatDiffers(first, second)
	result.Expected, result.Actual = expected.digest(), first
	return false
}
