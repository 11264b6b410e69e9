// Package golden records what a tool makes of each input, and checks later builds against that.
package golden

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// Unowned names the result for the files that jobs create, change or delete and that no --output names.
const Unowned = "(unowned)"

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

// A Blob stands for some bytes. The zero Blob is an empty stream.
type Blob struct {
	Size int64 `json:"size"`
	Hash Hash  `json:"hash,omitzero"`
}

// A Kind tells files apart that have the same bytes.
type Kind string

// The kinds besides a plain file.
const (
	Executable Kind = "executable"
	Link       Kind = "link" // its bytes are the target
	Deleted    Kind = "deleted"
)

// A File is one that a job made.
type File struct {
	Path text.Exact `json:"path"`
	Kind Kind       `json:"kind,omitempty"`
	Blob
}

// An Outcome is all that the tool made of one input. With an empty Input, it holds the unowned files.
type Outcome struct {
	Input  text.Exact `json:"input,omitempty"`
	Source Hash       `json:"source,omitzero"` // of the input itself
	Status string     `json:"status,omitempty"`
	Stdout Blob       `json:"stdout,omitzero"`
	Stderr Blob       `json:"stderr,omitzero"`
	Files  []File     `json:"files,omitempty"` // sorted
	Flaky  bool       `json:"flaky,omitempty"`
}

// The statuses that the tool did not choose.
const (
	succeeded = "exit 0"
	timedOut  = "timed out"
	ranAway   = "stopped for too much output"
)

func (o *Outcome) cutShort() bool { return o.Status == timedOut || o.Status == ranAway }

func (o *Outcome) sameOutput(other *Outcome) bool {
	return other != nil && o.Status == other.Status && o.Stdout == other.Stdout && o.Stderr == other.Stderr && slices.Equal(o.Files, other.Files)
}

// digest is zero for nil, and for no unowned files.
func (o *Outcome) digest() Hash {
	if o == nil || o.Input == "" && len(o.Files) == 0 {
		return Hash{}
	}
	encoded, _ := json.Marshal(o) // it has nothing that could fail
	return xxh3.Hash128(encoded).Bytes()
}

func inputName(input text.Exact) string {
	if input == Unowned {
		return "./" + Unowned
	}
	return cmp.Or(string(input), Unowned)
}

// A part is one stream or file of an outcome.
type part struct {
	area area
	File // for a stream, Path is the input
}

// An area is a directory of a store.
type area string

const (
	stdoutArea  area = "stdout"
	stderrArea  area = "stderr"
	filesArea   area = "files"
	unownedArea area = "unowned"
)

func (p part) isStream() bool { return p.area == stdoutArea || p.area == stderrArea }

func (p part) name() string {
	if p.isStream() {
		return string(p.area)
	}
	return text.Safe(string(p.Path))
}

func (o *Outcome) filesArea() area {
	if o.Input == "" {
		return unownedArea
	}
	return filesArea
}

// parts leaves out empty streams.
func (o *Outcome) parts() (parts []part) {
	if o == nil {
		return nil
	}
	for _, stream := range []part{{stdoutArea, File{Path: o.Input, Blob: o.Stdout}}, {stderrArea, File{Path: o.Input, Blob: o.Stderr}}} {
		if stream.Size > 0 {
			parts = append(parts, stream)
		}
	}
	for _, file := range o.Files {
		parts = append(parts, part{o.filesArea(), file})
	}
	return parts
}

func (o *Outcome) has(p part) bool {
	switch {
	case o == nil:
		return false
	case p.area == stdoutArea:
		return o.Stdout == p.Blob
	case p.area == stderrArea:
		return o.Stderr == p.Blob
	}
	at, found := slices.BinarySearchFunc(o.Files, p.File, byPath)
	return found && o.Files[at] == p.File
}

func byPath(a, b File) int { return cmp.Compare(a.Path, b.Path) }

// A change is a part that differs between two outcomes. Either side may be nil.
type change struct{ before, after *part }

func (c change) part() *part { return cmp.Or(c.before, c.after) }

func changes(before, after *Outcome) (all []change) {
	type place struct {
		area area
		path text.Exact
	}
	at := map[place]int{}
	for _, p := range before.parts() {
		if !after.has(p) {
			at[place{p.area, p.Path}], all = len(all), append(all, change{before: &p})
		}
	}
	for _, p := range after.parts() {
		if i, found := at[place{p.area, p.Path}]; found {
			all[i].after = &p
		} else if !before.has(p) {
			all = append(all, change{after: &p})
		}
	}
	return all
}

// whatDiffers names the first few differences, such as "stderr and a.o".
func whatDiffers(before, after *Outcome) string {
	var names []string
	if before.Status != after.Status {
		names = append(names, "status ("+before.Status+" → "+after.Status+")")
	}
	for _, c := range changes(before, after) {
		names = append(names, c.part().name())
	}
	return text.List(names, 4)
}
