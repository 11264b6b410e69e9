package golden

import (
	"context"
	"slices"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/sandbox"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/trace"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/verdict"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// A recording and a check both run their inputs once, and some or all of them a second time. Either pass may leave
// strays: files that no job was known to write. This file finds the input that wrote each stray.

// A strayFinder runs the passes of one recording or check.
type strayFinder struct {
	listener Listener
	// tracer is nil if all strays are to stay unowned.
	tracer *trace.Tracer
	// expect loads an input's record, and expectedUnowned is the record of the unowned files. Both are nil in a
	// recording.
	expect          func(text.Exact) (*suite.Outcome, error)
	expectedUnowned *suite.Outcome
	// wasCutShort has the inputs that are not to run again, since each time would take until the timeout.
	wasCutShort map[string]bool
}

// runPass runs one pass under the tracer, and returns the strays that it left.
func (f *strayFinder) runPass(
	ctx context.Context, box *sandbox.Sandbox, stage Stage, pass sandbox.Pass,
) ([]suite.File, error) {
	pass.Tracer = f.tracer
	pass.Expect = f.expect
	err := f.listener.stage(stage, len(pass.Inputs), func() error { return box.RunPass(ctx, pass) })
	if err != nil {
		return nil, err
	}
	strays, err := box.Strays(ctx, f.expectedUnowned, pass.Store)
	if f.tracer != nil {
		f.tracer.Finish(strays)
	}
	return strays, err
}

// secondOrder returns the inputs of the second pass. If the tracer has suspects, it adds them and shuffles all. It
// leaves out the inputs that were cut short.
func (f *strayFinder) secondOrder(inputs []string) []string {
	if f.tracer != nil {
		if suspects := f.tracer.Suspects(); suspects != nil {
			inputs = slices.Compact(slices.Sorted(slices.Values(slices.Concat(inputs, suspects))))
			f.tracer.Shuffle(inputs)
		}
	}
	return f.runnable(inputs)
}

func (f *strayFinder) runnable(inputs []string) []string {
	return slices.DeleteFunc(inputs, func(name string) bool { return f.wasCutShort[name] })
}

// clearSuspects runs further passes, until the tracer knows all that it can.
func (f *strayFinder) clearSuspects(ctx context.Context, box *sandbox.Sandbox, widest int) error {
	for f.tracer != nil {
		inputs, width := f.tracer.Next(widest)
		if inputs == nil {
			break
		}
		if err := box.Renew(ctx); err != nil {
			return err
		}
		pass := sandbox.Pass{Inputs: f.runnable(inputs), Width: width}
		pass.Done = func(int, sandbox.Run) error {
			f.listener(InputDone{IsFine: true})
			return nil
		}
		if _, err := f.runPass(ctx, box, Tracing, pass); err != nil {
			return err
		}
	}
	return nil
}

// An ownership says which input wrote each stray. A stray that it does not list is unowned.
type ownership struct {
	writers map[text.Exact]text.Exact
	// unfinished has the strays that may come from a job which was cut short.
	unfinished map[text.Exact]bool
	shared     []verdict.SharedFile
}

// conclude returns what the passes have shown. knownOwners is called only if it is needed.
func (f *strayFinder) conclude(knownOwners func() (*suite.Owners, error)) (ownership, error) {
	o := ownership{writers: map[text.Exact]text.Exact{}, unfinished: map[text.Exact]bool{}}
	if f.tracer == nil || len(f.tracer.Paths()) == 0 {
		return o, nil
	}
	owners, err := knownOwners()
	if err != nil {
		return o, err
	}
	for _, path := range f.tracer.Paths() {
		writers := f.tracer.Writers(path)
		owner, _ := owners.Find(path)
		isForeign := owner != "" && len(writers.Proven) == 1 && writers.Proven[0] != owner
		suspects := slices.Concat(writers.Proven, writers.Suspected)
		switch {
		case writers.IsDeleted:
			if owner == "" && len(writers.Proven) == 1 {
				owner = writers.Proven[0]
			}
			deleted := verdict.SharedFile{Path: text.Exact(path), Owner: text.Exact(owner), IsDeleted: true}
			o.shared = append(o.shared, deleted)
		case writers.AreSeveral || writers.IsContested || isForeign:
			o.shared = append(o.shared, verdict.SharedFile{
				Path: text.Exact(path), Writers: text.Convert[text.Exact](writers.Proven), Owner: text.Exact(owner),
			})
		case slices.ContainsFunc(suspects, func(name string) bool { return f.wasCutShort[name] }):
			o.unfinished[text.Exact(path)] = true
		case len(writers.Proven) == 1:
			o.writers[text.Exact(path)] = text.Exact(writers.Proven[0])
		}
	}
	// Messages name only the first shared file, so put those with known writers first.
	slices.SortStableFunc(o.shared, func(a, b verdict.SharedFile) int { return len(b.Writers) - len(a.Writers) })
	return o, nil
}

// byWriter groups the strays of a pass by the input that wrote them. The others go under suite.Unowned.
func (o ownership) byWriter(strays []suite.File) map[text.Exact][]suite.File {
	files := map[text.Exact][]suite.File{}
	for _, file := range strays {
		if !o.unfinished[file.Path] {
			writer := o.writers[file.Path]
			files[writer] = append(files[writer], file)
		}
	}
	return files
}
