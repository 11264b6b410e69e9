package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/machine"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
)

// fixedTime is every input's time, and SOURCE_DATE_EPOCH.
var fixedTime = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// A Sandbox is a fresh copy of the inputs, in which jobs run.
type Sandbox struct {
	*Corpus
	// Inputs are the files that the suite's filter chooses, in order.
	Inputs []string
	// Links has the broken links that it would have chosen.
	Links input.Listing

	temp store.TempDir
	// home holds the copy, which is dir, and the jobs' TMPDIR.
	home, dir string
	root      *os.Root
	base      job.Spec
	masker    masker
	owners    owners
	before    snapshot
}

// NewSandbox copies the inputs. Close must follow.
func (c *Corpus) NewSandbox(ctx context.Context) (*Sandbox, error) {
	s := &Sandbox{Corpus: c, temp: store.TempDir{Parent: placeFor(c.tree.Size)}, masker: masker{patterns: c.masks}}
	if err := s.fill(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// placeFor returns a place in memory for inputs of this size, if the user has chosen no place and they surely fit
// together with what jobs make of them. Otherwise it returns "".
func placeFor(size int64) string {
	const inMemory = "/dev/shm"
	if os.Getenv("TMPDIR") != "" || size < 0 || !store.AllowsPrograms(inMemory) {
		return ""
	}
	if needed := 8*size + 256<<20; needed > min(store.FreeSpace(inMemory), machine.FreeMemory()) {
		return ""
	}
	return inMemory
}

func (s *Sandbox) fill(ctx context.Context) error {
	temp, err := s.temp.Path()
	if err != nil {
		return err
	}
	s.setHome(padPath(temp, ""))
	for _, program := range s.localPrograms {
		s.masker.addPath(program, filepath.Base(program))
	}
	for _, dir := range []string{s.home, s.dir, s.tmpDir()} {
		if err := os.Mkdir(dir, 0o777); err != nil {
			return err
		}
	}
	listing, err := s.tree.Unpack(ctx, input.Unpacking{Dir: s.dir, Time: fixedTime})
	if err != nil {
		return err
	}
	if err := s.choose(listing); err != nil {
		return err
	}
	s.root, err = os.OpenRoot(s.dir)
	if err != nil {
		return err
	}
	if err := s.takeSnapshot(ctx); err != nil {
		return err
	}
	return s.checkNamesakes()
}

func (s *Sandbox) tmpDir() string { return filepath.Join(s.home, "tmp") }

// setHome sets all that depends on the sandbox's path.
func (s *Sandbox) setHome(home string) {
	s.home = home
	s.dir = filepath.Join(home, "in")
	s.masker.addPath(s.dir, "<inputs>")
	s.masker.addPath(s.home, "<scratch>")
	env := s.tool.Command.Env(s.dir, "LC_ALL=C", "LANG=C", "LANGUAGE", "TZ=UTC", "OLDPWD",
		"TMPDIR="+s.tmpDir(), "SOURCE_DATE_EPOCH="+strconv.FormatInt(fixedTime.Unix(), 10))
	s.base = job.Spec{Dir: s.dir, Env: env, Timeout: s.tool.Timeout, WaitForGroup: s.tool.WaitForGroup}
}

// choose applies the suite's filter.
func (s *Sandbox) choose(all input.Listing) error {
	chosen := all.Where(s.settings.Filter().Chooses)
	if len(chosen.Files) == 0 {
		return fmt.Errorf("no input matches: %s has %d files, and none is chosen", s.tree.Name, len(all.Files))
	}
	s.Inputs = chosen.Files
	s.Links = input.Listing{BrokenLinks: chosen.BrokenLinks}
	var err error
	s.owners, err = s.outputs.assign(s.Inputs)
	return err
}

// Close removes the copy.
func (s *Sandbox) Close() error {
	if s.root != nil {
		_ = s.root.Close() // It is a directory.
	}
	return s.temp.Remove()
}
