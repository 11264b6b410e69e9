//go:build unix

package executor

import (
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/allcores/allcores/cmd/allcores/internal/job"
)

// A descriptor is a file's number, or closed. poll passes over a closed one.
type descriptor int

const closed descriptor = -1

func (d *descriptor) close() {
	if *d != closed {
		_ = unix.Close(int(*d)) // Closing a pipe loses nothing.
		*d = closed
	}
}

type pipe struct{ read, write descriptor }

var noPipe = pipe{read: closed, write: closed}

var (
	devNull = sync.OnceValues(func() (int, error) { return unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0) })
	buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}
)

// streams are a job's stdin, stdout and stderr.
type streams struct {
	input   pipe
	unsent  feed
	outputs [2]output
	// err is the first failure to copy. Nothing is copied after it.
	err error
}

type output struct {
	pipe
	to io.Writer
}

// open makes the pipes that a spec needs, and returns the job's first three descriptors.
func (s *streams) open(spec *job.Spec) ([]uintptr, error) {
	*s = streams{input: noPipe, outputs: [2]output{{noPipe, spec.Stdout}, {noPipe, spec.Stderr}}}
	null, err := devNull()
	if err != nil {
		return nil, err
	}
	files := []uintptr{uintptr(null), uintptr(null), uintptr(null)}
	if spec.StdinFile != "" {
		file, err := unix.Open(spec.StdinFile, unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err != nil {
			return nil, &os.PathError{Op: "open", Path: spec.StdinFile, Err: err}
		}
		s.input.read = descriptor(file)
		files[0] = uintptr(file)
	} else if spec.Stdin != nil {
		s.unsent = newFeed(spec.Stdin)
		s.input, err = openPipe()
		if err != nil {
			return nil, err
		}
		enlarge(s.input.write)
		// A job that prints before it has read all its input must not block the thread that takes its output.
		if err := unix.SetNonblock(int(s.input.write), true); err != nil {
			return nil, err
		}
		files[0] = uintptr(s.input.read)
	}
	for i, file := range []*os.File{spec.StdoutFile, spec.StderrFile} {
		out := &s.outputs[i]
		if file != nil {
			files[1+i] = file.Fd()
			continue
		}
		if out.to == nil {
			continue
		}
		out.pipe, err = openPipe()
		if err != nil {
			return nil, err
		}
		files[1+i] = uintptr(out.write)
	}
	return files, nil
}

// poll waits until a stream or exit is ready, and copies what it can. A timeout of -1 milliseconds means no limit.
func (s *streams) poll(exit descriptor, milliseconds int) (hasExited, isIdle bool) {
	watched := [...]unix.PollFd{
		{Fd: int32(s.outputs[0].read), Events: unix.POLLIN},
		{Fd: int32(s.outputs[1].read), Events: unix.POLLIN},
		{Fd: int32(s.input.write), Events: unix.POLLOUT},
		{Fd: int32(exit), Events: unix.POLLIN},
	}
	ready, err := unix.Poll(watched[:], milliseconds)
	if errors.Is(err, unix.EINTR) {
		return false, false
	}
	if err != nil {
		s.err = os.NewSyscallError("poll", err)
		return false, false
	}
	for i := range s.outputs {
		if watched[i].Revents != 0 && s.err == nil {
			s.err = s.outputs[i].copyOnce(watched[i].Revents)
		}
	}
	if watched[2].Revents != 0 && s.err == nil {
		s.err = s.unsent.send(s.input.write)
		// After an error the pipe stays open, or the job would take a part of its input for the whole.
		if s.err == nil && s.unsent.isEmpty() {
			s.input.write.close()
		}
	}
	return watched[3].Revents != 0, ready == 0
}

// drain copies output, and reports whether the output has ended. It gives up once nothing has come for as long as
// patience, or once it has read more than the pipes could have held.
func (s *streams) drain(patience time.Duration) bool {
	const mostReads = 32 // Linux lets a job enlarge a pipe to 16 buffers.
	for range mostReads {
		if s.hasEnded() {
			break
		}
		if _, isIdle := s.poll(closed, int(patience.Milliseconds())); isIdle {
			break
		}
	}
	return s.hasEnded()
}

func (s *streams) hasEnded() bool {
	return s.err != nil || s.outputs[0].read == closed && s.outputs[1].read == closed
}

func (o *output) copyOnce(events int16) error {
	if events&unix.POLLIN == 0 {
		o.read.close()
		return nil
	}
	buffer := buffers.Get().(*[64 << 10]byte)
	defer buffers.Put(buffer)
	n, err := unix.Read(int(o.read), buffer[:])
	if errors.Is(err, unix.EINTR) {
		return nil
	}
	if err != nil {
		return os.NewSyscallError("read", err)
	}
	if n == 0 {
		o.read.close()
		return nil
	}
	_, err = o.to.Write(buffer[:n])
	return err
}

// outputIDs returns the inode numbers of the output pipes that are still open.
func (s *streams) outputIDs() []uint64 {
	var ids []uint64
	for _, out := range s.outputs {
		var stat unix.Stat_t
		if err := unix.Fstat(int(out.read), &stat); err == nil {
			ids = append(ids, stat.Ino)
		}
	}
	return ids
}

func (s *streams) closeJobEnds() {
	s.input.read.close()
	s.outputs[0].write.close()
	s.outputs[1].write.close()
}

func (s *streams) close() {
	s.closeJobEnds()
	s.input.write.close()
	s.outputs[0].read.close()
	s.outputs[1].read.close()
}
