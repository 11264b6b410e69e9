package store

import (
	"io"
	"os"
)

// OpenPlain opens a regular file for reading. os.Open would spend five system calls on trying to make it pollable.
func OpenPlain(path string) (*os.File, error) { return openPlain(path, os.O_RDONLY) }

// CreatePlain is OpenPlain for a new file. It fails if the name is taken.
func CreatePlain(path string) (*os.File, error) {
	return openPlain(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
}

// CopyFile makes a new file with the bytes of another.
func CopyFile(source, target string) error {
	from, err := OpenPlain(source)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := CreatePlain(target)
	if err != nil {
		return err
	}
	defer to.Close()
	if _, err := io.Copy(to, from); err != nil {
		return err
	}
	return to.Close()
}
