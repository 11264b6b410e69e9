package runner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/scratch"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
)

// A Source is a directory or an archive whose files are the inputs.
type Source struct {
	From   string
	Filter input.Filter
	// UnpackTo is where an archive goes and stays. Otherwise it goes to scratch space, under Scratch if that is set.
	UnpackTo, Scratch string
	Resuming          bool

	// Open sets these.
	Dir   string
	Names []string

	temporary bool
	unpacked  uint64 // the fingerprint before any job
}

// Open lists the inputs, after unpacking them if need be. Close must follow, also after an error.
func (s *Source) Open(ctx context.Context, con *ui.Console) (err error) {
	if !input.IsDirectory(s.From) {
		err = s.unpack(ctx, con)
	} else if s.UnpackTo != "" {
		err = fmt.Errorf("--unpack-to is for archives, and %s is a directory", s.From)
	} else if s.Dir, err = scratch.Resolve(s.From); err == nil {
		s.Names, err = input.ListDirectory(s.Dir)
	}
	all := len(s.Names)
	if s.Names = slices.DeleteFunc(s.Names, func(name string) bool { return !s.Filter.Chooses(name) }); err == nil && len(s.Names) == 0 {
		con.Notef("nothing to run: %s has %d files, and none is chosen", s.From, all)
	}
	return err
}

func (s *Source) unpack(ctx context.Context, con *ui.Console) error {
	progress := con.Progress("unpacking")
	defer progress.End()
	tree, err := input.OpenArchive(s.From)
	if err != nil {
		return err
	}
	defer tree.Close()
	if err := s.makeDir(); err != nil {
		return err
	}
	if s.Names, err = tree.Unpack(ctx, input.Unpacking{Dir: s.Dir, KeepExisting: s.Resuming, Lasting: !s.temporary}); err == nil && s.temporary {
		s.unpacked, err = fingerprint(s.Dir)
	}
	return err
}

func (s *Source) makeDir() (err error) {
	switch entries, _ := os.ReadDir(s.UnpackTo); {
	case s.UnpackTo == "" && s.Resuming:
		return errors.New("--resume needs --unpack-to for an archive: the directory that holds what the finished jobs made")
	case s.UnpackTo == "":
		s.Dir, err = scratch.Make(s.Scratch, "allcores-")
		s.temporary = err == nil
	case len(entries) > 0 && !s.Resuming:
		return fmt.Errorf("--unpack-to %s is not empty; only --resume goes on in a used directory", s.UnpackTo)
	default:
		if err = os.MkdirAll(s.UnpackTo, 0o777); err == nil {
			s.Dir, err = scratch.Resolve(s.UnpackTo)
		}
	}
	return err
}

// Inputs yields the names.
func (s *Source) Inputs(yield func([]string, error) bool) {
	for i := range s.Names {
		if !yield(s.Names[i:i+1], nil) {
			return
		}
	}
}

// Close removes the scratch space, unless jobs have changed anything there.
func (s *Source) Close(con *ui.Console) error {
	if !s.temporary {
		return nil
	}
	if now, err := fingerprint(s.Dir); s.unpacked != 0 && (err != nil || now != s.unpacked) {
		con.Notef("the jobs' files are kept in %s", s.Dir)
		return nil //nolint:nilerr // what cannot be read has been changed
	}
	return scratch.RemoveAll(s.Dir)
}

func fingerprint(dir string) (uint64, error) {
	hash := xxh3.New()
	err := input.Walk(dir, func(name string, entry fs.DirEntry) error {
		_, _ = hash.WriteString(name + "\x00") // a hash takes anything
		if entry.IsDir() {                     // its time changes with a file that comes and goes
			return nil
		}
		info, err := entry.Info()
		if err == nil {
			_, err = fmt.Fprint(hash, scratch.StampOf(info))
		}
		return err
	})
	return hash.Sum64(), err
}
