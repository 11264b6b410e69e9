package template

import (
	"errors"
	"fmt"
	"slices"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
)

// A Path is a file's name with the placeholders of a record, such as {.}.o.
type Path struct {
	*Template
	vocabulary *vocabulary
}

// ParsePath reads a Path for one input.
func ParsePath(written string) (Path, error) { return ParseRecordPath(written, RecordOptions{}) }

// ParseRecordPath reads a Path for the records of a command.
func ParseRecordPath(written string, options RecordOptions) (Path, error) {
	options.InTree = false // A path is no argument, so it cannot be taken for an option.
	v := newVocabulary(options)
	words := v.withOwnPlaceholder([]string{written})
	if err := checkBraces(words, false, v); err != nil {
		return Path{}, err
	}
	t, err := Parse(words, false, v.names)
	if err != nil {
		return Path{}, err
	}
	p := Path{Template: t, vocabulary: v}
	for _, found := range v.met {
		if options.InBatches {
			return p, errors.New("with -X, a job has many inputs, so its file can only be named by {#}")
		}
		if found.field == 0 && v.Fields > 1 {
			return p, fmt.Errorf("a job has %d inputs, so say which names its file, as in {1}", v.Fields)
		}
	}
	return p, nil
}

// UsesInput reports whether the name has a placeholder other than {#} and {%}.
func (p Path) UsesInput() bool { return len(p.vocabulary.met) > 0 }

// UsesSlot reports whether the name has {%}.
func (p Path) UsesSlot() bool { return slices.Contains(p.Placeholders(), slotName) }

// For returns the name for an input.
func (p Path) For(name string) string {
	path, _ := p.ForRecord(input.Record{Fields: []string{name}}, 0) // Only a bundle can fail.
	return path
}

// ForRecord returns the name for a record in a slot.
func (p Path) ForRecord(record input.Record, slot int) (string, error) {
	if err := p.vocabulary.checkFits(record); err != nil {
		return "", err
	}
	words, _ := p.Expand(p.vocabulary.values(record, slot)) // Only a script can fail.
	return words[0], nil
}
