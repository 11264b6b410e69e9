package input

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

type decompressor func(io.Reader) (io.Reader, error)

// decompressors go by a file's first bytes, since stdin has no name and downloads often have the wrong one.
var decompressors = []struct {
	magic string
	open  decompressor
}{
	{"\x1f\x8b", func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }},
	{"\xfd7zXZ\x00", func(r io.Reader) (io.Reader, error) { return xz.NewReader(r) }},
	{"\x28\xb5\x2f\xfd", openZstd},
	{"\x50\x2a\x4d\x18", openZstd}, // pzstd starts with a frame to skip.
	{"BZh", func(r io.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil }},
}

func openZstd(r io.Reader) (io.Reader, error) {
	return zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
}

// decompressorFor returns nil if a file that starts with these bytes is not compressed.
func decompressorFor(start []byte) decompressor {
	// A plain tar starts with its first member's name, which may look like anything.
	const tarMagicAt = 257
	if len(start) > tarMagicAt && bytes.HasPrefix(start[tarMagicAt:], []byte("ustar")) {
		return nil
	}
	for _, candidate := range decompressors {
		if bytes.HasPrefix(start, []byte(candidate.magic)) {
			return candidate.open
		}
	}
	return nil
}

// readAhead decompresses on another CPU while files are written.
func readAhead(from io.Reader) io.ReadCloser {
	const blockSize = 1 << 20
	reader, writer := io.Pipe()
	go func() {
		blocks := bufio.NewWriterSize(writer, blockSize)
		// The structs hide the methods by which io.Copy would bypass the blocks.
		_, readErr := io.Copy(struct{ io.Writer }{blocks}, struct{ io.Reader }{from})
		_ = blocks.Flush() // It fails only once the reader has gone.
		writer.CloseWithError(readErr)
	}()
	return struct {
		io.Reader
		io.Closer
	}{bufio.NewReaderSize(reader, blockSize), reader}
}
