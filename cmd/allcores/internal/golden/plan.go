package golden

// This file chooses the inputs that a check runs.

import (
	"errors"
	"fmt"
	"slices"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/sandbox"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/verdict"
	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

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
