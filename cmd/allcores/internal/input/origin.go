package input

import (
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/allcores/allcores/cmd/allcores/internal/store"
)

// A copy of a tree can be reused as far as its source has not changed. Two fingerprints tell that without reading any
// content. An origin changes whenever one member does, and a version changes whenever anything in the tree does. Either
// is 0 where a change could go unnoticed.

// originOf returns the origin of a file.
func originOf(info fs.FileInfo) uint64 {
	stamp := store.StampOf(info)
	if !stamp.IsSettled(time.Now()) {
		return 0
	}
	return stamp.Hash()
}

// VersionOf returns the version of tree. If tree is nil, it returns that of the named archive, without opening it.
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

// Version returns the version that the tree had when it was opened.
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

// OriginOf returns a member's origin, or 0 if there is no such member. In an archive, all members have the same origin.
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
