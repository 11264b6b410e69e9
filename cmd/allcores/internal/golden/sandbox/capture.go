package sandbox

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/mask"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// A capture hashes the parts of one outcome, and stores those that the expected one lacks.
type capture struct {
	*Sandbox
	input    text.Exact
	expected *suite.Outcome
	// store is zero if no part is to be kept.
	store suite.Store
	// retention is nil if each file is to be removed at once.
	retention *retention
}

func (s *Sandbox) newCapture(input text.Exact, expected *suite.Outcome, into suite.Store) capture {
	c := capture{Sandbox: s, input: input, expected: expected}
	if !s.Settings.HashOnly {
		c.store = into
	}
	return c
}

func kindOf(mode fs.FileMode) suite.Kind {
	switch {
	case mode&fs.ModeSymlink != 0:
		return suite.Link
	case !mode.IsRegular():
		return suite.Special
	case mode&0o100 != 0:
		return suite.Executable
	default:
		return suite.Plain
	}
}

func (s *Sandbox) content(name string, mode fs.FileMode) mask.Content {
	return func() (io.ReadCloser, error) {
		switch kindOf(mode) {
		case suite.Link:
			target, err := s.root.Readlink(name)
			return io.NopCloser(strings.NewReader(target)), err
		case suite.Special: // Opening a pipe would hang.
			return io.NopCloser(strings.NewReader("")), nil
		default:
			return s.root.Open(name)
		}
	}
}

// eachFileAt visits the file at a path of the copy, or all below it. There may be none.
func (s *Sandbox) eachFileAt(top string, visit func(name string, info fs.FileInfo) error) error {
	info, err := s.root.Lstat(top)
	if isAbsent(err) {
		return nil
	}
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return visit(top, info)
	}
	return input.WalkUnsorted(filepath.Join(s.dir, top), func(name string, entry fs.DirEntry) error {
		if entry.IsDir() {
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		return visit(path.Join(top, name), info)
	})
}

func (c capture) stream(area suite.Area, spool *store.Spool) (suite.Blob, error) {
	if spool.Size() == 0 {
		return suite.Blob{}, nil
	}
	return c.part(suite.Part{Area: area, Path: c.input}, spool.Open)
}

// declared captures the files at a path from --output. Unless they are retained, it then removes them, to keep
// the sandbox small.
func (c capture) declared(output string) ([]suite.File, error) {
	var files []suite.File
	var states []retainedFile
	stamp := uint64(stampOfNothing)
	err := c.eachFileAt(output, func(name string, info fs.FileInfo) error {
		stamp = stampOf(info)
		if c.Settings.Ignores(name) {
			return nil
		}
		states = append(states, newRetainedFile(name, info))
		file, err := c.file(name, info.Mode())
		files = append(files, file)
		return err
	})
	if err != nil {
		return nil, err
	}
	if before := c.Files.findFile(output); before != nil { // The job edits its input in place.
		before.captured = stamp
		return files, nil
	}
	if c.retention.take(states...) {
		return files, nil
	}
	return files, c.remove(output)
}

// learned captures a file that the input's record lists, and that --output does not name.
func (c capture) learned(name string) ([]suite.File, error) {
	before := c.Files.findFile(name)
	if before == nil {
		return c.newFile(name)
	}
	d := difference{name: name, before: before}
	info, err := c.root.Lstat(name)
	switch {
	case isAbsent(err):
		d.isGone = true
		before.captured = stampOfNothing
	case err != nil:
		return nil, err
	default:
		d.now = store.StampOf(info)
		before.captured = d.now.Hash()
	}
	file, err := c.difference(d)
	if file == nil {
		return nil, err
	}
	return []suite.File{*file}, err
}

// newFile captures a file that was not there before the first job, if it is there now. Unless the file is retained, it
// then removes it.
func (c capture) newFile(name string) ([]suite.File, error) {
	info, err := c.root.Lstat(name)
	if isAbsent(err) || err == nil && info.IsDir() {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	file, err := c.file(name, info.Mode())
	if err != nil {
		return nil, err
	}
	if c.retention.take(newRetainedFile(name, info)) {
		return []suite.File{file}, nil
	}
	return []suite.File{file}, c.remove(name)
}

// difference captures a file that differs from the snapshot. It returns nil for a directory, an ignored file, or a file
// that was not written.
func (c capture) difference(d difference) (*suite.File, error) {
	wasFile := d.before != nil && !d.before.Mode.IsDir()
	isFile := !d.isGone && !d.now.Mode.IsDir()
	if c.Settings.Ignores(d.name) || !wasFile && !isFile {
		return nil, nil
	}
	if !isFile {
		return &suite.File{Path: text.Exact(d.name), Kind: suite.Deleted}, nil
	}
	if wasFile {
		if wasWritten, err := c.wasWritten(d); err != nil || !wasWritten {
			return nil, err
		}
	}
	file, err := c.file(d.name, d.now.Mode)
	return &file, err
}

// wasWritten is false if only a file's attributes have changed, as when a hard link to it is made. A file that was
// rewritten with the same bytes counts as written, or a stale file could pass for a job's output.
func (c capture) wasWritten(d difference) (bool, error) {
	if d.before.Stamp == d.now.Hash() {
		return false, nil
	}
	hasNewTime := d.now.Mode.IsRegular() && d.now.Modified != fixedTime.UnixNano()
	if hasNewTime || kindOf(d.before.Mode) != kindOf(d.now.Mode) {
		return true, nil
	}
	blob, err := mask.Masker{}.Digest(c.content(d.name, d.now.Mode))
	return blob.Hash != d.before.Hash, err
}

func (c capture) file(name string, mode fs.FileMode) (suite.File, error) {
	part := suite.Part{Area: suite.FilesArea, Path: text.Exact(name), Kind: kindOf(mode)}
	var err error
	part.Blob, err = c.part(part, c.content(name, mode))
	if errors.Is(err, fs.ErrExist) {
		err = nil // Another job has written it too, and the tracer will name both.
	}
	return part.File, err
}

// part hashes a part. It stores the part, which takes a second read, only if it differs from the record.
func (c capture) part(part suite.Part, open mask.Content) (suite.Blob, error) {
	var err error
	part.Blob, err = c.maskers[0].Digest(open)
	if err != nil || c.expected.Has(part) {
		return part.Blob, err
	}
	if recorded, isRecorded := c.expected.At(part); isRecorded && recorded.Kind == part.Kind {
		for _, masker := range c.maskers[1:] {
			if blob, err := masker.Digest(open); err != nil || blob == recorded.Blob {
				return blob, err
			}
		}
	}
	if c.store.Dir == "" {
		return part.Blob, nil
	}
	return part.Blob, c.store.Write(part, func(to io.Writer) error { return c.maskers[0].Copy(to, open) })
}
