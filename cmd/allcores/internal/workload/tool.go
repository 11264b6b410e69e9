package workload

// This file has the tool that the workload Jobs runs, and its inputs. A file's name holds a hash of its content, so
// that the tool can check that it got the right bytes.

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/twmb/murmur3"
)

// meanFileSize makes 15,000 files the published 1 GB.
const meanFileSize = 66_667

// Tool stands in for a compiler. It computes for a time that follows its file's size.
type Tool struct {
	File string `arg:""`
}

// NewTrial implements Workload.
func (t *Tool) NewTrial(context.Context, *Env) (*Trial, error) {
	content, err := os.ReadFile(t.File)
	if err != nil {
		return nil, err
	}
	var result uint64
	return &Trial{
		Run: func(context.Context, *Measurement) error {
			result = hashBytes(0, 4*len(content), allocate(8))
			return nil
		},
		Answer: func() (string, error) {
			name := filepath.Base(t.File)
			number, _, _ := strings.Cut(name, "-")
			if _, err := checkAnswer(inputName(number, content), name); err != nil {
				return "", err
			}
			return fmt.Sprintf("%s %d", name, result), nil
		},
	}, nil
}

func inputName(number string, content []byte) string {
	return fmt.Sprintf("%s-%016x", number, murmur3.Sum64(content))
}

// createArchive makes a tar file of inputs for the tool. They are random, but the same each time.
func createArchive(path string, files int) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	err = writeArchive(file, files)
	return errors.Join(err, file.Close())
}

func writeArchive(w io.Writer, files int) error {
	archive := tar.NewWriter(w)
	source := rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	buffer := make([]byte, 2*meanFileSize)
	for i := range files {
		content := buffer[:random.IntN(len(buffer))]
		_, _ = source.Read(content) // It never fails.
		header := &tar.Header{Name: inputName(strconv.Itoa(i), content), Size: int64(len(content)), Mode: 0o644}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(content); err != nil {
			return err
		}
	}
	return archive.Close()
}
