package input

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/zeebo/xxh3"
)

// convertAdvice works for nearly every format, since libarchive reads far more than Go's libraries do.
const convertAdvice = "if bsdtar can read it, use: bsdtar -cf - @ARCHIVE | allcores ... --from -"

var (
	errTruncated     = errors.New("the archive is truncated")
	errUnknownFormat = errors.New("it is not a tar (plain, gz, bz2, xz or zst) or zip archive; " + convertAdvice)
	errBadHeader     = errors.New("a member's header is damaged, or has a field that is not valid; " + convertAdvice)
	errDataAfterEnd  = errors.New("it has data after its end marker, so it is damaged, " +
		"or is several archives joined together, which tar --ignore-zeros can unpack")
)

func asTruncation(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errTruncated
	}
	return err
}

// OpenArchive opens an archive. The name Stdin means a tar on stdin. An archive from a pipe can be unpacked only once.
func OpenArchive(name string) (*Tree, error) {
	t := &Tree{Name: "stdin", Size: -1, archive: os.Stdin}
	if name != Stdin {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		t.Name = name
		t.archive = file
	}
	if err := t.listArchive(); err != nil {
		t.Close()
		return nil, fmt.Errorf("%s: %w", t.Name, asTruncation(err))
	}
	return t, nil
}

// listArchive sets t.members if the members can be read in any order. Otherwise it sets t.stream.
func (t *Tree) listArchive() error {
	info, err := t.archive.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		t.stream = func(ctx context.Context, visit func(member) error) (uint64, error) {
			pipe := Interruptible(ctx, t.archive)
			defer pipe.Close()
			return streamTar(pipe, visit)
		}
		return nil
	}

	t.archiveOrigin = originOf(info)
	whole := func() *io.SectionReader { return io.NewSectionReader(t.archive, 0, info.Size()) }
	var total tally
	add := func(m member) error {
		t.members = append(t.members, m)
		return total.add(m)
	}
	start, _ := bufio.NewReader(whole()).Peek(tarBlock) // A shorter file gives what it has.
	_, isCompressed := compressionOf(start)
	switch {
	case isCompressed:
		err = errNeedsStream
	case hasZipMagic(start):
		err = listZip(whole(), errTruncated, add) // The list of members is at the end.
	default:
		err = listTar(whole(), add)
	}
	if errors.Is(err, errUnknownFormat) {
		err = listZip(whole(), errUnknownFormat, add) // A zip that unpacks itself starts with a program.
	}
	if errors.Is(err, errNeedsStream) {
		t.members = nil
		t.stream = func(_ context.Context, visit func(member) error) (uint64, error) {
			return streamTar(whole(), visit)
		}
		return nil
	}
	t.Size = total.bytes
	return err
}

// Hash identifies the content of an archive that has been unpacked.
func (t *Tree) Hash() (uint64, error) {
	if t.stream != nil {
		return t.streamHash, nil
	}
	info, err := t.archive.Stat()
	if err != nil {
		return 0, err
	}
	hash := xxh3.New()
	_, err = io.CopyBuffer(hash, io.NewSectionReader(t.archive, 0, info.Size()), make([]byte, 256<<10))
	return hash.Sum64(), err
}

// cleanName makes a stored name relative, as tar does, and refuses one that leads outside.
func cleanName(name string) (string, error) {
	clean := path.Clean(strings.TrimLeft(name, "/"))
	if clean != "." && !filepath.IsLocal(clean) {
		return "", fmt.Errorf("the member %q would lie outside the archive's directory", name)
	}
	return clean, nil
}

// Interruptible returns a reader of pipe that fails as soon as ctx ends, even if the pipe's writer has stalled.
func Interruptible(ctx context.Context, pipe io.Reader) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() {
		stopWatching := context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
		defer stopWatching()
		// The struct hides a file's WriteTo, which would bring its own small buffer.
		_, err := io.CopyBuffer(writer, struct{ io.Reader }{pipe}, make([]byte, 256<<10))
		writer.CloseWithError(err)
	}()
	return reader
}
