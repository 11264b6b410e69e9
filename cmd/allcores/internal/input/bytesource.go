package input

import (
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// longestOverrun is how far a block from a pipe may pass its size. Beyond that, the records' end is likely mistaken.
const longestOverrun = 1 << 30

func newByteSource(file *os.File, blockSize int64) byteSource {
	// A small file may be one of /proc or /sys, whose size says nothing.
	const smallestInPlace = 64 << 10
	info, statErr := file.Stat()
	offset, seekErr := file.Seek(0, io.SeekCurrent)
	if statErr == nil && seekErr == nil && info.Mode().IsRegular() && info.Size()-offset > smallestInPlace {
		return &fileSource{rest: FilePart{File: file, Offset: offset, Length: info.Size() - offset}, size: info.Size()}
	}
	store.EnlargePipe(file, 1<<20)
	const mostSpares = 4
	return &streamSource{from: file, blockSize: blockSize, spares: make(chan []byte, mostSpares)}
}

// A fileSource leaves the bytes in their file.
type fileSource struct {
	rest    FilePart
	size    int64
	scratch []byte
}

func (s *fileSource) view(from int64, _, most int) ([]byte, error) {
	length := max(0, min(int64(most), s.rest.Length-from))
	s.scratch = slices.Grow(s.scratch[:0], most)[:length]
	_, err := io.ReadFull(&FilePart{File: s.rest.File, Offset: s.rest.Offset + from, Length: length}, s.scratch)
	return s.scratch, err
}

func (s *fileSource) take(length int64) *Block {
	part := s.rest
	part.Length = min(length, s.rest.Length)
	s.rest.Offset += part.Length
	s.rest.Length -= part.Length
	return &Block{part: part}
}

// finish leaves the file at its end, as any other reader would. What has been added meanwhile is in no block.
func (s *fileSource) finish() error {
	size, err := s.rest.File.Seek(0, io.SeekEnd)
	if err == nil && size != s.size {
		return ErrFileChanged
	}
	return err
}

// A streamSource reads straight into the buffer that becomes the next block.
type streamSource struct {
	from      io.Reader
	blockSize int64
	buffer    []byte
	hasEnded  bool
	spares    chan []byte
}

func (s *streamSource) view(from int64, least, most int) ([]byte, error) {
	if err := s.fill(from + int64(least)); err != nil {
		return nil, err
	}
	data := s.buffer[min(from, int64(len(s.buffer))):]
	return data[:min(most, len(data))], nil
}

func (s *streamSource) fill(length int64) error {
	if length > s.blockSize+longestOverrun {
		return fmt.Errorf("a block has grown %s past its size without an end: do the records end as --recend says?",
			text.Size(longestOverrun))
	}
	for int64(len(s.buffer)) < length && !s.hasEnded {
		if len(s.buffer) == cap(s.buffer) {
			// The memory of a large block is asked for only once it is clear that the stream is not a short one.
			wanted := 2 * len(s.buffer)
			if int64(wanted) >= searchStep && int64(len(s.buffer)) < s.blockSize {
				wanted = int(s.blockSize)
			}
			s.buffer = append(make([]byte, 0, wanted+2*searchStep), s.buffer...)
		}
		// What is read beyond the block must be copied, so that is kept short.
		n, err := s.from.Read(s.buffer[len(s.buffer):min(int64(cap(s.buffer)), length+searchStep)])
		s.buffer = s.buffer[:len(s.buffer)+n]
		s.hasEnded = err == io.EOF
		if err != nil && !s.hasEnded {
			return err
		}
	}
	return nil
}

func (s *streamSource) take(length int64) *Block {
	length = min(length, int64(len(s.buffer)))
	block := &Block{Data: s.buffer[:length], spares: s.spares}
	var next []byte
	select {
	case next = <-s.spares:
	default:
	}
	s.buffer = append(next[:0], s.buffer[length:]...)
	return block
}

func (*streamSource) finish() error { return nil }
