//go:build unix

package jobserver

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/allcores/allcores/cmd/allcores/internal/store"
)

// Serve makes a jobserver for so many jobs, which lasts as long as the process. A named pipe goes into scratch. inherit
// must return the number under which all later jobs get a file.
func Serve(jobs int, style Style, scratch *store.TempDir, inherit func(*os.File) (int, error)) (Offer, error) {
	tokens := bytes.Repeat([]byte("+"), jobs-1)
	if style == FIFO {
		path, err := makeFIFO(scratch, tokens)
		return Offer{Auth: "fifo:" + path, Jobs: jobs}, err
	}

	readEnd, writeEnd, err := os.Pipe()
	if err != nil {
		return Offer{}, err
	}
	defer readEnd.Close()
	defer writeEnd.Close()
	_, fillErr := writeEnd.Write(tokens)
	reader, readErr := inherit(readEnd)
	writer, writeErr := inherit(writeEnd)
	return Offer{Auth: fmt.Sprintf("%d,%d", reader, writer), Jobs: jobs}, errors.Join(fillErr, readErr, writeErr)
}

func makeFIFO(scratch *store.TempDir, tokens []byte) (string, error) {
	dir, err := scratch.Path()
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "jobserver")
	if err := unix.Mkfifo(path, 0o600); err != nil {
		return "", &os.PathError{Op: "mkfifo", Path: path, Err: err}
	}
	// This is never closed, since a named pipe forgets its content once nobody has it open.
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err == nil {
		_, err = unix.Write(fd, tokens)
	}
	return path, os.NewSyscallError("write", err)
}
