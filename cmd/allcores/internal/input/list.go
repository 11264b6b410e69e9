// Package input finds what jobs run on: arguments, lines, and the files of directories and archives.
package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// MaxLength is the longest argument that Linux passes to a program.
const MaxLength = 128<<10 - 1

// Lines yields the inputs in a list, as they arrive. Blank ones are skipped. With nul, they end in NUL bytes and
// are taken as they are.
func Lines(name string, r io.Reader, nul bool) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		scanner := bufio.NewScanner(r)
		if nul {
			scanner.Split(splitAtNUL)
		} else {
			scanner = bufio.NewScanner(text.Decode(r))
		}
		scanner.Buffer(nil, MaxLength+2)
		number := 1
		for ; scanner.Scan(); number++ {
			switch line := scanner.Text(); {
			case strings.Contains(line, "\x00"):
				yield("", fmt.Errorf("%s, line %d holds a NUL byte: for a list from find -print0, use -0", name, number))
				return
			case line == "" || !nul && strings.TrimSpace(line) == "":
			case !yield(line, nil):
				return
			}
		}
		if err := scanner.Err(); errors.Is(err, bufio.ErrTooLong) {
			yield("", fmt.Errorf("%s, input %d is longer than %d bytes, the most for one argument (is -0 missing, or too much?)", name, number, MaxLength))
		} else if err != nil {
			yield("", fmt.Errorf("reading %s: %w", name, err))
		}
	}
}

func splitAtNUL(data []byte, atEOF bool) (advance int, token []byte, err error) {
	if before, _, found := bytes.Cut(data, []byte{0}); found {
		return len(before) + 1, before, nil
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}

// A Group is one list of inputs: some values, or the lines of a file.
type Group struct {
	Values []string
	File   string // "-" for stdin
}

// SplitGroups separates a command from the groups that follow ":::" and "::::".
func SplitGroups(words []string) (command []string, groups []Group, err error) {
	marker := ""
	for i, word := range words {
		switch {
		case word == ":::+" || word == "::::+":
			return nil, nil, fmt.Errorf("%s is not supported: groups always multiply", word)
		case word == ":::":
			marker, groups = word, append(groups, Group{})
		case word == "::::":
			if marker = word; i == len(words)-1 {
				return nil, nil, errors.New(":::: needs a file")
			}
		case marker == "":
			command = append(command, word)
		case marker == ":::":
			groups[len(groups)-1].Values = append(groups[len(groups)-1].Values, word)
		default:
			groups = append(groups, Group{File: word})
		}
	}
	return command, groups, nil
}

func (g Group) all(nul bool) iter.Seq2[string, error] {
	if g.File == "-" {
		return Lines("stdin", os.Stdin, nul)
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
		Lines(g.File, file, nul)(yield)
	}
}

// Repeatable reports whether reading the groups does not use them up.
func Repeatable(groups []Group) bool {
	return !slices.ContainsFunc(groups, func(g Group) bool {
		info, err := os.Stat(g.File)
		return g.File == "-" || g.File != "" && (err != nil || !info.Mode().IsRegular())
	})
}

// Product yields each combination of one input from each group, with the last group changing fastest.
// The first group streams, and the others are read whole.
func Product(groups []Group, nul bool) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		lists := make([][]string, len(groups))
		for i := 1; i < len(groups); i++ {
			for value, err := range groups[i].all(nul) {
				if lists[i] = append(lists[i], value); err != nil {
					yield(nil, err)
					return
				}
			}
		}
		var extend func(start []string) bool
		extend = func(start []string) bool {
			if len(start) == len(groups) {
				return yield(start, nil)
			}
			return !slices.ContainsFunc(lists[len(start)], func(value string) bool { return !extend(append(slices.Clip(start), value)) })
		}
		for value, err := range groups[0].all(nul) {
			if err != nil {
				yield(nil, err)
			}
			if err != nil || !extend([]string{value}) {
				return
			}
		}
	}
}
