package store

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

const (
	memoryForOne = 256 << 10
	memoryForAll = 8 << 20
	// Up to alwaysInMemory bytes never go to a file, because its name would take as much memory.
	alwaysInMemory = 256

	// diskReserve is left free, so that a runaway job does not take the machine down.
	diskReserve    = 64 << 20
	checkDiskEvery = 8 << 20
)

// heldInMemory counts the bytes that all spools hold in memory.
var heldInMemory atomic.Int64

// A Spool holds bytes in memory while they are few, and the rest in a file. The zero Spool is empty, and can be read.
type Spool struct {
	dir *TempDir

	head     []byte
	path     string   // path is "" until the spool has spilled into a file.
	file     *os.File // file is nil while the spool is parked.
	fileSize int64
}

// NewSpool returns an empty spool that spills into dir. Reset must follow.
func NewSpool(dir *TempDir) *Spool { return &Spool{dir: dir} }

// Size returns the number of bytes held.
func (s *Spool) Size() int64 { return int64(len(s.head)) + s.fileSize }

func (s *Spool) Write(data []byte) (int, error) {
	size := s.Size() + int64(len(data))
	fits := size <= alwaysInMemory || size <= memoryForOne && heldInMemory.Load() < memoryForAll
	if s.path == "" && fits {
		heldInMemory.Add(int64(len(data)))
		s.head = append(s.head, data...)
		return len(data), nil
	}
	n, err := s.spill(data)
	if err != nil {
		return n, fmt.Errorf("cannot hold its output: %w", err)
	}
	return n, nil
}

func (s *Spool) spill(data []byte) (int, error) {
	dir, err := s.dir.Path()
	if err != nil {
		return 0, err
	}
	if s.path == "" {
		s.file, err = os.CreateTemp(dir, "output-")
		if err != nil {
			return 0, err
		}
		s.path = s.file.Name()
	}
	isTimeToCheck := s.fileSize/checkDiskEvery != (s.fileSize+int64(len(data)))/checkDiskEvery
	if isTimeToCheck && RoomIn(dir).Bytes < diskReserve {
		return 0, fmt.Errorf("after %s, the disk of %s is nearly full (TMPDIR chooses the place)",
			text.Size(s.Size()), dir)
	}
	n, err := s.file.Write(data)
	s.fileSize += int64(n)
	return n, err
}

// Park closes the spool's file after the last write, so that a waiting spool takes no file descriptor.
func (s *Spool) Park() error {
	if s.file == nil {
		return nil
	}
	err := s.file.Close()
	s.file = nil
	return err
}

// Open returns a reader of all the bytes. It does not use them up.
func (s *Spool) Open() (io.ReadCloser, error) {
	if s.path == "" {
		return io.NopCloser(bytes.NewReader(s.head)), nil
	}
	file, err := os.Open(s.path)
	if err != nil {
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(s.head), file), file}, nil
}

// WriteTo copies all the bytes. It does not use them up.
func (s *Spool) WriteTo(to io.Writer) (int64, error) {
	if s.Size() == 0 {
		return 0, nil
	}
	from, err := s.Open()
	if err != nil {
		return 0, err
	}
	defer from.Close()
	return io.Copy(to, from)
}

// KeepStart removes the spool's file, and keeps only the first bytes, which are in memory.
func (s *Spool) KeepStart() {
	if s.path == "" {
		return
	}
	// Errors do not matter here, as the whole directory goes in the end.
	_ = s.Park()
	_ = os.Remove(s.path)
	s.path = ""
	s.fileSize = 0
}

// Reset empties the spool.
func (s *Spool) Reset() {
	s.KeepStart()
	if s.head != nil {
		heldInMemory.Add(int64(-len(s.head)))
		s.head = nil
	}
}
