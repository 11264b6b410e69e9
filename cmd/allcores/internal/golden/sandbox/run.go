package sandbox

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"path"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/trace"
	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/machine"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// A Run is an outcome, with what else is known of its job.
type Run struct {
	*suite.Outcome
	// Expected is nil for an input that the suite lacks.
	Expected *suite.Outcome
	Wall     time.Duration
	// Failure and Complaint are set if the job failed. Complaint is the first line of its stderr.
	Failure   error
	Complaint string
}

// A Pass is one run of the tool on some inputs, which start in this order. Its functions are called from several
// goroutines at once, with an input's position. Only Inputs must be set.
type Pass struct {
	Inputs []string
	// Expect returns the record of an input, which says what files its job writes.
	Expect func(text.Exact) (*suite.Outcome, error)
	// Store takes the parts that the record lacks.
	Store  suite.Store
	Tracer *trace.Tracer
	// Width limits the number of jobs at once.
	Width int
	// IsFirst is true for a first pass, whose jobs may start warm and whose outputs are retained.
	IsFirst bool

	Starting func(i int)
	// Done is not called for a job that was stopped. It may return job.ErrHalt.
	Done func(i int, run Run) error
}

// A runner is the state of one pass.
type runner struct {
	*Sandbox
	Pass
	// tasks has the running task of each slot.
	tasks     [job.MaxSlots + 1]*task
	retention *retention
}

// A task is one job, with the files that it owns. The declared files are those that --output names, and the learned
// files are the others in the input's record.
type task struct {
	name              string
	expected          *suite.Outcome
	declared, learned []string
}

// owned returns the declared files, followed by the learned ones.
func (t *task) owned() []string { return slices.Concat(t.declared, t.learned) }

// RunPass runs the tool on some inputs.
func (s *Sandbox) RunPass(ctx context.Context, pass Pass) error {
	s.isPristine = false
	pool := s.tool.Pool
	if pass.Width > 0 {
		pool = pool.Narrowed(pass.Width)
	}
	if pass.Tracer != nil {
		pass.Tracer.Begin(s.watcherFor(pass), pool.Size())
		defer pass.Tracer.LookLast()
	}
	r := &runner{Sandbox: s, Pass: pass}
	if pass.IsFirst && pass.Tracer != nil {
		r.retention = s.newRetention()
	}
	build := s.tool.Command.Builder(s.base)
	loop := &job.Loop{
		Executor: s.tool.Executor,
		Build: func(record input.Record, slot int) (job.Spec, error) {
			spec, err := build(record, slot)
			s.placeInSlot(&spec, record, slot)
			return spec, err
		},
		Listener:  r.listen,
		MaxOutput: s.tool.MaxOutput,
	}
	if pass.IsFirst && s.tool.Warm != nil {
		loop.Executor = s.tool.Warm
	}
	killsBefore := machine.MemoryKills()
	err := loop.Run(ctx, pool, input.Names(pass.Inputs))
	if machine.MemoryKills() > killsBefore {
		return errOutOfMemory
	}
	if err != nil || r.retention == nil {
		return err
	}
	return s.release(ctx, r.retention, pass.Tracer)
}

// placeInSlot gives a job its TMPDIR and its stdin.
func (s *Sandbox) placeInSlot(spec *job.Spec, record input.Record, slot int) {
	spec.Env = append(slices.Clip(spec.Env), "TMPDIR="+s.tmpDir(slot))
	if runtime.GOOS == "windows" {
		spec.Env = job.SetEnv(spec.Env, "TEMP="+s.tmpDir(slot), "TMP="+s.tmpDir(slot))
	}
	spec.StdinFile = s.stdinOf(record.Fields[0])
}

func (s *Sandbox) watcherFor(pass Pass) trace.Watcher {
	if len(pass.Inputs) < 2 {
		return nil
	}
	if s.watcher == nil {
		s.watcher = s.tool.Watch(s.dir, pass.Tracer.IsThorough())
	}
	return relevantWatcher{Watcher: s.watcher, box: s}
}

func (r *runner) listen(event job.Event) error {
	switch event := event.(type) {
	case job.Starting:
		if r.Starting != nil {
			r.Starting(event.Record.Seq - 1)
		}
		return named(event.Record.Fields[0], r.prepare(event.Attempt))
	case job.Finished:
		if event.Kind == job.Stopped {
			return nil
		}
		run, err := r.finish(event.Attempt)
		if err != nil || r.Done == nil {
			return named(event.Record.Fields[0], err)
		}
		return r.Done(event.Record.Seq-1, run)
	}
	return nil
}

func named(input string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", input, err)
}

func (r *runner) prepare(attempt *job.Attempt) error {
	t, err := r.newTask(attempt.Record.Fields[0])
	if err != nil {
		return err
	}
	r.tasks[attempt.Slot] = t
	if err := r.emptyTmpDir(attempt.Slot); err != nil {
		return err
	}
	for _, output := range t.declared {
		if dir := path.Dir(output); dir != "." && dir != path.Dir(t.name) {
			if err := r.root.MkdirAll(dir, 0o777); err != nil {
				return err
			}
		}
	}
	if err := r.clearOutputs(t); err != nil {
		return err
	}
	if r.Tracer != nil {
		r.Tracer.Start(t.name, t.owned())
	}
	return nil
}

func (r *runner) newTask(name string) (*task, error) {
	t := &task{name: name, declared: r.outputs.Of(name)}
	if r.Expect == nil {
		return t, nil
	}
	var err error
	t.expected, err = r.Expect(text.Exact(name))
	if t.expected == nil {
		return t, err
	}
	for _, file := range t.expected.Files {
		if path := string(file.Path); !suite.Covers(t.declared, path) && !r.Settings.Ignores(path) {
			t.learned = append(t.learned, path)
		}
	}
	return t, nil
}

// clearOutputs calls clear for each file that a task owns.
func (r *runner) clearOutputs(t *task) error {
	for i, output := range t.owned() {
		if err := r.clear(output, i < len(t.declared)); err != nil {
			return err
		}
	}
	return nil
}

// clear removes what is at an output's path before its job starts, so that a stale file cannot pass for the output.
// Another job must have written such a file, so clear also tells the tracer.
func (r *runner) clear(output string, isDeclared bool) error {
	info, err := r.root.Lstat(output)
	if err != nil && !isAbsent(err) {
		return err
	}
	contest := func(name string, _ fs.FileInfo) error {
		if r.Tracer != nil && !r.Settings.Ignores(name) {
			r.Tracer.Contest(name)
		}
		return nil
	}
	if before := r.Files.findFile(output); before != nil {
		if info == nil || info.Mode().IsRegular() && !info.ModTime().Equal(fixedTime) {
			return contest(output, info)
		}
		return nil
	}
	if info == nil || info.IsDir() && !isDeclared {
		return nil
	}
	if err := r.eachFileAt(output, contest); err != nil {
		return err
	}
	return r.remove(output)
}

func (r *runner) finish(attempt *job.Attempt) (Run, error) {
	t := r.tasks[attempt.Slot]
	var finished []string
	if r.Tracer != nil {
		finished = r.Tracer.End(t.name)
	}
	run, err := r.observe(attempt, t)
	if err != nil {
		return Run{}, err
	}
	return run, r.takeStrays(finished)
}

// observe turns what a job has printed and written into its outcome.
func (r *runner) observe(attempt *job.Attempt, t *task) (Run, error) {
	if attempt.Kind == job.Broken {
		return Run{}, attempt.Cause
	}
	outcome := &suite.Outcome{
		Input:  text.Exact(t.name),
		Status: suite.StatusOf(attempt.Status),
		Source: r.sourceOf(t.name),
	}
	run := Run{Outcome: outcome, Expected: t.expected, Wall: attempt.Wall, Failure: attempt.Err()}
	stderr := startOf(attempt.Stderr)
	if err := r.checkSpace(stderr); err != nil {
		return Run{}, err
	}
	if outcome.Status.WasCutShort() {
		// How far the job got is chance, so its files are removed without being stored.
		_, err := r.newCapture(outcome.Input, nil, suite.Store{}).filesOf(t)
		return run, err
	}
	if !attempt.OK() {
		firstLine, _, _ := strings.Cut(strings.TrimSpace(stderr), "\n")
		run.Complaint = strings.Clone(firstLine[:min(len(firstLine), longestComplaint)])
	}

	c := r.newCapture(outcome.Input, t.expected, r.Store)
	c.retention = r.retention
	var err error
	outcome.Stdout, err = c.stream(suite.StdoutArea, attempt.Stdout)
	if err != nil {
		return Run{}, err
	}
	outcome.Stderr, err = c.stream(suite.StderrArea, attempt.Stderr)
	if err != nil {
		return Run{}, err
	}
	outcome.Files, err = c.filesOf(t)
	if err != nil {
		return Run{}, err
	}
	return run, r.checkNotMade(outcome.Files)
}

// filesOf captures the files that a job owns.
func (c capture) filesOf(t *task) ([]suite.File, error) {
	var all []suite.File
	for i, output := range t.owned() {
		take := c.declared
		if i >= len(t.declared) {
			take = c.learned
		}
		files, err := take(output)
		// A file that goes while it is read has a second writer, which the tracer will name.
		if err != nil && !isAbsent(err) {
			return nil, err
		}
		all = append(all, files...)
	}
	slices.SortFunc(all, suite.ByPath)
	return all, nil
}

const longestComplaint = 300

func startOf(spool *store.Spool) string {
	if spool.Size() == 0 {
		return ""
	}
	reader, err := spool.Open()
	if err != nil {
		return ""
	}
	defer reader.Close()
	start, _ := io.ReadAll(io.LimitReader(reader, 16<<10)) // As much as there is will do.
	return string(start)
}
