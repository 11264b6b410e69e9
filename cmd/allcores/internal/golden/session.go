package golden

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/runner"
	"github.com/allcores/allcores/cmd/allcores/internal/scratch"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
)

// A Tool is the command under test, and how to run it.
type Tool struct {
	Command   *runner.Command
	Crew      *runner.Crew
	Console   *ui.Console
	MaxOutput int64
}

// A session runs a tool over a tree of inputs, once or twice.
type session struct {
	Tool
	spec     Spec
	tree     *input.Tree
	owners   *owners
	patterns []*regexp.Regexp
	programs []string // those whose path depends on the checkout
	spill    scratch.Dir
}

// newSession checks all that it can before any work. A directory is copied without those in leaveOut.
func newSession(ctx context.Context, tool Tool, spec Spec, from string, leaveOut ...string) (s *session, err error) {
	s = &session{Tool: tool, spec: spec}
	if s.programs, err = s.Command.Parse(1, true); err != nil {
		return nil, err
	}
	if s.Command.Uses("#") || s.Command.Uses("%") {
		return nil, errByPosition
	}
	if here, err := os.Getwd(); err == nil && strings.HasPrefix(s.Command.Words[0], here+string(filepath.Separator)) && !s.Command.Shell {
		s.programs = append(s.programs, s.Command.Words[0])
	}
	if s.owners, err = parseOutputs(spec.Outputs); err != nil {
		return nil, err
	}
	if s.patterns, err = compileMasks(spec.Masks); err != nil {
		return nil, err
	}
	if err = spec.filter().Check(); err == nil && isPipe(from) {
		from, err = s.keepCopy(ctx, from)
	}
	if err == nil && input.IsDirectory(from) {
		s.tree, err = input.OpenDirectory(from, leaveOut...)
	} else if err == nil {
		s.tree, err = input.OpenArchive(from)
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// keepCopy saves an archive from a pipe, which could be unpacked only once.
func (s *session) keepCopy(ctx context.Context, pipe string) (string, error) {
	dir, err := s.spill.Path()
	if err != nil {
		return "", err
	}
	from := os.Stdin
	if pipe != "-" {
		if from, err = os.Open(pipe); err != nil {
			return "", err
		}
		defer from.Close()
	}
	to, err := os.Create(filepath.Join(dir, "piped archive"))
	if err != nil {
		return "", err
	}
	_, err = io.Copy(to, input.Interruptible(ctx, from))
	return to.Name(), cmp.Or(err, to.Close())
}

func (s *session) close() {
	if s.tree != nil {
		s.tree.Close()
	}
	_ = s.spill.Remove() // a later run sweeps up what is left
}

// each calls f for the numbers below n, in order, on the crew. f reports whether all is well with its input.
func (s *session) each(ctx context.Context, label string, n int, f func(ctx context.Context, i, slot int) (fine bool, err error)) error {
	progress := s.Console.Progress(label)
	defer progress.End()
	progress.Total.Store(int64(n))
	return s.Crew.Run(ctx, func(_ context.Context, submit func(runner.Task) error) (err error) {
		for i := 0; i < n && err == nil; i++ {
			err = submit(func(ctx context.Context, slot int) error {
				fine, err := f(ctx, i, slot)
				if progress.Done.Add(1); !fine {
					progress.Failed.Add(1)
				}
				return err
			})
		}
		return err
	})
}

// choose applies the suite's filter.
func (s *session) choose(names []string) (chosen []string, err error) {
	for _, name := range names {
		if s.spec.filter().Chooses(name) {
			chosen = append(chosen, name)
		}
	}
	if chosen == nil {
		return nil, fmt.Errorf("no input matches: %s has %d files, and none is chosen", s.tree.Name, len(names))
	}
	return chosen, s.owners.assign(chosen)
}
