package joblog

// After a power cut, a log can have a torn line anywhere, and runs of NULs where blocks never reached the disk. Whole
// entries often follow such damage on the same line. So the reader cuts the file into pieces at each newline, at each
// run of NULs and at each start of an entry, and tries every piece.

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

const (
	// entryStart cannot be inside an entry, since JSON escapes the quotes in a string.
	entryStart   = `{"format":`
	longestEntry = 16 << 20
	// mostStrangeLines is how far a file is read in search of one entry, before it is taken for something else.
	mostStrangeLines = 1000
)

var errNotALog = errors.New("this is not a job log")

// A piece of a log is one entry, or some damage.
type piece struct {
	line int
	data []byte
}

// couldBeDamage reports whether a piece that is no entry looks like what a crash leaves of one.
func (p piece) couldBeDamage() bool {
	start := p.data[:min(len(p.data), len(entryStart))]
	return p.data[0] == 0 || bytes.HasPrefix([]byte(entryStart), start) && !json.Valid(p.data)
}

// pieces yields those of a file. A file that does not exist has none.
func pieces(name string) iter.Seq2[piece, error] {
	return func(yield func(piece, error) bool) {
		file, err := os.Open(name)
		if errors.Is(err, fs.ErrNotExist) {
			return
		}
		if err != nil {
			yield(piece{}, err)
			return
		}
		defer file.Close()
		scanner := bufio.NewScanner(text.Decode(file))
		scanner.Buffer(make([]byte, 64<<10), longestEntry)
		scanner.Split(splitPieces)
		for line := 1; scanner.Scan(); {
			data := bytes.TrimSpace(scanner.Bytes())
			if len(data) > 0 && !yield(piece{line: line, data: bytes.Clone(data)}, nil) {
				return
			}
			if bytes.HasSuffix(scanner.Bytes(), []byte("\n")) {
				line++
			}
		}
		if err := scanner.Err(); errors.Is(err, bufio.ErrTooLong) {
			yield(piece{}, errNotALog)
		} else if err != nil {
			yield(piece{}, err)
		}
	}
}

func splitPieces(data []byte, atEOF bool) (advance int, token []byte, err error) {
	if len(data) == 0 {
		return 0, nil, nil
	}
	if data[0] == 0 {
		return len(data) - len(bytes.TrimLeft(data, "\x00")), data[:1], nil
	}
	end, isWhole := len(data), atEOF
	if at := bytes.IndexByte(data, '\n'); at >= 0 {
		end, isWhole = at+1, true
	}
	if at := bytes.IndexByte(data[:end], 0); at >= 0 {
		end, isWhole = at, true
	}
	if at := bytes.Index(data[1:end], []byte(entryStart)); at >= 0 {
		end, isWhole = 1+at, true
	}
	if !isWhole {
		return 0, nil, nil
	}
	return end, data[:end], nil
}

// decode reads a piece into an Identity, or into an Entry of which id is part. An error is for a newer format.
func decode[T Identity | Entry](p piece, into *T, id *Identity) (isEntry bool, err error) {
	decodeErr := json.Unmarshal(p.data, into)
	if id.Format > format.Version {
		return false, fmt.Errorf("line %d: %w", p.line, format.Check(id.Format))
	}
	hasInputs := id.Input != nil || len(id.Inputs) > 0
	return decodeErr == nil && id.Format > 0 && id.Command != "" && hasInputs, nil
}

// checkIsLog refuses a file that is something else, so that it is neither moved nor added to.
func checkIsLog(name string) error {
	isStrange := false
	for p, err := range pieces(name) {
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		var id Identity
		isEntry, err := decode(p, &id, &id)
		if err != nil {
			return fmt.Errorf("%s, %w", name, err)
		}
		if isEntry {
			return nil
		}
		isStrange = isStrange || !p.couldBeDamage()
		if isStrange && p.line > mostStrangeLines {
			break
		}
	}
	if isStrange {
		return fmt.Errorf("%s: %w", name, errNotALog)
	}
	return nil
}

// mapPieces yields what f makes of each piece, in order, using all CPUs.
func mapPieces[T any](name string, f func(piece) (T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		convert := func(_ context.Context, p piece) (T, error) { return f(p) }
		for value, err := range allcores.Pipe(context.Background(), pieces(name), convert, allcores.Queue(128)) {
			if err != nil {
				yield(value, fmt.Errorf("%s: %w", name, input.CauseOf(err)))
				return
			}
			if !yield(value, nil) {
				return
			}
		}
	}
}

// Read yields a log's entries. Damage is an error here. A log that does not exist has none.
func Read(name string) iter.Seq2[*Entry, error] {
	return mapPieces(name, func(p piece) (*Entry, error) {
		entry := new(Entry)
		isEntry, err := decode(p, entry, &entry.Identity)
		if err == nil && !isEntry {
			err = fmt.Errorf("line %d is damaged", p.line)
		}
		return entry, err
	})
}

// mendEnd prepares a log to be added to. It removes a last line that was cut short, and ends any other.
func mendEnd(path string) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	const longestTornLine = 1 << 20
	end := make([]byte, min(size, longestTornLine))
	if _, err := file.ReadAt(end, size-int64(len(end))); err != nil {
		return err
	}
	last := end[bytes.LastIndexByte(end, '\n')+1:]
	if len(last) == 0 {
		return nil
	}
	// Only a line that is one piece is surely without a whole entry.
	firstLength, _, _ := splitPieces(last, true)
	if firstLength == len(last) && (piece{data: last}).couldBeDamage() {
		return file.Truncate(size - int64(len(last)))
	}
	_, err = file.WriteString("\n")
	return err
}
