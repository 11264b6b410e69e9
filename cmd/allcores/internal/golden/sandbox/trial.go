package sandbox

// A trial times two commands on each input. They run in one slot, one straight after the other, so that whatever else
// the machine does hits both alike. Their order is random, since the second finds the input in the caches.

import (
	"context"
	"io"
	"io/fs"
	"math/rand/v2"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/template"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// A Trial is one run of the sandbox's own command, and one of another, on some inputs. It leaves the copy as it was.
type Trial struct {
	Inputs   []string
	Other    *template.RecordCommand
	Executor job.Executor
	// Expect says which files the two commands write or change for an input.
	Expect func(text.Exact) (*suite.Outcome, error)
	// Done is called from several goroutines at once, with an input's position.
	Done func(i int, own, other job.Result)
}

// A turn is one input's two runs, which are two attempts of one job.
type turn struct {
	// order has the runs that are still to come: 0 for the sandbox's command, and 1 for the other.
	order   []int
	results [2]job.Result
	// originals has the files of the copy that the commands change.
	originals map[string]original
}

type original struct {
	content []byte
	mode    fs.FileMode
}

// RunTrial runs a trial.
func (s *Sandbox) RunTrial(ctx context.Context, trial Trial) error {
	s.isPristine = false
	r := &runner{Sandbox: s, Expect: trial.Expect}
	turns := make([]turn, s.tool.Pool.Size()+1) // by slot
	commands := [2]*template.RecordCommand{s.tool.Command, trial.Other}
	bases := [2]job.Spec{s.base, s.baseFor(trial.Other)}

	build := func(record input.Record, slot int) (job.Spec, error) {
		t := &turns[slot]
		if len(t.order) == 0 {
			*t = turn{order: rand.Perm(2)}
		}
		spec, err := commands[t.order[0]].Builder(bases[t.order[0]])(record, slot)
		s.placeInSlot(&spec, record, slot)
		spec.Stdout = io.Discard
		spec.Stderr = io.Discard
		return spec, err
	}
	listen := func(event job.Event) error {
		switch event := event.(type) {
		case job.Starting:
			return named(event.Record.Fields[0], r.startRun(event.Attempt, &turns[event.Slot]))
		case job.Ended:
			return named(event.Record.Fields[0], r.endRun(event.Attempt, &turns[event.Slot], trial))
		}
		return nil
	}
	loop := &job.Loop{
		Executor: trial.Executor,
		Build:    build,
		Listener: listen,
		Retry:    func(attempt *job.Attempt) bool { return attempt.Number == 1 },
		Output:   job.OutputBySpec,
	}
	return loop.Run(ctx, s.tool.Pool, input.Names(trial.Inputs))
}

func (r *runner) startRun(attempt *job.Attempt, t *turn) error {
	if err := r.prepare(attempt); err != nil {
		return err
	}
	t.originals = map[string]original{}
	for _, name := range r.tasks[attempt.Slot].owned() {
		info, err := r.root.Lstat(name)
		if r.Files.findFile(name) == nil || err != nil || !info.Mode().IsRegular() {
			continue
		}
		content, err := r.root.ReadFile(name)
		if err != nil {
			return err
		}
		t.originals[name] = original{content: content, mode: info.Mode().Perm()}
	}
	return nil
}

func (r *runner) endRun(attempt *job.Attempt, t *turn, trial Trial) error {
	if attempt.Kind == job.Broken {
		return attempt.Cause
	}
	t.results[t.order[0]] = attempt.Result
	t.order = t.order[1:]
	if len(t.order) == 0 {
		trial.Done(attempt.Record.Seq-1, t.results[0], t.results[1])
	}

	// A formatter that works in place must find the same input each time.
	for name, before := range t.originals {
		if err := r.remove(name); err != nil {
			return err
		}
		if err := r.root.WriteFile(name, before.content, before.mode); err != nil {
			return err
		}
		if err := r.root.Chtimes(name, fixedTime, fixedTime); err != nil {
			return err
		}
	}
	return r.clearOutputs(r.tasks[attempt.Slot])
}
