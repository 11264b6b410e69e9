package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// MaxLength is the longest argument that Linux passes to a program.
const MaxLength = 128<<10 - 1

// A Separator is what ends each input in a list.
type Separator int

// The separators.
const (
	// Newline lists are text: CRLF and a byte order mark do no harm, and blank lines are skipped.
	Newline Separator = iota
	// NUL lists are taken as they are, and an empty entry is an input too.
	NUL
)

var (
	errHoldsNUL = errors.New("holds a NUL byte: for a list from find -print0, use -0")
	// Cutting the line there could turn one odd name into two wrong ones.
	errHoldsCR = errors.New("holds a carriage return: if the lines end in CR alone, " +
		"convert them with tr '\\r' '\\n'; if it is part of a name, use -0")
)

// A Line is one input of a list.
type Line struct {
	Text string
	// Number is from 1, and counts blank lines too.
	Number int
}

// Lines yields the inputs in a list as they arrive. The name is for errors.
func Lines(name string, list io.Reader, separator Separator) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		scanner := newScanner(list, separator)
		number := 1
		for ; scanner.Scan(); number++ {
			line := scanner.Text()
			if separator == Newline && strings.TrimSpace(line) == "" {
				continue
			}
			if !yield(Line{Text: line, Number: number}, nil) {
				return
			}
		}
		switch err := scanner.Err(); {
		case err == nil:
		case errors.Is(err, errHoldsNUL), errors.Is(err, errHoldsCR):
			yield(Line{}, fmt.Errorf("%s, line %d %w", name, number, err))
		case errors.Is(err, bufio.ErrTooLong):
			yield(Line{}, fmt.Errorf("%s, input %d is longer than %d bytes, the most for one argument "+
				"(is -0 missing, or given by mistake?)", name, number, MaxLength))
		default:
			yield(Line{}, fmt.Errorf("reading %s: %w", name, err))
		}
	}
}

func newScanner(list io.Reader, separator Separator) *bufio.Scanner {
	split := splitAtNUL
	if separator == Newline {
		list = text.Decode(list)
		split = splitAtNewline
	}
	scanner := bufio.NewScanner(list)
	scanner.Split(split)
	scanner.Buffer(nil, MaxLength+len("\r\n"))
	return scanner
}

// splitAtNewline also looks at a line that is not whole yet, since one with the wrong separator may never be.
func splitAtNewline(data []byte, atEOF bool) (advance int, token []byte, err error) {
	line, _, isWhole := bytes.Cut(data, []byte("\n"))
	advance = min(len(line)+1, len(data))
	line = bytes.TrimRight(line, "\r")
	switch {
	case bytes.IndexByte(line, 0) >= 0:
		return 0, nil, errHoldsNUL
	case bytes.IndexByte(line, '\r') >= 0:
		return 0, nil, errHoldsCR
	case !isWhole && (!atEOF || len(data) == 0):
		return 0, nil, nil
	}
	return advance, data[:len(line)], nil
}

func splitAtNUL(data []byte, atEOF bool) (advance int, token []byte, err error) {
	if entry, _, isWhole := bytes.Cut(data, []byte{0}); isWhole {
		return len(entry) + 1, entry, nil
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}
