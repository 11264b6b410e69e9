package input

import (
	"archive/tar"
	"bufio"
	"errors"
	"io"
	"strings"

	"github.com/zeebo/xxh3"
)

const tarBlock = 512

// errNeedsStream says that an archive's members cannot be read in place.
var errNeedsStream = errors.New("the archive must be read from start to end")

// An endWatcher notes how its reader ended, which archive/tar does not tell.
type endWatcher struct {
	io.Reader
	hitEnd bool
	wasCut bool // wasCut is true if a decompressor ran out of input.
}

func (w *endWatcher) Read(buffer []byte) (int, error) {
	n, err := w.Reader.Read(buffer)
	if n == 0 && len(buffer) > 0 && err == io.EOF {
		w.hitEnd = true
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		w.wasCut = true
	}
	return n, err
}

// walkTar visits the members that can be unpacked. A regular file's content is next in the reader.
func walkTar(archive *tar.Reader, source *endWatcher, visit func(member, *tar.Header) error) error {
	for isFirst := true; ; isFirst = false {
		header, err := archive.Next()
		switch {
		case err == io.EOF && source.hitEnd: // The reader takes a cut between two members for the end.
			return errTruncated
		case err == io.EOF:
			return nil
		case errors.Is(err, tar.ErrHeader), isFirst && !source.wasCut && errors.Is(err, io.ErrUnexpectedEOF):
			return errNotTar
		case err != nil && !errors.Is(err, tar.ErrInsecurePath): // cleanName judges the path.
			return asTruncation(err)
		}
		m, canUnpack, err := tarMember(archive, header)
		if err != nil {
			return err
		}
		if !canUnpack {
			continue
		}
		if err := visit(m, header); err != nil {
			return err
		}
	}
}

func tarMember(archive *tar.Reader, header *tar.Header) (m member, canUnpack bool, err error) {
	m = member{mode: header.FileInfo().Mode(), modified: header.ModTime}
	switch header.Typeflag {
	case tar.TypeReg, tar.TypeGNUSparse, tar.TypeCont:
		m.size = header.Size
		m.open = func() (io.ReadCloser, error) { return io.NopCloser(archive), nil }
	case tar.TypeLink:
		m.mode = m.mode.Perm()
		m.link, err = cleanName(header.Linkname)
		if err != nil {
			return m, false, err
		}
	case tar.TypeSymlink:
		m.link = header.Linkname
	case tar.TypeDir:
	default: // These are devices, pipes, and headers such as that of git archive.
		return m, false, nil
	}
	m.name, err = cleanName(header.Name)
	return m, true, err
}

// listTar reads only the headers, and notes where each file's content lies.
func listTar(file *io.SectionReader, add func(member) error) error {
	source := &endWatcher{Reader: file}
	seekable := struct {
		io.Reader
		io.Seeker
	}{source, file}
	return walkTar(tar.NewReader(seekable), source, func(m member, header *tar.Header) error {
		if isSparse(header) {
			return errNeedsStream
		}
		if m.open != nil {
			offset, _ := file.Seek(0, io.SeekCurrent) // It cannot fail for a section.
			size := m.size
			m.open = func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(file, offset, size)), nil }
		}
		return add(m)
	})
}

func isSparse(header *tar.Header) bool {
	for key := range header.PAXRecords {
		if strings.HasPrefix(key, "GNU.sparse.") {
			return true
		}
	}
	return header.Typeflag == tar.TypeGNUSparse
}

// streamTar visits the members of a tar that may be compressed, and returns a hash of the plain tar.
func streamTar(raw io.Reader, visit func(member) error) (uint64, error) {
	buffered := bufio.NewReaderSize(raw, 256<<10)
	start, _ := buffered.Peek(tarBlock) // A shorter stream gives what it has.
	var plain io.Reader = buffered
	if decompress := decompressorFor(start); decompress != nil {
		decompressed, err := decompress(buffered)
		if err != nil {
			return 0, asTruncation(err)
		}
		ahead := readAhead(decompressed)
		defer ahead.Close()
		plain = ahead
	}
	hash := xxh3.New()
	source := &endWatcher{Reader: io.TeeReader(plain, hash)}
	err := walkTar(tar.NewReader(source), source, func(m member, _ *tar.Header) error { return visit(m) })
	if err != nil {
		return 0, err
	}
	// A compressor's checksum comes last, so the rest is read too. No real tar has a gigabyte of padding.
	_, err = io.CopyN(io.Discard, source, 1<<30)
	if err == nil {
		return 0, errNotTar
	}
	if err != io.EOF {
		return 0, asTruncation(err)
	}
	return hash.Sum64(), nil
}
