package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/machine"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// A Run is an outcome, with what else is known of its job.
type Run struct {
	*suite.Outcome
	Wall time.Duration
	// Failure and Complaint are set if the job failed. Complaint is the first line of its stderr.
	Failure   error
	Complaint string
}

// A Keep says which parts go into a store: those that the expected outcome of their input lacks. The zero Keep keeps
// none.
type Keep struct {
	Store    suite.Store
	Expected map[text.Exact]*suite.Outcome
}

// A Pass is one run of the tool on some inputs, which start in this order. Its functions are called from several
// goroutines at once, with an input's position.
type Pass struct {
	Inputs []string
	Keep   Keep
	// Starting may be nil. Done is not called for a job that was stopped, and may return job.ErrHalt.
	Starting func(i int)
	Done     func(i int, run Run) error
}

// RunAll runs a pass that needs no Starting.
func (s *Sandbox) RunAll(ctx context.Context, inputs []string, keep Keep, done func(i int, run Run) error) error {
	return s.RunPass(ctx, Pass{Inputs: inputs, Keep: keep, Done: done})
}

// RunPass runs the tool on some inputs.
func (s *Sandbox) RunPass(ctx context.Context, pass Pass) error {
	build := s.tool.Command.Builder(s.base)
	loop := &job.Loop{
		Executor: s.tool.Executor,
		Build: func(record input.Record, slot int) (job.Spec, error) {
			spec, err := build(record, slot)
			spec.Env = append(slices.Clip(spec.Env), "TMPDIR="+s.tmpDir(slot))
			return spec, err
		},
		Listener:  func(event job.Event) error { return s.listen(pass, event) },
		MaxOutput: s.tool.MaxOutput,
	}
	killsBefore := machine.MemoryKills()
	err := loop.Run(ctx, s.tool.Pool, input.Names(pass.Inputs))
	if machine.MemoryKills() > killsBefore {
		return errOutOfMemory
	}
	return err
}

func (s *Sandbox) listen(pass Pass, event job.Event) error {
	switch event := event.(type) {
	case job.Starting:
		if pass.Starting != nil {
			pass.Starting(event.Record.Seq - 1)
		}
		name := event.Record.Fields[0]
		return named(name, errors.Join(s.emptyTmpDir(event.Slot), s.clearOutputs(name)))
	case job.Finished:
		if event.Kind == job.Stopped {
			return nil
		}
		run, err := s.observe(event.Attempt, pass.Keep)
		if err != nil {
			return named(event.Record.Fields[0], err)
		}
		return pass.Done(event.Record.Seq-1, run)
	}
	return nil
}

func named(input string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", input, err)
}

// clearOutputs removes a job's outputs, so that nothing can stand in for them, and makes their directories.
func (s *Sandbox) clearOutputs(name string) error {
	for _, output := range s.outputs.of(name) {
		if output == name {
			continue
		}
		if dir := path.Dir(output); dir != "." && dir != path.Dir(name) {
			if err := s.root.MkdirAll(dir, 0o777); err != nil {
				return err
			}
		}
		if err := s.remove(output); err != nil {
			return err
		}
	}
	return nil
}

// remove tries the one system call first that is nearly always enough.
func (s *Sandbox) remove(name string) error {
	err := s.root.Remove(name)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	err = s.root.RemoveAll(name)
	if errors.Is(err, fs.ErrPermission) { // A tool may make its directories read-only.
		return store.RemoveAll(filepath.Join(s.dir, name))
	}
	return err
}

// observe turns what a job has printed and written into its outcome.
func (s *Sandbox) observe(attempt *job.Attempt, keep Keep) (Run, error) {
	if attempt.Kind == job.Broken {
		return Run{}, attempt.Cause
	}
	name := attempt.Record.Fields[0]
	outcome := &suite.Outcome{
		Input:  text.Exact(name),
		Status: suite.StatusOf(attempt.Status),
		Source: s.before.source(name),
	}
	run := Run{Outcome: outcome, Wall: attempt.Wall, Failure: attempt.Err()}
	stderr := startOf(attempt.Stderr)
	if err := s.checkSpace(stderr); err != nil {
		return Run{}, err
	}
	if outcome.Status.WasCutShort() {
		return run, s.clearOutputs(name)
	}
	if !attempt.OK() {
		firstLine, _, _ := strings.Cut(strings.TrimSpace(stderr), "\n")
		run.Complaint = strings.Clone(firstLine[:min(len(firstLine), longestComplaint)])
	}

	c := s.newCapture(keep, outcome.Input)
	var err error
	outcome.Stdout, err = c.stream(suite.StdoutArea, attempt.Stdout)
	if err != nil {
		return Run{}, err
	}
	outcome.Stderr, err = c.stream(suite.StderrArea, attempt.Stderr)
	if err != nil {
		return Run{}, err
	}
	for _, output := range s.outputs.of(name) {
		files, err := c.output(output)
		if err != nil {
			return Run{}, err
		}
		outcome.Files = append(outcome.Files, files...)
	}
	slices.SortFunc(outcome.Files, suite.ByPath)
	return run, s.checkNotMade(outcome.Files)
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

// A capture hashes the parts of one outcome, and stores those that are to be kept.
type capture struct {
	*Sandbox
	input    text.Exact
	store    suite.Store
	expected *suite.Outcome
}

func (s *Sandbox) newCapture(keep Keep, input text.Exact) capture {
	c := capture{Sandbox: s, input: input}
	if !s.settings.HashOnly {
		c.store = keep.Store
		c.expected = keep.Expected[input]
	}
	return c
}

func (c capture) stream(area suite.Area, spool *store.Spool) (suite.Blob, error) {
	if spool.Size() == 0 {
		return suite.Blob{}, nil
	}
	return c.part(suite.Part{Area: area, File: suite.File{Path: c.input}}, spool.Open)
}

// output captures the files at an output's path. It then removes them, to keep the sandbox small.
func (c capture) output(output string) ([]suite.File, error) {
	info, err := c.root.Lstat(output)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var files []suite.File
	add := func(name string, info fs.FileInfo) error {
		file, err := c.file(suite.FilesArea, name, info.Mode())
		files = append(files, file)
		return err
	}
	if info.IsDir() {
		err = c.walk(output, add)
	} else {
		err = add(output, info)
	}
	if err != nil || output == string(c.input) {
		return files, err
	}
	return files, c.remove(output)
}

func (c capture) file(area suite.Area, name string, mode fs.FileMode) (suite.File, error) {
	file := suite.File{Path: text.Exact(name), Kind: kindOf(mode)}
	var err error
	file.Blob, err = c.part(suite.Part{Area: area, File: file}, c.content(name, mode))
	return file, err
}

// part hashes a part, and reads it again only if it is to be kept.
func (c capture) part(part suite.Part, open content) (suite.Blob, error) {
	var err error
	part.Blob, err = c.masker.digest(open)
	if err != nil || c.store == "" || c.expected.Has(part) {
		return part.Blob, err
	}
	return part.Blob, c.store.Write(part, func(to io.Writer) error { return c.masker.copy(to, open) })
}
