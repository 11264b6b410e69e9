package golden

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/sandbox"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/verdict"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// confirm reruns the inputs that differ, and those that may have written a stray. It then gives the final verdicts.
func (c *check) confirm(ctx context.Context, box *sandbox.Sandbox) error {
	wasHalted := c.results.Scope.NotRun > 0
	if wasHalted {
		// Some jobs never ran and others were stopped midway, so the strays prove nothing.
		c.finder.tracer = nil
		c.firstStrays = nil
	}
	expected := c.finder.expectedUnowned
	takesAll := !wasHalted && c.expectsUnowned() && !slices.Equal(expected.Files, c.firstStrays)
	again := c.finder.secondOrder(c.toConfirm(takesAll))

	secondStrays := c.firstStrays
	var seconds map[text.Exact]*suite.Outcome
	if len(again) > 0 {
		var strays []suite.File
		var err error
		seconds, strays, err = c.secondPass(ctx, box, again)
		if err != nil {
			return err
		}
		if takesAll || c.finder.tracer != nil {
			secondStrays = strays
		}
	}
	if err := c.finder.clearSuspects(ctx, box, c.Tool.Pool.Width()); err != nil {
		return err
	}
	owned, err := c.finder.conclude(func() (*suite.Owners, error) { return c.Suite.Owners(ctx, box.Inputs) })
	if err != nil {
		return err
	}
	first, second := owned.byWriter(c.firstStrays), owned.byWriter(secondStrays)
	if err := c.judgeAgain(seconds, first, second); err != nil {
		return err
	}
	if !wasHalted {
		c.judgeUnowned(first[suite.Unowned], second[suite.Unowned], owned.shared)
	}
	c.results.Sort()
	c.explainFirstFlaky(ctx, box, again)
	return nil
}

// toConfirm returns the inputs to rerun, longest first: those that differ, and a sample of those that passed under
// --warm. With takesAll, it returns every input that has run.
func (c *check) toConfirm(takesAll bool) []string {
	var again []verdict.Passed
	if takesAll {
		again = slices.Clone(c.results.Same)
	} else if c.Tool.Warm != nil {
		again = sampleOf(c.results.Same)
	}
	for _, result := range c.results.Findings {
		if result.Verdict == verdict.Changed || result.Verdict == verdict.New || takesAll && result.Actual != nil {
			again = append(again, verdict.Passed{Input: result.Input, Seconds: result.Seconds})
		}
	}
	slices.SortStableFunc(again, func(a, b verdict.Passed) int { return cmp.Compare(b.Seconds, a.Seconds) })
	inputs := make([]string, len(again))
	for i, one := range again {
		inputs[i] = string(one.Input)
	}
	return inputs
}

// sampleOf returns a random sample. It differs each time, so that repeated checks come to cover all inputs.
func sampleOf(passed []verdict.Passed) []verdict.Passed {
	const fewest, part = 10, 50
	sample := make([]verdict.Passed, min(len(passed), max(fewest, len(passed)/part)))
	for i, position := range rand.Perm(len(passed))[:len(sample)] {
		sample[i] = passed[position]
	}
	return sample
}

// secondPass reruns some inputs. It returns the outcomes that differ from the first pass, and the strays.
func (c *check) secondPass(
	ctx context.Context, box *sandbox.Sandbox, inputs []string,
) (map[text.Exact]*suite.Outcome, []suite.File, error) {
	if err := box.Renew(ctx); err != nil {
		return nil, nil, err
	}
	var mu sync.Mutex
	seconds := map[text.Exact]*suite.Outcome{}
	done := func(_ int, run sandbox.Run) error {
		first := run.Expected
		if finding := c.results.Find(run.Input); finding != nil {
			first = finding.Actual
		}
		isSame := first != nil && first.SameOutput(run.Outcome)
		c.Listener(InputDone{IsFine: isSame})
		if !isSame {
			mu.Lock()
			defer mu.Unlock()
			seconds[run.Input] = run.Outcome
		}
		return nil
	}
	strays, err := c.finder.runPass(ctx, box, CheckingAgain, sandbox.Pass{Inputs: inputs, Done: done})
	return seconds, strays, err
}

// judgeAgain gives a new verdict to each input that has a stray, or whose second run differs.
func (c *check) judgeAgain(
	seconds map[text.Exact]*suite.Outcome, firstStrays, secondStrays map[text.Exact][]suite.File,
) error {
	isAffected := func(name text.Exact) bool {
		return seconds[name] != nil || firstStrays[name] != nil || secondStrays[name] != nil
	}
	stillSame := c.results.Same[:0]
	for _, same := range c.results.Same {
		if !isAffected(same.Input) {
			stillSame = append(stillSame, same)
			continue
		}
		recorded, err := c.Suite.Load(same.Input)
		if recorded == nil || err != nil {
			return errors.Join(err, fmt.Errorf("the record of %s changed while it was being checked", same.Input))
		}
		finding := &verdict.Result{Input: same.Input, Seconds: same.Seconds, Recorded: recorded, Actual: recorded}
		c.results.Findings = append(c.results.Findings, finding)
	}
	c.results.Same = stillSame

	for i, before := range c.results.Findings {
		if !isAffected(before.Input) || before.Actual == nil {
			continue
		}
		second := seconds[before.Input]
		if second == nil {
			second = before.Actual
		}
		result := verdict.Judge(before.Recorded, before.Actual.WithFiles(firstStrays[before.Input]), c.Suite.Settings)
		result.InputChanged = before.InputChanged
		result.Seconds = before.Seconds
		result.Confirm(second.WithFiles(secondStrays[before.Input]), c.Suite.Settings)
		c.results.Findings[i] = result
	}
	return nil
}

func (c *check) judgeUnowned(first, second []suite.File, shared []verdict.SharedFile) {
	if len(first)+len(second)+len(shared) == 0 && !c.expectsUnowned() {
		return
	}
	result := verdict.Judge(c.finder.expectedUnowned, &suite.Outcome{Files: first}, c.Suite.Settings)
	switch {
	case shared != nil:
		result.Verdict = verdict.Changed
		result.Shared = shared
	case result.Verdict == verdict.Changed && len(c.finder.wasCutShort) > 0:
		result.Verdict = verdict.Timeout // A job that was ended may have left the files unfinished.
	default:
		result.Confirm(&suite.Outcome{Files: second}, c.Suite.Settings)
	}
	c.results.Add(result)
}

func (c *check) explainFirstFlaky(ctx context.Context, box *sandbox.Sandbox, again []string) {
	at := slices.IndexFunc(c.results.Findings, func(result *verdict.Result) bool { return result.Second != nil })
	if at < 0 || len(again) == 0 {
		return
	}
	name := c.results.Findings[at].Input
	if name == suite.Unowned {
		name = text.Exact(again[0])
	}
	explainFlakiness(ctx, box, string(name), c.Tool, c.Listener)
}
