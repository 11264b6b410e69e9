package input

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"
)

// Stdin is the name that stands for standard input.
const Stdin = "-"

// A Group is one list of inputs: some values, or the lines of a file.
type Group struct {
	Values []string
	File   string
}

// SplitGroups separates a command from the groups that follow ":::" and "::::".
func SplitGroups(words []string) (command []string, groups []Group, err error) {
	marker := ""
	for i, word := range words {
		switch {
		case word == ":::+" || word == "::::+":
			return nil, nil, fmt.Errorf("%s is not supported: groups always multiply", word)
		case word == ":::":
			marker = word
			groups = append(groups, Group{})
		case word == "::::" && i == len(words)-1, marker == "::::" && word == "":
			return nil, nil, errors.New(":::: needs a file")
		case word == "::::":
			marker = word
		case marker == ":::":
			last := &groups[len(groups)-1]
			last.Values = append(last.Values, word)
		case marker == "::::":
			groups = append(groups, Group{File: word})
		default:
			command = append(command, word)
		}
	}
	return command, groups, nil
}

func (g Group) inputs(separator Separator) iter.Seq2[string, error] {
	if g.File == Stdin {
		return Lines("stdin", os.Stdin, separator)
	}
	return func(yield func(string, error) bool) {
		for _, value := range g.Values {
			if !yield(value, nil) {
				return
			}
		}
		if g.File == "" {
			return
		}
		file, err := os.Open(g.File)
		if err != nil {
			yield("", err)
			return
		}
		defer file.Close()
		Lines(g.File, file, separator)(yield)
	}
}

// Repeatable reports whether reading the groups does not use them up.
func Repeatable(groups []Group) bool {
	for _, group := range groups {
		if group.File == "" {
			continue
		}
		info, err := os.Stat(group.File)
		if group.File == Stdin || err != nil || !info.Mode().IsRegular() {
			return false
		}
	}
	return true
}

// Product yields each combination of one input from each group, with the last group changing fastest. The first group
// streams, and the others are read whole before it.
func Product(groups []Group, separator Separator) Records {
	return func(yield func(Record, error) bool) {
		later, err := readWhole(groups[1:], separator)
		if err != nil {
			yield(Record{}, err)
			return
		}
		seq := 0
		emit := func(fields []string) bool {
			seq++
			return yield(Record{Seq: seq, Fields: fields}, nil)
		}
		for value, err := range groups[0].inputs(separator) {
			if err != nil {
				yield(Record{}, err)
				return
			}
			if !combine([]string{value}, later, emit) {
				return
			}
		}
	}
}

func readWhole(groups []Group, separator Separator) ([][]string, error) {
	lists := make([][]string, len(groups))
	for i, group := range groups {
		for value, err := range group.inputs(separator) {
			if err != nil {
				return nil, err
			}
			lists[i] = append(lists[i], value)
		}
	}
	return lists, nil
}

// combine emits each way to go on from some fields with one value of each list, until emit returns false.
func combine(fields []string, lists [][]string, emit func([]string) bool) bool {
	if len(lists) == 0 {
		return emit(fields)
	}
	for _, value := range lists[0] {
		if !combine(append(slices.Clip(fields), value), lists[1:], emit) {
			return false
		}
	}
	return true
}
