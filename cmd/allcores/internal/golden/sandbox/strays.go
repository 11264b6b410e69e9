package sandbox

import (
	"context"
	"slices"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/trace"
	"github.com/allcores/allcores/cmd/allcores/internal/input"
)

// A stray is a file that some job has made, changed or deleted, and that none was known to own.

// Strays returns the strays that the last pass left, sorted by path. It stores the strays that expected lacks, unless
// into is zero.
func (s *Sandbox) Strays(ctx context.Context, expected *suite.Outcome, into suite.Store) ([]suite.File, error) {
	differences, err := s.compare(ctx)
	if err != nil {
		return nil, err
	}
	c := s.newCapture(suite.Unowned, expected, into)
	found, err := allcores.Map(ctx, differences, func(_ context.Context, d difference) (*suite.File, error) {
		if d.isCaptured() {
			return nil, nil
		}
		return c.difference(d)
	})
	if err != nil {
		return nil, input.CauseOf(err)
	}
	strays := s.taken
	s.taken = nil
	for _, file := range found {
		if file != nil {
			strays = append(strays, *file)
		}
	}
	slices.SortStableFunc(strays, suite.ByPath)
	strays = slices.CompactFunc(strays, func(a, b suite.File) bool { return a.Path == b.Path })
	return strays, s.checkNotMade(strays)
}

// takeStrays hashes and removes strays that no running job can still be writing.
func (s *Sandbox) takeStrays(names []string) error {
	c := s.newCapture(suite.Unowned, nil, suite.Store{})
	for _, name := range names {
		files, err := c.newFile(name)
		if err != nil && !isAbsent(err) { // A second writer may have removed it.
			return err
		}
		s.takenMu.Lock()
		s.taken = append(s.taken, files...)
		s.takenMu.Unlock()
	}
	return nil
}

// A relevantWatcher leaves out the ignored files, and says which files were there before the first job.
type relevantWatcher struct {
	trace.Watcher
	box *Sandbox
}

func (w relevantWatcher) Look(must bool, tell func(trace.Touch)) bool {
	return w.Watcher.Look(must, func(touch trace.Touch) {
		touch.WasThere = w.box.Files.findFile(touch.Path) != nil
		if !w.box.Settings.Ignores(touch.Path) {
			tell(touch)
		}
	})
}
