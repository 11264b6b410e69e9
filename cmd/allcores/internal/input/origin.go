package input

import (
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/allcores/allcores/cmd/allcores/internal/store"
)

// A copy of a tree can be used again as far as its source has not changed. An origin is a number that changes whenever
// a member does, and a version is the same for a whole tree. Either is 0 where a change could go unnoticed.

// originOf returns that of a file.
func originOf(info fs.FileInfo) uint64 {
	stamp := store.StampOf(info)
	if !stamp.IsSettled(time.Now()) {
		return 0
	}
	return stamp.Hash()
}

// VersionOf returns that of a directory's tree, or with a nil tree that of an archive, without reading it.
func VersionOf(name string, tree *Tree) uint64 {
	if tree != nil {
		return tree.Version()
	}
	info, err := os.Stat(name)
	if err != nil {
		return 0
	}
	return originOf(info)
}

// Version returns that of the tree as it was opened.
func (t *Tree) Version() uint64 {
	if t.archive != nil {
		return t.archiveOrigin
	}
	version := xxh3.HashString(strings.Join(t.brokenLinks, "\x00"))
	for _, m := range t.members {
		if m.origin == 0 {
			return 0
		}
		version += xxh3.HashStringSeed(m.name, m.origin)
	}
	return version
}

// OriginOf returns that of a member, or 0 if there is no such member. All those of an archive have the same.
func (t *Tree) OriginOf(name string) uint64 {
	if t.archive != nil {
		return t.archiveOrigin
	}
	if t.origins == nil {
		t.origins = make(map[string]uint64, len(t.members))
		for _, m := range t.members {
			t.origins[m.name] = m.origin
		}
	}
	return t.origins[name]
}
