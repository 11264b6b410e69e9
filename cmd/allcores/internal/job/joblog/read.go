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
	"slices"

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

// pieces cuts a file into pieces, and yields them. A file that does not exist has none.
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

// identityOf reads only the start of an entry, which halves the time to resume. It returns false for damage.
func identityOf(p piece, id *Identity) (isEntry bool, err error) {
	// allcores writes argv right after the identity, and stdout_bytes last. Other programs' lines are read whole.
	identity, rest, hasArgs := bytes.Cut(p.data, []byte(`,"argv":`))
	rest, isClosed := bytes.CutSuffix(rest, []byte("}"))
	isWhole := isClosed && bytes.HasSuffix(bytes.TrimRight(rest, "0123456789"), []byte(`"stdout_bytes":`))
	if hasArgs && isWhole && bytes.HasPrefix(identity, []byte(entryStart)) {
		p.data = append(slices.Clip(identity), '}')
	}
	return checkEntry(p, id, json.Unmarshal(p.data, id))
}

// checkEntry reports whether a decoded piece is a valid entry. It fails only for an entry of a newer format.
func checkEntry(p piece, id *Identity, decodeErr error) (isEntry bool, err error) {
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
		isEntry, err := identityOf(p, &id)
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

// chunks joins pieces, so that handing them to another CPU costs little beside decoding them.
func chunks(pieces iter.Seq2[piece, error]) iter.Seq2[[]piece, error] {
	const chunkSize = 64 << 10
	return func(yield func([]piece, error) bool) {
		var chunk []piece
		size := 0
		for p, err := range pieces {
			if err != nil {
				yield(nil, err)
				return
			}
			chunk = append(chunk, p)
			size += len(p.data)
			if size < chunkSize {
				continue
			}
			if !yield(chunk, nil) {
				return
			}
			chunk = make([]piece, 0, len(chunk))
			size = 0
		}
		yield(chunk, nil)
	}
}

// mapPieces yields what decode makes of each piece, in order, using all CPUs. It ends at the first error.
func mapPieces[T any](name string, decode func(piece, *T) error) iter.Seq2[*T, error] {
	decodeAll := func(_ context.Context, chunk []piece) (decoded[T], error) { //nolint:unparam // Pipe needs the error.
		return decodeChunk(chunk, decode), nil
	}
	return func(yield func(*T, error) bool) {
		decodedChunks := allcores.Pipe(context.Background(), chunks(pieces(name)), decodeAll, allcores.Queue(4))
		for chunk, err := range decodedChunks {
			for i := range chunk.values {
				if !yield(&chunk.values[i], nil) {
					return
				}
			}
			if err := errors.Join(input.CauseOf(err), chunk.err); err != nil {
				yield(nil, fmt.Errorf("%s: %w", name, err))
				return
			}
		}
	}
}

// decoded is the values of a chunk, up to the piece that gave err.
type decoded[T any] struct {
	values []T
	err    error
}

func decodeChunk[T any](chunk []piece, decode func(piece, *T) error) decoded[T] {
	values := make([]T, len(chunk))
	for i, p := range chunk {
		if err := decode(p, &values[i]); err != nil {
			return decoded[T]{values: values[:i], err: err}
		}
	}
	return decoded[T]{values: values}
}

// Read yields a log's entries, and fails at any damage. A log that does not exist has no entries.
func Read(name string) iter.Seq2[*Entry, error] {
	return mapPieces(name, func(p piece, entry *Entry) error {
		decodeErr := json.Unmarshal(p.data, entry)
		isEntry, err := checkEntry(p, &entry.Identity, decodeErr)
		if err == nil && !isEntry {
			err = fmt.Errorf("line %d is damaged", p.line)
		}
		return err
	})
}

// mendEnd prepares a log to be added to. If the last line lacks its newline, mendEnd removes a torn entry, and
// otherwise adds the newline.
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

// hasPrinted looks at an entry's last field without decoding the entry.
func (p piece) hasPrinted() bool {
	_, count, hasField := bytes.CutLast(p.data, []byte(`"stdout_bytes":`))
	return hasField && !bytes.HasPrefix(bytes.TrimSpace(count), []byte("0"))
}
