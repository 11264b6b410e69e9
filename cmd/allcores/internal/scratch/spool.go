package scratch

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

const (
	spoolMemory = 256 << 10 // for one spool
	totalMemory = 8 << 20   // for all
	alwaysHeld  = 256       // a file's name would take as much
	// diskReserve is left free, so that a runaway job does not take the machine down.
	diskReserve = 64 << 20
	checkEvery  = 8 << 20
)

var heldInMemory atomic.Int64

// ErrTooLarge is the cause when a spool refuses more.
var ErrTooLarge = errors.New("its output is too large")

// A Spool holds bytes in memory while they are few, and the rest in a file.
type Spool struct {
	Dir   *Dir
	Limit int64 // 0 for none

	head    []byte
	file    *os.File // nil while parked
	name    string
	spilled int64
}

// Size returns the number of bytes held.
func (s *Spool) Size() int64 { return int64(len(s.head)) + s.spilled }

func (s *Spool) Write(p []byte) (int, error) {
	size := s.Size() + int64(len(p))
	if s.Limit > 0 && size > s.Limit {
		return 0, fmt.Errorf("%w: it passed %s (--max-output)", ErrTooLarge, text.Size(s.Limit))
	}
	if s.name == "" && (size <= alwaysHeld || size <= spoolMemory && heldInMemory.Load() < totalMemory) {
		heldInMemory.Add(int64(len(p)))
		s.head = append(s.head, p...)
		return len(p), nil
	}
	dir, err := s.Dir.Path()
	if err == nil && s.name == "" {
		if s.file, err = os.CreateTemp(dir, "output-"); err == nil {
			s.name = s.file.Name()
		}
	}
	if err != nil {
		return 0, fmt.Errorf("cannot hold its output: %w", err)
	}
	if s.spilled/checkEvery != (s.spilled+int64(len(p)))/checkEvery && FreeSpace(dir) < diskReserve {
		return 0, fmt.Errorf("%w: after %s, the disk of %s is nearly full (TMPDIR chooses the place)", ErrTooLarge, text.Size(size), dir)
	}
	n, err := s.file.Write(p)
	if s.spilled += int64(n); err != nil {
		return n, fmt.Errorf("cannot hold its output: %w", err)
	}
	return n, nil
}

// Park ends the writing. Any number of parked spools can wait without a file descriptor each.
func (s *Spool) Park() (err error) {
	if s.file != nil {
		err, s.file = s.file.Close(), nil
	}
	return err
}

// Read calls f with a reader of all the bytes.
func (s *Spool) Read(f func(io.Reader) error) error {
	if s.name == "" {
		return f(bytes.NewReader(s.head))
	}
	file, err := os.Open(s.name)
	if err != nil {
		return err
	}
	defer file.Close()
	return f(io.MultiReader(bytes.NewReader(s.head), struct{ io.Reader }{file}))
}

// WriteTo implements io.WriterTo, without using the bytes up.
func (s *Spool) WriteTo(w io.Writer) (n int64, err error) {
	if s.Size() > 0 {
		err = s.Read(func(r io.Reader) (err error) { n, err = io.Copy(w, r); return err })
	}
	return n, err
}

// DropSpill keeps only the start, which is in memory.
func (s *Spool) DropSpill() {
	if s.name != "" {
		_ = cmp.Or(s.Park(), os.Remove(s.name)) // the directory goes in the end
		s.name, s.spilled = "", 0
	}
}

// Reset empties the spool.
func (s *Spool) Reset() {
	s.DropSpill()
	if s.head != nil {
		heldInMemory.Add(int64(-len(s.head)))
		s.head = nil
	}
}
