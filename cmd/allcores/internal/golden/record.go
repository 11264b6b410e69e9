package golden

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/scratch"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// A Recording makes a suite.
type Recording struct {
	Tool
	Dir, From string
	Spec      Spec
	// Force replaces a suite, or adds one to a directory that holds other things.
	Force bool
	// ExpectFailures accepts a tool that fails on every input.
	ExpectFailures bool

	session  *session
	inputs   []string
	runs     []run
	unowned  *Outcome
	unstable []string
}

// Run records each input twice. It reports whether all gave an outcome that a check can pass.
func (r *Recording) Run(ctx context.Context) (clean bool, err error) {
	start, suite := time.Now(), &Suite{Dir: r.Dir, Spec: r.Spec, outcomes: map[text.Exact]*Outcome{}}
	isNew, err := r.checkDir(suite)
	if err != nil {
		return false, err
	}
	if r.session, err = newSession(ctx, r.Tool, r.Spec, r.From, r.Dir); err != nil {
		return false, err
	}
	defer r.session.close()
	if err := cmp.Or(suite.makeLocal(), suite.setSource(r.From)); err != nil {
		return false, err
	}
	unlock, err := lock(r.Dir)
	if err != nil {
		return false, err
	}
	defer unlock()
	defer func() {
		if err != nil && isNew && scratch.RemoveAll(suite.local("")) == nil {
			_ = os.Remove(r.Dir) // fails if the user has put something there
		}
	}()
	shelf := suite.shelf()
	defer shelf.discard()
	staged, err := shelf.stage()
	if err == nil {
		err = r.session.inSandbox(ctx, func(b *sandbox) error { return r.firstPass(ctx, b, staged) })
	}
	if err == nil {
		err = r.session.inSandbox(ctx, func(b *sandbox) error { return r.secondPass(ctx, b) })
	}
	if err != nil {
		return false, err
	}
	suite.outcomes[""] = r.unowned
	past := history{}
	for _, run := range r.runs {
		suite.outcomes[run.Input], past[run.Input] = run.Outcome, experience{Input: run.Input, Seconds: run.seconds}
	}
	if err := suite.save(shelf, staged); err != nil {
		return false, err
	}
	past.save(suite)
	return r.summarise(time.Since(start)), scratch.RemoveAll(suite.lastCheck().path)
}

func (r *Recording) checkDir(suite *Suite) (isNew bool, err error) {
	suite.shelf().restore()
	entries, err := os.ReadDir(r.Dir)
	if errors.Is(err, os.ErrNotExist) {
		return true, nil
	}
	_, noManifest := os.Stat(suite.manifest())
	_, noStore := os.Stat(string(suite.store()))
	switch {
	case noStore == nil && noManifest != nil:
		err = fmt.Errorf("%s is not part of a suite, and is in the way", suite.store())
	case r.Force:
	case noManifest == nil:
		err = fmt.Errorf("%s is a suite already: --force replaces it, and check and accept update it", r.Dir)
	case slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() != localDir }):
		err = fmt.Errorf("%s is not empty, and is not a suite: choose another directory, or add the suite to it with --force", r.Dir)
	}
	return false, err
}

func (r *Recording) firstPass(ctx context.Context, b *sandbox, staged store) (err error) {
	r.inputs, r.runs = b.inputs, make([]run, len(b.inputs))
	order := history(nil).order(b, b.inputs)
	if err := b.each(ctx, "recording", len(order), func(ctx context.Context, i, slot int) (_ bool, err error) {
		run := &r.runs[order[i]]
		*run, err = b.run(ctx, r.inputs[order[i]], slot, b.keeper(staged, nil))
		return !run.cutShort(), err
	}); err != nil {
		return err
	}
	if first := r.runs[0]; !r.ExpectFailures && !slices.ContainsFunc(r.runs, func(run run) bool { return run.Status == succeeded }) {
		return fmt.Errorf("the command fails on every input, so nothing is recorded; %s: %s\n"+
			"Jobs run in a copy of the inputs, so other files need an absolute path. If all are meant to fail, use --expect-failures",
			first.Input, strings.TrimSuffix(first.Status+": "+first.complaint, ": "))
	}
	for i, output := range r.Spec.Outputs {
		one := &owners{templates: b.owners.templates[i : i+1]}
		if !r.ExpectFailures && !slices.ContainsFunc(r.runs, func(run run) bool {
			return slices.ContainsFunc(run.Files, func(f File) bool {
				return strings.HasPrefix(string(f.Path)+"/", one.outputs(string(run.Input))[0]+"/")
			})
		}) {
			return fmt.Errorf("no job wrote its --output %s, such as %s for %s", output, one.outputs(r.inputs[0])[0], r.inputs[0])
		}
	}
	r.unowned, err = b.unowned(ctx, b.keeper(staged, nil))
	return err
}

func (r *Recording) secondPass(ctx context.Context, b *sandbox) error {
	if !slices.Equal(b.inputs, r.inputs) {
		return errors.New("the inputs changed while they were being recorded")
	}
	done, differences := make([]bool, len(r.runs)), make([]string, len(r.runs))
	again := func(ctx context.Context, i, slot int) (bool, error) {
		first := r.runs[i]
		if done[i] || first.cutShort() {
			return true, nil
		}
		second, err := b.run(ctx, r.inputs[i], slot, keeper{})
		if done[i] = true; err == nil && !first.sameOutput(second.Outcome) {
			first.Flaky, differences[i] = true, whatDiffers(first.Outcome, second.Outcome)
		}
		return !first.Flaky, err
	}
	alone, byName := probes(r.inputs, r.unowned.Files)
	for _, together := range [][]probe{{alone}, byName} {
		if err := b.each(ctx, "looking for shared outputs", len(together), func(ctx context.Context, i, slot int) (bool, error) {
			return true, b.runProbe(together[i], func(name string) error {
				at, _ := slices.BinarySearch(r.inputs, name)
				_, err := again(ctx, at, slot)
				return err
			})
		}); err != nil {
			return err
		}
	}
	order := history(nil).order(b, b.inputs)
	if len(r.unowned.Files) > 0 {
		slices.Reverse(order)
	}
	if err := b.each(ctx, "recording again", len(order), func(ctx context.Context, i, slot int) (bool, error) { return again(ctx, order[i], slot) }); err != nil {
		return err
	}
	for i, run := range r.runs {
		if run.Flaky {
			r.unstable = append(r.unstable, fmt.Sprintf("%s: flaky: %s", text.Safe(r.inputs[i]), differences[i]))
		} else if run.cutShort() {
			r.unstable = append(r.unstable, fmt.Sprintf("%s: %s", text.Safe(r.inputs[i]), run.Status))
		}
	}
	unowned, err := b.unowned(ctx, keeper{})
	if err == nil && !r.unowned.sameOutput(unowned) {
		r.unowned.Flaky = true
		r.unstable = append(r.unstable, fmt.Sprintf("%s: flaky: %s (do several jobs write there?)", Unowned, whatDiffers(r.unowned, unowned)))
	}
	return err
}

func (r *Recording) summarise(elapsed time.Duration) (clean bool) {
	failing := 0
	for _, run := range r.runs {
		if run.Status != succeeded && !run.cutShort() {
			failing++
		}
	}
	summary := fmt.Sprintf("recorded %s in %s, in %s", text.Count(len(r.runs), "input"), r.Dir, text.Duration(elapsed))
	if failing > 0 {
		summary += fmt.Sprintf("; the command fails on %s, and a check expects that", text.Int(failing))
	}
	r.Console.Notef("%s", summary)
	if files := r.unowned.Files; len(files) > 0 {
		r.Console.Notef("%s that jobs wrote or deleted, such as %s, are compared as one result, %s; %s ties each to its job",
			text.Count(len(files), "file"), files[0].Path, Unowned, suggestOutput(r.inputs, files))
	}
	if r.unstable != nil {
		r.Console.Notef("no check can pass for these, until you record again with --mask, --exclude or a longer --timeout:\n  %s",
			strings.Join(firstFew(r.unstable, mostListed), "\n  "))
	}
	return r.unstable == nil
}

const mostListed = 20

func firstFew(lines []string, most int) []string {
	if len(lines) <= most {
		return lines
	}
	return append(slices.Clip(lines[:most]), "and "+text.Int(len(lines)-most)+" more")
}
