package sandbox

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/mask"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/trace"
	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/machine"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/template"
)

// fixedTime is every input's time, and SOURCE_DATE_EPOCH.
var fixedTime = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// A Sandbox is a copy of the inputs, in which jobs run.
type Sandbox struct {
	*Corpus
	Contents

	// temp holds home, and tmp holds the jobs' TMPDIRs, which need a shorter path.
	temp, tmp store.TempDir
	tmpRoot   string
	// volumes has a directory on each file system in use.
	volumes []string
	// started is the file system's time just before the first job.
	started time.Time
	// home holds only the copy, which is dir.
	home, dir string
	moves     int
	root      *os.Root
	base      job.Spec
	maskers   []mask.Masker
	watcher   trace.Watcher

	// isPristine says that nothing in the copy has changed.
	isPristine bool
	// taken has the strays that were removed while the pass ran.
	takenMu sync.Mutex
	taken   []suite.File
}

// Contents is what a copy holds before any job has run.
type Contents struct {
	// Inputs are the files that the suite's filter chooses, in order. BrokenLinks are those that it would have chosen.
	Inputs, BrokenLinks []string
	Files               snapshot
	// LinkedInputs has the hash of what each input that is a link leads to.
	LinkedInputs map[string]suite.Hash
	// ReachesOutside says that an archive's links have brought in files that are not part of it.
	ReachesOutside bool
	// Version identifies the source from which the copy was made. It is 0 if that cannot be relied on.
	Version uint64
}

// NewSandbox copies the inputs, or brings a kept copy up to date. Close must follow.
func (c *Corpus) NewSandbox(ctx context.Context) (*Sandbox, error) {
	s := &Sandbox{Corpus: c}
	if err := s.open(ctx); err != nil {
		s.closeCopy() // It may be half made, and must not be kept.
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Sandbox) open(ctx context.Context) error {
	var err error
	if s.KeepsCopy {
		err = s.fillFromKept(ctx)
	} else {
		err = s.fillAnew(ctx)
	}
	if err != nil {
		return err
	}
	if err := s.noteStart(); err != nil {
		return err
	}
	return s.checkNamesakes()
}

func (s *Sandbox) fillAnew(ctx context.Context) error {
	tree, err := s.openTree()
	if err != nil {
		return err
	}
	defer tree.Close()
	if err := s.makeHome(placeFor(tree)); err != nil {
		return err
	}
	if err := s.openCopy(); err != nil {
		return err
	}
	return s.unpack(ctx, tree)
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

// makeHome makes the directories around the copy under place, or among the temporary files if place is "".
func (s *Sandbox) makeHome(place string) error {
	s.temp.Parent = place
	s.tmp.Parent = tmpParent(place)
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
	s.setHome(padPath(temp, ""))
	return os.Mkdir(s.home, 0o777)
}

func (s *Sandbox) openCopy() error {
	if err := os.MkdirAll(s.dir, 0o777); err != nil {
		return err
	}
	var err error
	s.root, err = os.OpenRoot(s.dir)
	return err
}

// closeCopy lets go of the copy, so that it can be moved.
func (s *Sandbox) closeCopy() {
	if s.watcher != nil {
		s.watcher.Close()
		s.watcher = nil
	}
	if s.root != nil {
		_ = s.root.Close() // It is a directory.
		s.root = nil
	}
}

// noteStart reads the start time from a new directory. File times lag behind the clock, so time.Now could be later than
// the time of a file that a job writes.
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
	s.dir = filepath.Join(home, copyName)
	s.maskers = s.newMaskers()
	s.base = s.baseFor(s.tool.Command)
}

// baseFor returns what the specs of all of a command's jobs share.
func (s *Sandbox) baseFor(command *template.RecordCommand) job.Spec {
	env := command.Env(s.dir, "LC_ALL=C", "LANG=C", "LANGUAGE", "TZ=UTC", "OLDPWD",
		"TMPDIR", "SOURCE_DATE_EPOCH="+strconv.FormatInt(fixedTime.Unix(), 10))
	// What a job leaves running could still change its outputs, and would lose its directory in the end.
	return job.Spec{Dir: s.dir, Env: env, Timeout: s.tool.Timeout, WaitForGroup: true}
}

// Renew undoes all that jobs have done. It also moves the copy, which exposes output that depends on the copy's path.
func (s *Sandbox) Renew(ctx context.Context) error {
	s.moves++
	return s.renewAt(ctx, padPath(filepath.Dir(s.home), "moved"+strconv.Itoa(s.moves)+"-"))
}

func (s *Sandbox) renewAt(ctx context.Context, home string) error {
	s.closeCopy()
	if home != s.home {
		if err := os.Rename(s.home, home); err != nil {
			return err
		}
		s.setHome(home)
	}
	if err := s.openCopy(); err != nil {
		return err
	}
	return s.restore(ctx)
}

// Close removes the copy, or keeps it for the next check.
func (s *Sandbox) Close() error {
	if s.isWorthKeeping() {
		s.keep()
	}
	s.closeCopy()
	return errors.Join(s.temp.Remove(), s.tmp.Remove())
}
