//go:build linux && (amd64 || arm64)

package forkserver

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// longestAnswer is far more than any fork takes. It only keeps a child that was killed early from hanging its slot.
const longestAnswer = time.Minute

// A Copy is a loaded program that waits for jobs. One goroutine at a time may use it.
type Copy struct {
	pid             int
	isReaped        bool
	trigger, socket int    // These are our ends of the sockets that plan describes.
	argumentsStart  uint64 // argumentsStart is the address at which a child receives its arguments.
	// files has the program, and all that was looked for while it loaded.
	files []stampedFile
}

// Fits reports whether the copy can take these arguments, with the name first.
func (c *Copy) Fits(args []string) bool {
	size := 0
	for _, arg := range args {
		size += len(arg) + 1
		if strings.Contains(arg, "\x00") {
			return false
		}
	}
	return size+len(args)*wordSize <= argumentRoom
}

// IsStale reports whether a fresh process might load something else.
func (c *Copy) IsStale() bool {
	return slices.ContainsFunc(c.files, stampedFile.hasChanged)
}

// Fork starts a job as a child of this process, in a process group of its own. files has its stdin, stdout and stderr.
// After an error, only Close may follow.
func (c *Copy) Fork(args []string, files []uintptr) (pid int, err error) {
	rights := unix.UnixRights(int(files[0]), int(files[1]), int(files[2]))
	if err := unix.Sendmsg(c.socket, encodeJob(args, c.argumentsStart), rights, nil, unix.MSG_NOSIGNAL); err != nil {
		return 0, err
	}
	if err := unix.Send(c.trigger, []byte{0}, unix.MSG_NOSIGNAL); err != nil {
		return 0, err
	}

	var reply [replySize]byte
	size, err := unix.Read(c.socket, reply[:])
	for errors.Is(err, unix.EINTR) {
		size, err = unix.Read(c.socket, reply[:])
	}
	switch {
	case errors.Is(err, unix.EAGAIN):
		return 0, ErrNoAnswer
	case err != nil:
		return 0, err
	case size != replySize:
		return 0, unix.ECONNRESET
	}
	result := int64(binary.NativeEndian.Uint64(reply[:]))
	pid = int(binary.NativeEndian.Uint64(reply[wordSize:]))
	if result >= 0 {
		return pid, nil
	}
	if pid != c.pid {
		_, _ = wait(pid) // The child exits by itself, and its status says no more than the reply.
	}
	return 0, unix.Errno(-result)
}

// Close ends the copy. Its jobs go on.
func (c *Copy) Close() {
	_ = unix.Close(c.trigger) // One that was never opened is -1.
	_ = unix.Close(c.socket)
	for c.pid != 0 && !c.isReaped {
		_ = unix.Kill(c.pid, unix.SIGKILL)
		status, err := wait(c.pid) // One that is still traced may report a stop first.
		c.isReaped = err != nil || !status.Stopped()
	}
}
