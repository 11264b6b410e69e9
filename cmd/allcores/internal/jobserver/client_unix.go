//go:build unix

package jobserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// A Client takes tokens from a jobserver. It implements job.Tokens.
type Client struct {
	// reader and writer are the ends of the pipe. reader is non-blocking if the system can give this process a
	// descriptor whose mode other programs do not share.
	reader, writer int
	// A byte on this second pipe interrupts waitForToken, when the implicit token is free again or a context has ended.
	wakeReader, wakeWriter *os.File

	// implicit holds the token that was taken to start this process, while no job is using it.
	implicit chan struct{}
	// turn is a lock that lets one caller at a time wait for a token.
	turn chan struct{}

	mu       sync.Mutex
	held     []byte // held has the tokens that were read from the pipe.
	isClosed bool
}

// Connect joins a jobserver. Close must follow. The descriptors stay open, for the jobs and until the process ends.
func Connect(offer Offer) (*Client, error) {
	c := &Client{implicit: make(chan struct{}, 1), turn: make(chan struct{}, 1)}
	c.implicit <- struct{}{}
	var err error
	if path, isFIFO := strings.CutPrefix(offer.Auth, "fifo:"); isFIFO {
		err = c.openFIFO(path)
	} else {
		err = c.adoptPipe(offer.Auth)
	}
	if err != nil {
		return nil, err
	}
	c.wakeReader, c.wakeWriter, err = os.Pipe()
	return c, err
}

func (c *Client) openFIFO(path string) error {
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return &os.PathError{Op: "open", Path: path, Err: err}
	}
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil || stat.Mode&unix.S_IFMT != unix.S_IFIFO {
		_ = unix.Close(fd)
		return fmt.Errorf("%s is not a named pipe", path)
	}
	c.reader = fd
	c.writer = fd
	return nil
}

// adoptPipe uses the inherited descriptors that auth names. It checks them first, since make names them even when it
// has closed them, and their numbers may belong to other files by now.
func (c *Client) adoptPipe(auth string) error {
	if _, err := fmt.Sscanf(auth, "%d,%d", &c.reader, &c.writer); err != nil {
		return fmt.Errorf("%q is neither two file descriptors nor fifo:PATH", auth)
	}
	readEnd, canRead := inheritedPipe(c.reader, unix.O_WRONLY)
	writeEnd, canWrite := inheritedPipe(c.writer, unix.O_RDONLY)
	// Only on Linux do the two ends of a pipe share an inode number.
	isOnePipe := readEnd.Dev == writeEnd.Dev && readEnd.Ino == writeEnd.Ino || runtime.GOOS != "linux"
	if !canRead || !canWrite || !isOnePipe {
		return ErrNotInherited
	}
	// A read must not block, since another program may take the token between poll and read. O_NONBLOCK on the
	// inherited descriptor would affect those programs too, so the pipe is opened anew where /proc allows that.
	const flags = unix.O_RDONLY | unix.O_NONBLOCK | unix.O_CLOEXEC
	if own, err := unix.Open(fmt.Sprint("/proc/self/fd/", c.reader), flags, 0); err == nil {
		c.reader = own
	}
	return nil
}

// inheritedPipe reports whether fd is an inherited end of a pipe, with an access mode other than wrongMode.
func inheritedPipe(fd, wrongMode int) (stat unix.Stat_t, ok bool) {
	const lowest = 3 // The standard streams are often pipes, and never a jobserver.
	fdFlags, fdErr := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
	mode, modeErr := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	statErr := unix.Fstat(fd, &stat)
	if fd < lowest || fdErr != nil || modeErr != nil || statErr != nil {
		return stat, false
	}
	// All that Go opens is closed on exec, and nothing that is inherited can be.
	isInherited := fdFlags&unix.FD_CLOEXEC == 0
	isPipe := stat.Mode&unix.S_IFMT == unix.S_IFIFO
	return stat, isInherited && isPipe && mode&unix.O_ACCMODE != wrongMode
}

// Take implements job.Tokens.
func (c *Client) Take(ctx context.Context) (giveBack func(), err error) {
	select {
	case c.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	defer func() { <-c.turn }()
	stopWatching := context.AfterFunc(ctx, c.wake)
	defer stopWatching()

	for ctx.Err() == nil {
		select {
		case <-c.implicit:
			return c.giveBack, nil
		default:
		}
		hasToken, err := c.waitForToken()
		if err != nil {
			return nil, fmt.Errorf("make's jobserver: %w", err)
		}
		if hasToken {
			return c.giveBack, nil
		}
	}
	return nil, context.Cause(ctx)
}

func (c *Client) wake() { _, _ = c.wakeWriter.Write([]byte{0}) }

// waitForToken reads a token from the pipe. It returns without one if it is woken, or if another program takes the
// token first.
func (c *Client) waitForToken() (hasToken bool, err error) {
	watched := []unix.PollFd{
		{Fd: int32(c.reader), Events: unix.POLLIN},
		{Fd: int32(c.wakeReader.Fd()), Events: unix.POLLIN},
	}
	if _, err := unix.Poll(watched, -1); err != nil {
		return false, unlessTransient(err)
	}
	if watched[1].Revents != 0 {
		_, err := c.wakeReader.Read(make([]byte, 64))
		return false, err
	}
	token := make([]byte, 1)
	n, err := unix.Read(c.reader, token)
	if err != nil {
		return false, unlessTransient(err)
	}
	if n == 0 {
		return false, io.ErrUnexpectedEOF
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.isClosed {
		c.write(token)
		return false, os.ErrClosed
	}
	c.held = append(c.held, token[0])
	return true, nil
}

func unlessTransient(err error) error {
	if errors.Is(err, unix.EINTR) || errors.Is(err, unix.EAGAIN) {
		return nil
	}
	return err
}

// giveBack releases one token. It returns a token to the pipe if it holds any, whichever token the job began with,
// since other programs cannot use the implicit one.
func (c *Client) giveBack() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if last := len(c.held) - 1; last >= 0 {
		c.write(c.held[last:])
		c.held = c.held[:last]
		return
	}
	if !c.isClosed {
		c.implicit <- struct{}{}
		if len(c.turn) > 0 {
			c.wake()
		}
	}
}

// write puts tokens back into the pipe. It cannot block, since the pipe has held them before.
func (c *Client) write(tokens []byte) {
	_, err := unix.Write(c.writer, tokens)
	for errors.Is(err, unix.EINTR) {
		_, err = unix.Write(c.writer, tokens)
	}
}

// Close gives back all tokens, also those of jobs that still run. It may be called from any goroutine, and again.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.held) > 0 {
		c.write(c.held)
	}
	c.held = nil
	c.isClosed = true
}
