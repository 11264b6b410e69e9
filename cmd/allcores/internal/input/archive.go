package input

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"compress/bzip2"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

var (
	errTruncated = errors.New("the archive is truncated")
	errNotTar    = errors.New("it is not a tar (plain, gz, bz2, xz or zst) or zip archive, or it is damaged")
	errSparse    = errors.New("a member is sparse")
)

func truncated(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errTruncated
	}
	return err
}

// decompressors go by content, since stdin has no name and downloads often have the wrong one.
var decompressors = map[string]func(io.Reader) (io.Reader, error){
	"\x1f\x8b":         func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) },
	"\xfd7zXZ\x00":     func(r io.Reader) (io.Reader, error) { return xz.NewReader(r) },
	"\x28\xb5\x2f\xfd": newZstd,
	"\x50\x2a\x4d\x18": newZstd, // pzstd starts with a frame to skip
	"BZh":              func(r io.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil },
}

func newZstd(r io.Reader) (io.Reader, error) {
	return zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
}

func decompressorFor(start []byte) func(io.Reader) (io.Reader, error) {
	for magic, decompress := range decompressors {
		if isTar := len(start) > 262 && string(start[257:262]) == "ustar"; bytes.HasPrefix(start, []byte(magic)) && !isTar {
			return decompress
		}
	}
	return nil
}

// OpenArchive opens an archive, or with "-" a tar on stdin. One from a pipe can be unpacked only once.
func OpenArchive(name string) (*Tree, error) {
	t := &Tree{Name: name, Size: -1, file: os.Stdin}
	var err error
	if name == "-" {
		t.Name = "stdin"
	} else if t.file, err = os.Open(name); err != nil {
		return nil, err
	}
	if err := t.list(); err != nil {
		t.Close()
		return nil, fmt.Errorf("%s: %w", t.Name, truncated(err))
	}
	return t, nil
}

func (t *Tree) list() error {
	info, err := t.file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		t.stream = func(ctx context.Context, visit func(member) error) error {
			pipe := Interruptible(ctx, t.file)
			defer pipe.Close()
			return streamTar(pipe, visit)
		}
		return err
	}
	whole := func() *io.SectionReader { return io.NewSectionReader(t.file, 0, info.Size()) }
	start, _ := bufio.NewReader(whole()).Peek(512)
	var total tally
	add := func(m member) error {
		t.listed = append(t.listed, m)
		return total.add(m)
	}
	switch {
	case bytes.HasPrefix(start, []byte("PK\x03\x04")) || bytes.HasPrefix(start, []byte("PK\x05\x06")):
		err = listZip(whole(), add)
	case decompressorFor(start) == nil:
		if err = listTar(whole(), add); !errors.Is(err, errSparse) {
			break
		}
		fallthrough
	default:
		t.listed, t.stream = nil, func(_ context.Context, visit func(member) error) error { return streamTar(whole(), visit) }
		return nil
	}
	t.Size = total.bytes
	return err
}

// An endWatch notes whether its reader ran into the end.
type endWatch struct {
	io.Reader
	hitEnd bool
	cut    bool // a decompressor did, too early
}

func (p *endWatch) Read(b []byte) (int, error) {
	n, err := p.Reader.Read(b)
	p.hitEnd = p.hitEnd || n == 0 && len(b) > 0 && err == io.EOF
	p.cut = p.cut || errors.Is(err, io.ErrUnexpectedEOF)
	return n, err
}

// walkTar visits the members that can be unpacked. A regular file's content is next in the reader.
func walkTar(archive *tar.Reader, source *endWatch, visit func(member, *tar.Header) error) error {
	for first := true; ; first = false {
		header, err := archive.Next()
		switch {
		case err == io.EOF && source.hitEnd: // the reader takes a cut between two members for the end
			return errTruncated
		case err == io.EOF:
			return nil
		case errors.Is(err, tar.ErrHeader), first && !source.cut && errors.Is(err, io.ErrUnexpectedEOF):
			return errNotTar
		case err != nil && !errors.Is(err, tar.ErrInsecurePath):
			return truncated(err)
		}
		m := member{mode: header.FileInfo().Mode(), modified: header.ModTime, link: header.Linkname}
		switch header.Typeflag {
		case tar.TypeReg, tar.TypeGNUSparse, tar.TypeCont:
			m.size, m.link, m.open = header.Size, "", func() (io.ReadCloser, error) { return io.NopCloser(archive), nil }
		case tar.TypeLink:
			m.mode = m.mode.Perm()
			m.link, err = cleanName(m.link)
		case tar.TypeSymlink, tar.TypeDir:
		default: // devices, pipes, and headers such as that of git archive
			continue
		}
		if err == nil || errors.Is(err, tar.ErrInsecurePath) {
			m.name, err = cleanName(header.Name)
		}
		if err == nil {
			err = visit(m, header)
		}
		if err != nil {
			return err
		}
	}
}

// listTar reads only the headers, and notes where each file's content lies.
func listTar(file *io.SectionReader, add func(member) error) error {
	source := &endWatch{Reader: file}
	return walkTar(tar.NewReader(struct {
		io.Reader
		io.Seeker
	}{source, file}), source, func(m member, header *tar.Header) error {
		for key := range header.PAXRecords {
			if strings.HasPrefix(key, "GNU.sparse.") {
				return errSparse
			}
		}
		if header.Typeflag == tar.TypeGNUSparse {
			return errSparse
		}
		if m.open != nil {
			offset, _ := file.Seek(0, io.SeekCurrent) // cannot fail for a section
			size := m.size
			m.open = func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(file, offset, size)), nil }
		}
		return add(m)
	})
}

func streamTar(raw io.Reader, visit func(member) error) error {
	buffered := bufio.NewReaderSize(raw, 256<<10)
	start, _ := buffered.Peek(512)
	source := &endWatch{Reader: buffered}
	if decompress := decompressorFor(start); decompress != nil {
		plain, err := decompress(buffered)
		if err != nil {
			return truncated(err)
		}
		ahead := readAhead(plain)
		defer ahead.Close()
		source.Reader = ahead
	}
	if err := walkTar(tar.NewReader(source), source, func(m member, _ *tar.Header) error { return visit(m) }); err != nil {
		return err
	}
	// A compressor's checksum comes last.
	if _, err := io.CopyN(io.Discard, source, 1<<30); err != io.EOF {
		return cmp.Or(truncated(err), errNotTar)
	}
	return nil
}

// Interruptible reads a pipe whose writer may have stalled, until ctx ends.
func Interruptible(ctx context.Context, pipe io.Reader) io.ReadCloser {
	r, w := io.Pipe()
	go func() {
		defer context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })()
		_, err := io.CopyBuffer(w, struct{ io.Reader }{pipe}, make([]byte, 256<<10))
		w.CloseWithError(err)
	}()
	return r
}

// readAhead decompresses on another CPU while files are written.
func readAhead(from io.Reader) io.ReadCloser {
	r, w := io.Pipe()
	go func() {
		blocks := bufio.NewWriterSize(w, 1<<20)
		_, err := io.Copy(struct{ io.Writer }{blocks}, struct{ io.Reader }{from})
		w.CloseWithError(cmp.Or(blocks.Flush(), err))
	}()
	return struct {
		io.Reader
		io.Closer
	}{bufio.NewReaderSize(r, 1<<20), r}
}

func listZip(file *io.SectionReader, add func(member) error) error {
	archive, err := zip.NewReader(file, file.Size())
	if errors.Is(err, zip.ErrFormat) {
		return errTruncated // its list of members is at the end
	} else if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return err
	}
	archive.RegisterDecompressor(zstd.ZipMethodWinZip, zstd.ZipDecompressor())
	for _, f := range archive.File {
		name := f.Name
		if f.CreatorVersion>>8 == 0 { // some Windows tools write their own separator
			name = strings.ReplaceAll(name, `\`, "/")
		}
		m := member{mode: f.Mode(), modified: f.Modified}
		switch m.name, err = cleanName(name); {
		case err != nil:
		case f.Flags&1 != 0:
			err = fmt.Errorf("%s is encrypted", name)
		case m.mode.IsDir() || strings.HasSuffix(name, "/"):
			m.mode = fs.ModeDir
		case m.mode&fs.ModeSymlink != 0:
			m.link, err = readLink(f)
		default:
			m.size, m.open = int64(f.UncompressedSize64), f.Open
		}
		if err == nil {
			err = add(m)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func readLink(f *zip.File) (string, error) {
	content, err := f.Open()
	if err != nil {
		return "", err
	}
	defer content.Close()
	target, err := io.ReadAll(io.LimitReader(content, 4096))
	return string(target), err
}
