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

	// temp holds home, and tmp holds the jobs' TMPDIRs, which need a shorter path.
	temp, tmp store.TempDir
	tmpRoot   string
	// volumes has a directory on each file system in use.
	volumes []string
	// started is the file system's time just before the first job.
	started time.Time
	// home holds only the copy, which is dir.
	home, dir string
	root      *os.Root
	base      job.Spec
	masker    masker
	owners    owners
	before    snapshot
}

// NewSandbox copies the inputs. Close must follow.
func (c *Corpus) NewSandbox(ctx context.Context) (*Sandbox, error) {
	s := &Sandbox{Corpus: c, masker: masker{patterns: c.masks}}
	s.temp.Parent = placeFor(c.tree)
	s.tmp.Parent = tmpParent(s.temp.Parent)
	if err := s.fill(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// placeFor returns a place in memory for the inputs, if the user has chosen no place and they surely fit together
// with what jobs make of them. Otherwise it returns "".
func placeFor(tree *input.Tree) string {
	const inMemory = "/dev/shm"
	inputs, isKnown := tree.Footprint()
	if os.Getenv("TMPDIR") != "" || !isKnown || !store.AllowsPrograms(inMemory) {
		return ""
	}
	room := store.RoomIn(inMemory)
	if 8*inputs.Bytes+256<<20 > min(room.Bytes, machine.FreeMemory()) || 8*inputs.Files > room.Files {
		return ""
	}
	return inMemory
}

func (s *Sandbox) fill(ctx context.Context) error {
	temp, err := s.temp.Path()
	if err != nil {
		return err
	}
	s.tmpRoot, err = s.tmp.Path()
	if err != nil {
		return err
	}
	s.volumes = []string{temp}
	if filepath.Dir(s.tmpRoot) != filepath.Dir(temp) {
		s.volumes = append(s.volumes, s.tmpRoot)
	}
	s.masker.addNumberedPath(s.tmpRoot+string(filepath.Separator), slotDigits, "<scratch>/tmp")
	s.setHome(padPath(temp, ""))
	for _, program := range s.localPrograms {
		s.masker.addPath(program, filepath.Base(program))
	}
	for _, dir := range []string{s.home, s.dir} {
		if err := os.Mkdir(dir, 0o777); err != nil {
			return err
		}
	}
	listing, err := s.tree.Unpack(ctx, input.Unpacking{Dir: s.dir, Confine: true, Time: fixedTime})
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
	if err := s.noteStart(); err != nil {
		return err
	}
	return s.checkNamesakes()
}

// noteStart goes by a new directory's time, since that of files lags behind the clock.
func (s *Sandbox) noteStart() error {
	marker := filepath.Join(s.tmpRoot, "start")
	if err := os.Mkdir(marker, 0o700); err != nil {
		return err
	}
	info, err := os.Stat(marker)
	if err != nil {
		return err
	}
	s.started = info.ModTime()
	return nil
}

// setHome sets all that depends on the sandbox's path.
func (s *Sandbox) setHome(home string) {
	s.home = home
	s.dir = filepath.Join(home, "in")
	s.masker.addPath(s.dir, "<inputs>")
	s.masker.addPath(s.home, "<scratch>")
	env := s.tool.Command.Env(s.dir, "LC_ALL=C", "LANG=C", "LANGUAGE", "TZ=UTC", "OLDPWD",
		"TMPDIR", "SOURCE_DATE_EPOCH="+strconv.FormatInt(fixedTime.Unix(), 10))
	// What a job leaves running could still change its outputs, and would lose its directory in the end.
	s.base = job.Spec{Dir: s.dir, Env: env, Timeout: s.tool.Timeout, WaitForGroup: true}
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
	return errors.Join(s.temp.Remove(), s.tmp.Remove())
}
