package input

import (
	"errors"
	"os"
	"strings"
)

// Stdin is the name that stands for standard input.
const Stdin = "-"

// A Group is one list of inputs: some values, or the lines of a file.
type Group struct {
	Values []string
	File   string
	// IsLinked pairs the group's inputs with those of the group before it. Otherwise the two multiply.
	IsLinked bool
}

// SplitGroups separates a command from the groups that follow ":::" and "::::", or for linked ones ":::+" and "::::+".
func SplitGroups(words []string) (command []string, groups []Group, err error) {
	marker := ""
	isLinked := false
	for i, word := range words {
		unlinked, hasPlus := strings.CutSuffix(word, "+")
		isMarker := unlinked == ":::" || unlinked == "::::"
		if isMarker {
			marker = unlinked
			isLinked = hasPlus
		}
		switch {
		case isMarker && isLinked && groups == nil:
			return nil, nil, errors.New(word + " pairs a list with the one before it, and there is none")
		case isMarker && marker == ":::":
			groups = append(groups, Group{IsLinked: isLinked})
		case isMarker && i == len(words)-1, marker == "::::" && word == "":
			return nil, nil, errors.New(":::: needs a file")
		case isMarker:
		case marker == ":::":
			last := &groups[len(groups)-1]
			last.Values = append(last.Values, word)
		case marker == "::::":
			groups = append(groups, Group{File: word, IsLinked: isLinked})
		default:
			command = append(command, word)
		}
	}
	return command, groups, nil
}

// name is what messages call the group.
func (g Group) name() string {
	switch g.File {
	case "":
		if g.IsLinked {
			return "the list after :::+"
		}
		return "the list after :::"
	case Stdin:
		return "stdin"
	default:
		return g.File
	}
}

// OpenFile opens the group's file. The caller must call done, which closes it. done leaves stdin open, so that no other
// file gets descriptor 0.
func (g Group) OpenFile() (file *os.File, done func(), err error) {
	if g.File == Stdin {
		return os.Stdin, func() {}, nil
	}
	file, err = os.Open(g.File)
	return file, func() { _ = file.Close() }, err
}

// isRepeatable reports whether reading the group does not use it up.
func (g Group) isRepeatable() bool {
	if g.File == "" {
		return true
	}
	info, err := os.Stat(g.File)
	return g.File != Stdin && err == nil && info.Mode().IsRegular()
}

func (g Group) inputs(separator Separator) rows {
	return func(yield func(row, error) bool) {
		for i, value := range g.Values {
			if !yield(row{cells: []string{value}, line: i + 1}, nil) {
				return
			}
		}
		if g.File == "" {
			return
		}
		file, done, err := g.OpenFile()
		if err != nil {
			yield(row{}, err)
			return
		}
		defer done()
		for line, err := range Lines(g.name(), file, separator) {
			if !yield(row{cells: []string{line.Text}, line: line.Number}, err) {
				return
			}
		}
	}
}
