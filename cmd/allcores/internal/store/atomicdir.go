package store

import (
	"os"
	"path/filepath"
)

// An AtomicDir is a directory that is only ever replaced whole, so that a crash leaves the old one or the new one.
type AtomicDir struct {
	Path string
	// WorkDir holds the new directory while it is being filled. It must be on the same file system as Path.
	WorkDir string
}

// A Draft is a new directory that can take an AtomicDir's place.
type Draft struct {
	Path string

	target AtomicDir
	work   *TempDir
}

// NewDraft returns an empty draft. Discard must follow, also after Commit.
func (d AtomicDir) NewDraft() (*Draft, error) {
	if err := os.MkdirAll(d.WorkDir, 0o777); err != nil {
		return nil, err
	}
	draft := &Draft{target: d, work: &TempDir{Parent: d.WorkDir}}
	work, err := draft.work.Path()
	if err != nil {
		return nil, err
	}
	draft.Path = filepath.Join(work, "draft")
	if err := os.Mkdir(draft.Path, 0o777); err != nil {
		draft.Discard()
		return nil, err
	}
	return draft, nil
}

// Commit puts the draft in the place of the old directory.
func (d *Draft) Commit() error {
	// A rename works if there is no old directory, and an exchange on most of Linux's file systems.
	if err := os.Rename(d.Path, d.target.Path); err == nil {
		return nil
	}
	if err := exchange(d.Path, d.target.Path); err == nil {
		return nil
	}
	// Between the next two renames the old directory is whole but elsewhere, and Recover brings it back.
	aside := d.target.aside()
	if err := RemoveAll(aside); err != nil {
		return err
	}
	if err := os.Rename(d.target.Path, aside); err != nil {
		return err
	}
	if err := os.Rename(d.Path, d.target.Path); err != nil {
		d.target.Recover()
		return err
	}
	return RemoveAll(aside)
}

// Discard removes the draft, or after Commit the directory that it replaced.
func (d *Draft) Discard() {
	_ = d.work.Remove() // A later run sweeps up what is left.
}

// Recover undoes a Commit that a crash cut short.
func (d AtomicDir) Recover() {
	_ = os.Rename(d.aside(), d.Path) // It fails unless there was such a crash.
}

func (d AtomicDir) aside() string {
	return filepath.Join(d.WorkDir, "previous-"+filepath.Base(d.Path))
}
