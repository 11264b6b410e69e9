package input

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// Unpacking says how to unpack a tree.
type Unpacking struct {
	Dir string
	// KeepExisting leaves the files that are there already as they are.
	KeepExisting bool
	// IsDone, if set, recognises members whose jobs have succeeded. Those are not unpacked again even if they are gone,
	// since a job such as gzip removes its input.
	IsDone func(name string) bool
	// Lasting writes each file under a temporary name and then renames it, so that no later run finds half a file.
	Lasting bool
	// Confine replaces each link that leads out of Dir by a copy of what it reaches, as OpenDirectory does.
	Confine bool
	// Time, if set, becomes every file's time.
	Time time.Time
}

// Unpack copies the tree into a directory.
func (t *Tree) Unpack(ctx context.Context, to Unpacking) (Listing, error) {
	root, err := os.OpenRoot(to.Dir)
	if err != nil {
		return Listing{}, err
	}
	defer root.Close()
	if free := store.RoomIn(to.Dir).Bytes; t.Size > free && !to.KeepExisting {
		return Listing{}, fmt.Errorf("%s unpacks to %s, and %s has room for %s (TMPDIR chooses the scratch space)",
			t.Name, text.Size(t.Size), to.Dir, text.Size(free))
	}
	u := &unpacker{Unpacking: to, root: root, dirs: map[string]bool{".": true}, files: map[string]fileState{}}
	u.names = store.NewDistinctNames(to.Dir)
	if t.stream != nil {
		t.streamHash, err = u.inOrder(ctx, t)
	} else {
		err = u.inParallel(ctx, t.members)
	}
	brokenLinks := t.brokenLinks
	if err == nil && to.Confine && t.archive != nil {
		brokenLinks, err = u.confine(ctx)
	}
	if err != nil {
		return Listing{}, fmt.Errorf("unpacking %s: %w", t.Name, CauseOf(err))
	}
	return u.listing(brokenLinks), nil
}

type unpacker struct {
	Unpacking
	root  *os.Root
	dirs  map[string]bool      // dirs has those that were made.
	files map[string]fileState // files has all other members so far.
	names *store.DistinctNames

	reachesOutside bool
}

type fileState struct {
	isSymlink bool
	isKept    bool // The directory had its own version, which stays.
}

func (u *unpacker) listing(brokenLinks []string) Listing {
	listing := Listing{Files: make([]string, 0, len(u.files))}
	for _, name := range brokenLinks {
		if !isClutter(name) {
			listing.BrokenLinks = append(listing.BrokenLinks, name)
		}
	}
	for name, state := range u.files {
		switch {
		case isClutter(name):
		case state.isSymlink && (u.IsDone == nil || !u.IsDone(name)):
			target, err := u.root.Stat(name)
			listing.addLink(name, target, err)
		default:
			listing.Files = append(listing.Files, name)
		}
	}
	listing.ReachesOutside = u.reachesOutside
	listing.sort()
	return listing
}

// confine replaces each link that leads out of Dir by a copy of its target, so that no job can write through it. It
// returns the links that led nowhere.
func (u *unpacker) confine(ctx context.Context) (brokenLinks []string, err error) {
	outside := &lister{root: u.Dir, tree: new(Tree)}
	var leadOut []string
	for name, state := range u.files {
		if !state.isSymlink {
			continue
		}
		// The root refuses to follow a link out of it, with another error than for a file that is missing.
		if _, err := u.root.Stat(name); err == nil || errors.Is(err, fs.ErrNotExist) {
			continue
		}
		leadOut = append(leadOut, name)
		if err := outside.addLink(name, filepath.Join(u.Dir, name), []string{u.Dir}); err != nil {
			return nil, err
		}
	}
	for _, name := range leadOut {
		u.reachesOutside = true
		delete(u.files, name)
		if err := u.root.Remove(name); err != nil {
			return nil, err
		}
	}
	return outside.tree.brokenLinks, u.inParallel(ctx, outside.tree.members)
}

func (u *unpacker) inOrder(ctx context.Context, t *Tree) (uint64, error) {
	var total tally
	return t.stream(ctx, func(m member) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := total.add(m); err != nil {
			return err
		}
		needsContent, err := u.prepare(m)
		if err != nil || !needsContent {
			return err
		}
		return u.write(ctx, m)
	})
}

// inParallel writes files together. A hard link, or a name that comes again, waits for the files before it.
func (u *unpacker) inParallel(ctx context.Context, members []member) error {
	var queue []*member
	queued := map[string]bool{}
	flush := func() error {
		err := allcores.For(ctx, len(queue), func(ctx context.Context, i int) error { return u.write(ctx, *queue[i]) })
		queue = queue[:0]
		queued = map[string]bool{}
		return err
	}
	for i, m := range members {
		if queued[m.name] || m.isHardLink() && queued[m.link] {
			if err := flush(); err != nil {
				return err
			}
		}
		needsContent, err := u.prepare(m)
		if err != nil {
			return err
		}
		if needsContent {
			queue = append(queue, &members[i])
			queued[m.name] = true
		}
	}
	return flush()
}

// prepare makes a member's directory, and the member too unless it has content. It reports whether write must follow.
func (u *unpacker) prepare(m member) (needsContent bool, err error) {
	if m.mode.IsDir() {
		return false, u.makeDir(m.name)
	}
	if err := u.makeDir(path.Dir(m.name)); err != nil {
		return false, err
	}
	if m.isHardLink() && m.link == m.name { // tar stores a file that was named twice in this way.
		return false, nil
	}
	if err := u.names.Add(m.name); err != nil {
		return false, err
	}
	earlier, isRepeat := u.files[m.name]
	state := fileState{isSymlink: !m.mode.IsRegular(), isKept: earlier.isKept || !isRepeat && u.mustKeep(m.name)}
	u.files[m.name] = state
	if state.isKept {
		return false, nil
	}
	if isRepeat {
		if err := u.root.Remove(m.name); err != nil {
			return false, err
		}
	}
	switch {
	case m.open != nil:
		return true, nil
	case m.isHardLink():
		return false, u.root.Link(m.link, m.name)
	default:
		return false, u.root.Symlink(m.link, m.name)
	}
}

func (u *unpacker) mustKeep(name string) bool {
	if !u.KeepExisting {
		return false
	}
	_, err := u.root.Lstat(name)
	return err == nil || u.IsDone != nil && u.IsDone(name)
}

// makeDir leaves a directory writable whatever the archive says, since jobs put their outputs there.
func (u *unpacker) makeDir(name string) error {
	if u.dirs[name] {
		return nil
	}
	u.dirs[name] = true
	return u.root.MkdirAll(name, 0o777)
}

func (u *unpacker) write(ctx context.Context, m member) error {
	name := m.name
	if u.Lasting {
		name = path.Join(path.Dir(name), fmt.Sprintf(".allcores-partial-%x", xxh3.HashString(name)))
		_ = u.root.Remove(name) // A run that was killed may have left it.
	}
	if err := u.writeContent(ctx, name, m); err != nil {
		return err
	}
	modified := m.modified
	if !u.Time.IsZero() {
		modified = u.Time
	}
	// The root has just made this file, so its path need not be checked again.
	if err := os.Chtimes(filepath.Join(u.Dir, name), time.Time{}, modified); err != nil {
		return err
	}
	if u.Lasting {
		return u.root.Rename(name, m.name)
	}
	return nil
}

func (u *unpacker) writeContent(ctx context.Context, name string, m member) error {
	content, err := m.open()
	if err != nil {
		return err
	}
	defer content.Close()
	// O_NONBLOCK means nothing for a regular file, and saves the four system calls with which Go would try to set it.
	file, err := u.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, m.mode.Perm()|0o600)
	if err != nil {
		return err
	}
	err = copySparsely(ctx, file, content)
	if closeErr := file.Close(); err == nil {
		err = closeErr
	}
	if err != nil {
		_ = u.root.Remove(name) // The first error is the one to tell.
		return fmt.Errorf("%s: %w", m.name, asTruncation(err))
	}
	return nil
}

type copyBuffer [256 << 10]byte

var copyBuffers = sync.Pool{New: func() any { return new(copyBuffer) }}

// copySparsely leaves holes for long runs of zeros, so that a sparse file stays small.
func copySparsely(ctx context.Context, to *os.File, from io.Reader) error {
	buffer := copyBuffers.Get().(*copyBuffer)
	defer copyBuffers.Put(buffer)
	var size int64
	endsInHole := false
	for ctx.Err() == nil {
		n, readErr := fill(buffer[:], from)
		if readErr != nil && readErr != io.EOF {
			return readErr
		}
		if n > 0 {
			endsInHole = n == len(buffer) && *buffer == copyBuffer{}
		}
		if n > 0 && !endsInHole {
			if _, err := to.WriteAt(buffer[:n], size); err != nil {
				return err
			}
		}
		size += int64(n)
		if readErr == io.EOF && endsInHole {
			return to.Truncate(size)
		}
		if readErr == io.EOF {
			return nil
		}
	}
	return ctx.Err()
}

// fill is io.ReadFull, except that a short file ends in io.EOF, and so differs from a truncated one.
func fill(buffer []byte, from io.Reader) (int, error) {
	filled := 0
	for filled < len(buffer) {
		n, err := from.Read(buffer[filled:])
		filled += n
		if err != nil {
			return filled, err
		}
	}
	return filled, nil
}
