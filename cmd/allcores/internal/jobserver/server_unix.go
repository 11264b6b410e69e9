//go:build unix

package jobserver

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/allcores/allcores/cmd/allcores/internal/store"
)

// Serve makes a jobserver that allows this many jobs at once, and lasts as long as the process. A named pipe goes into
// scratch. For an unnamed pipe, inherit must pass a file on to all later jobs, and return its descriptor in them.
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
	if _, err := writeEnd.Write(tokens); err != nil {
		return Offer{}, err
	}
	reader, err := inherit(readEnd)
	if err != nil {
		return Offer{}, err
	}
	writer, err := inherit(writeEnd)
	if err != nil {
		return Offer{}, err
	}
	return Offer{Auth: fmt.Sprintf("%d,%d", reader, writer), Jobs: jobs}, nil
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
	if err != nil {
		return "", &os.PathError{Op: "open", Path: path, Err: err}
	}
	_, err = unix.Write(fd, tokens)
	return path, os.NewSyscallError("write", err)
}
