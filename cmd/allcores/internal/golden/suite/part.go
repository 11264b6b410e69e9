package suite

import (
	"slices"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// An Area is a directory of a Store.
type Area string

// The areas.
const (
	StdoutArea  Area = "stdout"
	StderrArea  Area = "stderr"
	FilesArea   Area = "files"
	UnownedArea Area = "unowned"
)

// A Part is one stream or file of an outcome. A stream's Path is its input.
type Part struct {
	Area Area
	File
}

// IsStream is true for stdout and stderr.
func (p Part) IsStream() bool { return p.Area == StdoutArea || p.Area == StderrArea }

// A place is where a part is stored.
type place struct {
	area Area
	path text.Exact
}

func (p Part) place() place { return place{p.Area, p.Path} }

func (o *Outcome) filesArea() Area {
	if o.Input == Unowned {
		return UnownedArea
	}
	return FilesArea
}

// Parts returns the outcome's streams and files, without empty streams. A nil outcome has none.
func (o *Outcome) Parts() []Part {
	if o == nil {
		return nil
	}
	var parts []Part
	if o.Stdout.Size > 0 {
		parts = append(parts, Part{StdoutArea, File{Path: o.Input, Blob: o.Stdout}})
	}
	if o.Stderr.Size > 0 {
		parts = append(parts, Part{StderrArea, File{Path: o.Input, Blob: o.Stderr}})
	}
	for _, file := range o.Files {
		parts = append(parts, Part{o.filesArea(), file})
	}
	return parts
}

// Add gives the outcome a part. Files must come in order.
func (o *Outcome) Add(part Part) {
	switch part.Area {
	case StdoutArea:
		o.Stdout = part.Blob
	case StderrArea:
		o.Stderr = part.Blob
	default:
		o.Files = append(o.Files, part.File)
	}
}

// At returns what the outcome has in a part's place. A nil outcome has nothing.
func (o *Outcome) At(part Part) (File, bool) {
	switch {
	case o == nil:
		return File{}, false
	case part.Area == StdoutArea:
		return File{Path: part.Path, Blob: o.Stdout}, o.Stdout.Size > 0
	case part.Area == StderrArea:
		return File{Path: part.Path, Blob: o.Stderr}, o.Stderr.Size > 0
	}
	at, found := slices.BinarySearchFunc(o.Files, part.File, ByPath)
	if !found {
		return File{}, false
	}
	return o.Files[at], true
}

// Has reports whether the outcome has this very part.
func (o *Outcome) Has(part Part) bool {
	file, found := o.At(part)
	return found && file == part.File
}

// A Change is a part that differs between two outcomes. It is nil on the side that lacks it.
type Change struct{ Before, After *Part }

// Part returns a side that is not nil.
func (c Change) Part() *Part {
	if c.Before != nil {
		return c.Before
	}
	return c.After
}

// Sizes returns the bytes on each side.
func (c Change) Sizes() (before, after int64) {
	if c.Before != nil {
		before = c.Before.Size
	}
	if c.After != nil {
		after = c.After.Size
	}
	return before, after
}

// Size returns the bytes on both sides together.
func (c Change) Size() int64 {
	before, after := c.Sizes()
	return before + after
}

// Changes returns the parts that differ between two outcomes, either of which may be nil.
func Changes(before, after *Outcome) []Change {
	var changes []Change
	position := map[place]int{}
	for _, part := range before.Parts() {
		if !after.Has(part) {
			position[part.place()] = len(changes)
			changes = append(changes, Change{Before: &part})
		}
	}
	for _, part := range after.Parts() {
		if i, found := position[part.place()]; found {
			changes[i].After = &part
		} else if !before.Has(part) {
			changes = append(changes, Change{After: &part})
		}
	}
	return changes
}
