// Package suite is what golden stores: each input's outcome, and the directory that holds those.
package suite

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// Unowned is the Input of the outcome that holds the files which cannot be given to one input.
const Unowned text.Exact = ""

// unownedName is what users call that outcome.
const unownedName = "(unowned)"

// NameOf returns the name by which users know an input's outcome.
func NameOf(input text.Exact) string {
	switch input {
	case Unowned:
		return unownedName
	case unownedName:
		return "./" + unownedName
	default:
		return string(input)
	}
}

// A Hash is XXH3 with 128 bits. It guards against accidents, not against a tool that forges its output.
type Hash [16]byte

// Short returns the first 64 bits, for tables that hold many hashes.
func (h Hash) Short() uint64 { return binary.LittleEndian.Uint64(h[:]) }

// MarshalText writes hexadecimal.
func (h Hash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

// UnmarshalText is the reverse of MarshalText.
func (h *Hash) UnmarshalText(digits []byte) error {
	if len(digits) != 2*len(h) {
		return fmt.Errorf("%q is not a hash", digits)
	}
	_, err := hex.Decode(h[:], digits)
	return err
}

// A Blob is the size and hash of some content. The zero Blob is empty content.
type Blob struct {
	Size int64 `json:"size"`
	Hash Hash  `json:"hash,omitzero"`
}

// BlobOf returns the size and hash of data.
func BlobOf(data []byte) Blob {
	if len(data) == 0 {
		return Blob{}
	}
	return Blob{Size: int64(len(data)), Hash: xxh3.Hash128(data).Bytes()}
}

// A Kind is the type of a file. Two files with the same bytes differ if their kinds do.
type Kind string

// The kinds.
const (
	Plain      Kind = ""
	Executable Kind = "executable"
	Link       Kind = "link"    // A link's bytes are its target.
	Special    Kind = "special" // This is a pipe, a socket or a device.
	Deleted    Kind = "deleted"
)

// A File is one that a job has made.
type File struct {
	Path text.Exact `json:"path"`
	Kind Kind       `json:"kind,omitempty"`
	Blob
}

// ByPath orders files as an Outcome has them.
func ByPath(a, b File) int { return cmp.Compare(a.Path, b.Path) }

// An Outcome is all that the tool made of one input.
type Outcome struct {
	Input text.Exact `json:"input,omitempty"`
	// Source is the hash of the input itself. Only a suite of format 1 stores it.
	Source Hash   `json:"source,omitzero"`
	Status Status `json:"status,omitzero"`
	Stdout Blob   `json:"stdout,omitzero"`
	Stderr Blob   `json:"stderr,omitzero"`
	Files  []File `json:"files,omitempty"`
	// Flaky is true if two runs differed when it was recorded.
	Flaky bool `json:"flaky,omitempty"`
	// Damage is nil unless the suite does not say clearly what it expects. Nothing is then the same as this outcome.
	Damage *Damage `json:"-"`
}

// Damage is what is wrong with a file of the suite.
type Damage struct {
	Kind DamageKind
	Path string
}

// A DamageKind is one of the following.
type DamageKind int

// The kinds.
const (
	// Unreadable is for a status file that cannot be parsed.
	Unreadable DamageKind = iota
	// NotAsListed is for a part that disagrees with a manifest of format 1.
	NotAsListed
)

// WithFiles returns a copy of the outcome with more files. If files is empty, it returns o itself, which may be nil.
func (o *Outcome) WithFiles(files []File) *Outcome {
	if len(files) == 0 {
		return o
	}
	more := *o
	more.Files = slices.Concat(o.Files, files)
	slices.SortFunc(more.Files, ByPath)
	return &more
}

// SameOutput reports whether the tool did the same in both outcomes.
func (o *Outcome) SameOutput(other *Outcome) bool {
	return o.Status == other.Status && o.Stdout == other.Stdout && o.Stderr == other.Stderr &&
		slices.Equal(o.Files, other.Files) && o.Damage == nil && other.Damage == nil
}

// Digest identifies what an outcome expects, in any format. It is zero for nil, and for no unowned files.
func (o *Outcome) Digest() Hash {
	if o == nil || o.Input == Unowned && len(o.Files) == 0 && o.Damage == nil {
		return Hash{}
	}
	status, _ := o.Status.MarshalText() // It cannot fail.
	data := fmt.Appendf(status, "\x00%s\x00%t %t", o.Input, o.Flaky, o.Damage != nil)
	for _, part := range o.Parts() {
		data = fmt.Appendf(data, "\x00%s %s\x00%s", partWord(part), part.Path, part.Hash[:])
	}
	return xxh3.Hash128(data).Bytes()
}
