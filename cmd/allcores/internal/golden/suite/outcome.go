// Package suite is what golden stores: each input's outcome, and the directory that holds those.
package suite

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// Unowned is the Input of the outcome that holds the files which jobs make, change or delete, and no --output names.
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

// A Blob stands for some bytes. The zero Blob stands for none.
type Blob struct {
	Size int64 `json:"size"`
	Hash Hash  `json:"hash,omitzero"`
}

// A Kind tells files apart that have the same bytes.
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
	// Source is the hash of the input itself.
	Source Hash   `json:"source,omitzero"`
	Status Status `json:"status,omitzero"`
	Stdout Blob   `json:"stdout,omitzero"`
	Stderr Blob   `json:"stderr,omitzero"`
	Files  []File `json:"files,omitempty"`
	// Flaky is true if two runs differed when it was recorded.
	Flaky bool `json:"flaky,omitempty"`
}

// SameOutput reports whether the tool did the same in both outcomes.
func (o *Outcome) SameOutput(other *Outcome) bool {
	return o.Status == other.Status && o.Stdout == other.Stdout && o.Stderr == other.Stderr &&
		slices.Equal(o.Files, other.Files)
}

// Digest identifies an outcome. It is zero for nil, and for no unowned files.
func (o *Outcome) Digest() Hash {
	if o == nil || o.Input == Unowned && len(o.Files) == 0 {
		return Hash{}
	}
	encoded, _ := json.Marshal(o) // It has nothing that could fail.
	return xxh3.Hash128(encoded).Bytes()
}
