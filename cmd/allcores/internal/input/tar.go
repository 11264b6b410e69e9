package input

import (
	"archive/tar"
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/zeebo/xxh3"
)

const tarBlock = 512

// errNeedsStream says that an archive's members cannot be read in place.
var errNeedsStream = errors.New("the archive must be read from start to end")

func hasTarMagic(start []byte) bool {
	const magicAt = 257
	return len(start) > magicAt && bytes.HasPrefix(start[magicAt:], []byte("ustar"))
}

// A tarSource notes where and how its reader ended, which archive/tar does not tell.
type tarSource struct {
	io.Reader
	offset int64
	hitEnd bool
}

func (s *tarSource) Read(buffer []byte) (int, error) {
	n, err := s.Reader.Read(buffer)
	s.offset += int64(n)
	if n == 0 && len(buffer) > 0 && err == io.EOF {
		s.hitEnd = true
	}
	return n, err
}

// Seek lets archive/tar skip a member's content in a file.
func (s *tarSource) Seek(offset int64, whence int) (int64, error) {
	file, canSeek := s.Reader.(io.Seeker)
	if !canSeek {
		return -1, errors.ErrUnsupported
	}
	var err error
	s.offset, err = file.Seek(offset, whence)
	return s.offset, err
}

// checkEnd checks that a proper end marker follows the last member, whose content ends at lastEnd.
func (s *tarSource) checkEnd(lastEnd int64) error {
	// archive/tar also takes a cut between two members for the end. A whole tar has two blocks of zeros there, or
	// from some writers one.
	blocksUsed := (lastEnd + tarBlock - 1) / tarBlock
	if s.hitEnd && s.offset != (blocksUsed+1)*tarBlock {
		return errTruncated
	}
	// Reading the rest also makes a decompressor check its sum.
	return expectOnlyZeros(s)
}

// expectOnlyZeros reads to the end, and fails unless all of that is padding.
func expectOnlyZeros(rest io.Reader) error {
	const mostPadding = 1 << 30
	buffer := make([]byte, 64<<10)
	for read := 0; read < mostPadding; {
		n, err := rest.Read(buffer)
		read += n
		if bytes.Count(buffer[:n], []byte{0}) != n {
			return errDataAfterEnd
		}
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return err
		}
	}
	return errDataAfterEnd
}

// walkTar visits the members that can be unpacked. A regular file's content is next in the reader.
func walkTar(reader io.Reader, visit func(member, *tar.Header) error) error {
	source := &tarSource{Reader: reader}
	archive := tar.NewReader(source)
	var lastEnd int64
	for {
		header, err := archive.Next()
		isFirst := lastEnd == 0
		switch {
		case err == io.EOF:
			return source.checkEnd(lastEnd)
		case isFirst && (errors.Is(err, tar.ErrHeader) || errors.Is(err, io.ErrUnexpectedEOF)):
			return errUnknownFormat
		case errors.Is(err, tar.ErrHeader):
			return errBadHeader
		case err != nil && !errors.Is(err, tar.ErrInsecurePath): // cleanName judges the path.
			return asTruncation(err)
		}
		lastEnd = source.offset + header.Size
		m, canUnpack, err := tarMember(archive, header)
		if err != nil {
			return err
		}
		if canUnpack {
			if err := visit(m, header); err != nil {
				return err
			}
		}
		if m.open == nil || isSparse(header) {
			// Here the header's size is not what the archive holds.
			if _, err := io.Copy(io.Discard, archive); err != nil {
				return asTruncation(err)
			}
			lastEnd = source.offset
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
	return walkTar(file, func(m member, header *tar.Header) error {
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
	if hasZipMagic(start) {
		return 0, errors.New("a zip cannot be read from a pipe, since its list of members comes last: name the file")
	}
	var plain io.Reader = buffered
	if compression, isCompressed := compressionOf(start); isCompressed {
		decompressed, err := compression.decompress(buffered)
		if err != nil {
			return 0, err
		}
		ahead := readAhead(decompressed)
		defer ahead.Close()
		plain = ahead
	}
	hash := xxh3.New()
	err := walkTar(io.TeeReader(plain, hash), func(m member, _ *tar.Header) error { return visit(m) })
	return hash.Sum64(), err
}
