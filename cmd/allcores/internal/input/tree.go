package input

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// Limits on a tree, far above real use.
const (
	MaxMembers = 5_000_000
	MaxBytes   = 1_000_000_000_000
)

// A member is one entry of a tree.
type member struct {
	name     string // name is clean and relative, with slashes.
	mode     fs.FileMode
	size     int64
	modified time.Time
	// link is the target of a symbolic link, or with a regular mode that of a hard link.
	link string
	// origin is set only in a directory.
	origin uint64
	// open is nil unless the member has content of its own.
	open func() (io.ReadCloser, error)
}

func (m member) isHardLink() bool { return m.mode.IsRegular() && m.open == nil }

// A Tree is a directory or an archive that can be copied.
type Tree struct {
	Name string
	// Size is the total size of its files, or -1 for an archive that can only be read from start to end.
	Size int64

	// members lists the entries if they can be read in any order. Otherwise stream visits them one by one, and returns
	// a hash of what it has read.
	members []member
	stream  func(ctx context.Context, visit func(member) error) (uint64, error)

	archive     *os.File
	streamHash  uint64
	brokenLinks []string // brokenLinks is set only for a directory. These links are not copied.

	archiveOrigin uint64
	origins       map[string]uint64 // origins is filled when it is first needed.
}

// Close releases the archive, and the list of members.
func (t *Tree) Close() {
	t.members = nil
	if t.archive != nil {
		_ = t.archive.Close() // It was only read.
	}
}

// A Listing is the names in a tree that can be jobs, in order.
type Listing struct {
	Files []string
	// BrokenLinks lead to nothing, to something that cannot be reached, or out of an archive.
	BrokenLinks []string
	// ReachesOutside says that Confine has replaced links of an archive.
	ReachesOutside bool
}

// Where returns the part of the listing that keep accepts.
func (l Listing) Where(keep func(name string) bool) Listing {
	drop := func(name string) bool { return !keep(name) }
	return Listing{
		Files:       slices.DeleteFunc(slices.Clone(l.Files), drop),
		BrokenLinks: slices.DeleteFunc(slices.Clone(l.BrokenLinks), drop),
	}
}

// CheckLinks refuses a listing with broken links, each of which may be an input that would silently get no job.
func (l Listing) CheckLinks(tree string) error {
	if len(l.BrokenLinks) == 0 {
		return nil
	}
	return fmt.Errorf("%s has %s whose target is missing or out of reach: %s; fix that, or use --exclude %s",
		tree, text.Count(len(l.BrokenLinks), "link"), text.List(l.BrokenLinks, 10), text.ShellLine(l.BrokenLinks[0]))
}

// addLink lists a symbolic link by what it leads to. One that leads to a directory is no job.
func (l *Listing) addLink(name string, target fs.FileInfo, statErr error) {
	if statErr != nil {
		l.BrokenLinks = append(l.BrokenLinks, name)
	} else if target.Mode().IsRegular() {
		l.Files = append(l.Files, name)
	}
}

func (l *Listing) sort() {
	slices.Sort(l.Files)
	slices.Sort(l.BrokenLinks)
}

// A tally counts a tree's members and bytes, to enforce MaxMembers and MaxBytes.
type tally struct{ members, bytes int64 }

func (t *tally) add(m member) error {
	t.members++
	if t.members > MaxMembers {
		return fmt.Errorf("it has more than %s members, which is the limit", text.Int(MaxMembers))
	}
	t.bytes += min(m.size, MaxBytes+1) // A header may claim enough to overflow.
	if t.bytes > MaxBytes || m.size < 0 {
		return fmt.Errorf("it unpacks to more than %s, which is the limit", text.Size(MaxBytes))
	}
	return nil
}

// CauseOf unwraps an allcores.ItemError, whose item number would mean nothing to the user. Other errors are unchanged.
func CauseOf(err error) error {
	if item, ok := errors.AsType[*allcores.ItemError](err); ok {
		return item.Err
	}
	return err
}

// Footprint returns the room that a copy takes, in which even a tiny file fills a page. It returns false for an
// archive that can only be read from start to end.
func (t *Tree) Footprint() (store.Room, bool) {
	const page = 4096
	room := store.Room{Files: int64(len(t.members))}
	for _, m := range t.members {
		room.Bytes += (m.size + page - 1) / page * page
	}
	return room, t.stream == nil
}
