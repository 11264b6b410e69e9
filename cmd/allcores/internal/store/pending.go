package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// A PendingFile is written under a hidden name, and takes its own only when it is whole. Commit or Discard must follow.
type PendingFile struct {
	file   *os.File
	target string
	// earlier is the stamp of what had the name at the start, or the zero Stamp.
	earlier Stamp
	size    int
}

// NewPendingFile starts a file, and makes its directory. The target must not be a symbolic link. If it exists, the new
// file gets its mode and owner.
func NewPendingFile(target string) (*PendingFile, error) {
	file, err := createPartial(target)
	if errors.Is(err, os.ErrNotExist) {
		err = os.MkdirAll(filepath.Dir(target), 0o777)
		if err == nil {
			file, err = createPartial(target)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", target, withoutPath(err))
	}
	p := &PendingFile{file: file, target: target}
	if err := p.inheritFromTarget(); err != nil {
		p.Discard()
		return nil, p.explain(err)
	}
	return p, nil
}

// inheritFromTarget notes the stamp of an existing target, and copies its mode and owner.
func (p *PendingFile) inheritFromTarget() error {
	old, err := os.Stat(p.target)
	if err != nil {
		return nil //nolint:nilerr // There is no earlier file.
	}
	p.earlier = StampOf(old)
	// A rename would replace even a read-only file, so check that the file may be written.
	probe, err := os.OpenFile(p.target, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_ = probe.Close() // Nothing was written.
	copyOwner(p.file, old)
	return p.file.Chmod(old.Mode().Perm())
}

func (p *PendingFile) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s: %w", p.target, withoutPath(err))
}

func (p *PendingFile) Write(data []byte) (int, error) {
	n, err := p.file.Write(data)
	p.size += n
	return n, p.explain(err)
}

// IsEmpty reports whether nothing has been written.
func (p *PendingFile) IsEmpty() bool { return p.size == 0 }

var errWrittenMeanwhile = errors.New("the job itself, or another program, has written that file meanwhile")

// Commit gives the file its name, unless that would replace what someone has written since the start.
func (p *PendingFile) Commit() error {
	err := p.file.Close()
	if err == nil && p.wasWrittenMeanwhile() {
		err = errWrittenMeanwhile
	}
	if err == nil {
		err = os.Rename(p.file.Name(), p.target)
	}
	if err != nil {
		p.Discard()
	}
	return p.explain(err)
}

// wasWrittenMeanwhile compares the target's size and mtime with those at the start. It ignores ctime, which also
// changes when another hard link to the file is replaced.
func (p *PendingFile) wasWrittenMeanwhile() bool {
	info, err := os.Stat(p.target)
	if err != nil {
		return false
	}
	now := StampOf(info)
	return now.Size != p.earlier.Size || now.Modified != p.earlier.Modified
}

// Discard removes the file.
func (p *PendingFile) Discard() {
	_ = p.file.Close()
	_ = os.Remove(p.file.Name()) // If it stays, IsPending keeps it from becoming an input.
}

// IsPending recognises the hidden name of a file that is not whole, such as a killed run leaves.
func IsPending(path string) bool { return strings.HasPrefix(filepath.Base(path), partialPrefix) }
