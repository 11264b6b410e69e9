//go:build unix

package executor

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
)

// A feed is the part of a block that has not been written to the job's stdin yet: header, then data, then part.
type feed struct {
	header, data []byte
	part         input.FilePart
	cannotSplice bool
}

func newFeed(block *input.Block) feed {
	return feed{header: block.Header, data: block.Data, part: block.Part()}
}

func (f *feed) isEmpty() bool { return len(f.header)+len(f.data) == 0 && f.part.Length == 0 }

// send gives a pipe as much as it has room for. An error means that the job cannot get its whole input.
func (f *feed) send(pipe descriptor) error {
	var err error
	switch {
	case len(f.header) > 0:
		f.header, err = writeSome(pipe, f.header)
	case len(f.data) > 0:
		f.data, err = writeSome(pipe, f.data)
	case f.part.Length > 0:
		err = f.sendFromFile(pipe)
	}
	switch {
	case errors.Is(err, unix.EINTR), errors.Is(err, unix.EAGAIN):
		return nil
	case errors.Is(err, unix.EPIPE): // The job has closed its stdin. It need not read all of it.
		*f = feed{}
		return nil
	default:
		return err
	}
}

func writeSome(pipe descriptor, data []byte) (rest []byte, err error) {
	n, err := unix.Write(int(pipe), data)
	return data[max(0, n):], os.NewSyscallError("write", err)
}

func (f *feed) sendFromFile(pipe descriptor) error {
	if !f.cannotSplice {
		n, err := splice(f.part, pipe)
		if n > 0 {
			f.part.Skip(n)
			return nil
		}
		if errors.Is(err, unix.EINTR) || errors.Is(err, unix.EAGAIN) {
			return err
		}
		f.cannotSplice = true // If something is really wrong, reading will show it.
	}
	buffer := make([]byte, min(f.part.Length, 256<<10))
	n, err := f.part.Read(buffer)
	f.data = buffer[:n]
	return err
}
