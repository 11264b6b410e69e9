package input

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/scratch"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/internal/sched"
)

// Limits on a tree, far above real use.
const (
	MaxMembers = 5_000_000
	MaxBytes   = 1_000_000_000_000
)

// A member is one entry of a tree.
type member struct {
	name     string // clean, relative, with slashes
	mode     fs.FileMode
	size     int64
	modified time.Time
	link     string // the target of a symbolic link, or with a regular mode that of a hard link
	open     func() (io.ReadCloser, error)
}

// A Tree is a directory or an archive.
type Tree struct {
	Name string
	// Size is that of all its files, or -1 for an archive that can only be read from start to end.
	Size int64

	// listed has all members if they can be read in any order. Otherwise stream gives them one by one.
	listed []member
	stream func(ctx context.Context, visit func(member) error) error
	file   *os.File
}

// Close releases the archive.
func (t *Tree) Close() {
	if t.file != nil {
		_ = t.file.Close() // it was only read
	}
}

// A tally enforces the limits.
type tally struct{ members, bytes int64 }

func (t *tally) add(m member) error {
	if t.members++; t.members > MaxMembers {
		return fmt.Errorf("it has more than %s members, which is the limit", text.Int(MaxMembers))
	}
	if t.bytes += min(m.size, MaxBytes+1); t.bytes > MaxBytes || m.size < 0 {
		return fmt.Errorf("it unpacks to more than %s, which is the limit", text.Size(MaxBytes))
	}
	return nil
}

// Unpacking says how to unpack a tree.
type Unpacking struct {
	Dir string
	// KeepExisting leaves the files that are there already as they are.
	KeepExisting bool
	// Lasting gives a file its name only once it is whole, since a later run may keep it.
	Lasting bool
	// Time, if set, becomes every file's time.
	Time time.Time
}

// Unpack copies the tree into a directory, and returns the names that can be jobs, in order.
func (t *Tree) Unpack(ctx context.Context, to Unpacking) ([]string, error) {
	root, err := os.OpenRoot(to.Dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if free := scratch.FreeSpace(to.Dir); t.Size > free && !to.KeepExisting {
		return nil, fmt.Errorf("%s unpacks to %s, and %s has room for %s (TMPDIR chooses the scratch space)", t.Name, text.Size(t.Size), to.Dir, text.Size(free))
	}
	u := &unpacker{Unpacking: to, root: root, made: map[string]bool{".": true}, stored: map[string]bool{}, kept: map[string]bool{}}
	if t.stream != nil {
		err = u.inOrder(ctx, t.stream)
	} else {
		err = u.inParallel(ctx, t.listed)
	}
	if err != nil {
		return nil, fmt.Errorf("unpacking %s: %w", t.Name, sched.WithoutIndex(err))
	}
	var names []string
	for name, surelyFile := range u.stored {
		if !surelyFile {
			info, err := root.Stat(name)
			surelyFile = err == nil && info.Mode().IsRegular()
		}
		if surelyFile && !isClutter(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}

type unpacker struct {
	Unpacking
	root   *os.Root
	made   map[string]bool // directories
	stored map[string]bool // all else; true for a regular file
	kept   map[string]bool // what was there before
}

func (u *unpacker) inOrder(ctx context.Context, stream func(context.Context, func(member) error) error) error {
	var total tally
	return stream(ctx, func(m member) error {
		if err := cmp.Or(ctx.Err(), total.add(m)); err != nil {
			return err
		}
		write, err := u.prepare(m)
		if write {
			err = u.write(ctx, m)
		}
		return err
	})
}

// inParallel writes files together. A link, or a name that comes again, waits for the files before it.
func (u *unpacker) inParallel(ctx context.Context, members []member) error {
	var files []*member
	waiting := map[string]bool{}
	flush := func() error {
		err := allcores.For(ctx, len(files), func(ctx context.Context, i int) error { return u.write(ctx, *files[i]) })
		files, waiting = files[:0], map[string]bool{}
		return err
	}
	for i, m := range members {
		if waiting[m.name] || m.mode.IsRegular() && waiting[m.link] {
			if err := flush(); err != nil {
				return err
			}
		}
		write, err := u.prepare(m)
		if err != nil {
			return err
		}
		if write {
			files, waiting[m.name] = append(files, &members[i]), true
		}
	}
	return flush()
}

// prepare does all for a member except write a file's content, and reports whether that is still to do.
func (u *unpacker) prepare(m member) (write bool, err error) {
	// Directories stay writable whatever the archive says, since jobs put their outputs there.
	dir := path.Dir(m.name)
	if m.mode.IsDir() {
		dir = m.name
	}
	if !u.made[dir] {
		if u.made[dir], err = true, u.root.MkdirAll(dir, 0o777); err != nil {
			return false, err
		}
	}
	if m.mode.IsDir() || m.name == m.link && m.mode.IsRegular() {
		return false, nil
	}
	_, again := u.stored[m.name]
	u.stored[m.name] = m.open != nil
	if u.KeepExisting && (!again || u.kept[m.name]) {
		if _, err := u.root.Lstat(m.name); err == nil {
			u.kept[m.name] = true
			return false, nil
		}
	}
	if again {
		if err := u.root.Remove(m.name); err != nil {
			return false, err
		}
	}
	switch {
	case m.open != nil:
		return true, nil
	case m.mode.IsRegular():
		return false, u.root.Link(m.link, m.name)
	}
	return false, u.root.Symlink(m.link, m.name)
}

var buffers = sync.Pool{New: func() any { return new([256 << 10]byte) }}

func (u *unpacker) write(ctx context.Context, m member) error {
	content, err := m.open()
	if err != nil {
		return err
	}
	defer content.Close()
	name := m.name
	if u.Lasting {
		name = path.Join(path.Dir(name), fmt.Sprintf(".allcores-partial-%x", xxh3.HashString(name)))
		_ = u.root.Remove(name) // a run that was killed may have left it
	}
	file, err := u.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, m.mode.Perm()|0o600)
	if err != nil {
		return err
	}
	if err = cmp.Or(copySparsely(ctx, file, content), file.Close()); err != nil {
		_ = u.root.Remove(name) // the first error is the one to tell
		return fmt.Errorf("%s: %w", m.name, truncated(err))
	}
	if err = u.root.Chtimes(name, time.Time{}, cmp.Or(u.Time, m.modified)); err == nil && u.Lasting {
		err = u.root.Rename(name, m.name)
	}
	return err
}

// copySparsely leaves holes for long runs of zeros, so that a sparse file stays small.
func copySparsely(ctx context.Context, to *os.File, from io.Reader) error {
	buffer := buffers.Get().(*[256 << 10]byte)
	defer buffers.Put(buffer)
	for at, inHole := int64(0), false; ctx.Err() == nil; {
		n, readErr := 0, error(nil)
		for n < len(buffer) && readErr == nil { // ReadFull would hide a truncated source
			more, err := from.Read(buffer[n:])
			n, readErr = n+more, err
		}
		if n > 0 {
			if inHole = n == len(buffer) && *buffer == [len(buffer)]byte{}; !inHole {
				if _, err := to.WriteAt(buffer[:n], at); err != nil {
					return err
				}
			}
			at += int64(n)
		}
		switch {
		case readErr == io.EOF && inHole:
			return to.Truncate(at)
		case readErr == io.EOF:
			return nil
		case readErr != nil:
			return readErr
		}
	}
	return ctx.Err()
}

// cleanName makes a stored name relative, as tar does, and refuses one that leads outside.
func cleanName(name string) (string, error) {
	clean := path.Clean(strings.TrimLeft(name, "/"))
	if clean != "." && !filepath.IsLocal(clean) {
		return "", fmt.Errorf("the member %q would lie outside the archive's directory", name)
	}
	return clean, nil
}
