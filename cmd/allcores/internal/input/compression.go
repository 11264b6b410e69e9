package input

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

// A compression is one way to compress a stream.
type compression struct {
	magic string
	open  func(io.Reader) (io.Reader, error)
	// noNextStream is the reader's error when a whole stream is followed by something that is not another.
	noNextStream error
}

// compressions are recognised by a file's first bytes, since stdin has no name and downloads often have the wrong one.
var compressions = []compression{
	{"\x1f\x8b", openGzip, gzip.ErrHeader},
	{"\xfd7zXZ\x00", openXz, nil}, // Its format allows for padding.
	{"\x28\xb5\x2f\xfd", openZstd, zstd.ErrMagicMismatch},
	{"\x50\x2a\x4d\x18", openZstd, zstd.ErrMagicMismatch}, // pzstd starts with a frame to skip.
	{"BZh", openBzip2, bzip2.StructuralError("bad magic value in continuation file")},
}

func openGzip(r io.Reader) (io.Reader, error)  { return gzip.NewReader(r) }
func openXz(r io.Reader) (io.Reader, error)    { return xz.NewReader(r) }
func openBzip2(r io.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil }

func openZstd(r io.Reader) (io.Reader, error) {
	const largestWindow = 1 << 31 // This is that of zstd --long=31.
	return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(largestWindow))
}

// compressionOf returns false if a file that starts with these bytes is not compressed.
func compressionOf(start []byte) (compression, bool) {
	// A plain tar starts with its first member's name, which may look like anything.
	if hasTarMagic(start) {
		return compression{}, false
	}
	for _, candidate := range compressions {
		if bytes.HasPrefix(start, []byte(candidate.magic)) {
			return candidate, true
		}
	}
	return compression{}, false
}

// A decompressor allows for zeros after the compressed stream, with which bsdtar fills its last block in a pipe.
//
// A few zeros would look like the start of another stream that was cut short. So the decompressor appends enough zeros
// for a whole header. Every complete file then ends with the error noNextStream, whether it was padded or not.
type decompressor struct {
	compression
	added  *bytes.Reader
	padded *bufio.Reader
	plain  io.Reader
}

const addedZeros = 16

func (c compression) decompress(raw io.Reader) (io.Reader, error) {
	d := &decompressor{compression: c, added: bytes.NewReader(make([]byte, addedZeros))}
	d.padded = bufio.NewReaderSize(io.MultiReader(raw, d.added), 256<<10)
	var err error
	d.plain, err = c.open(d.padded)
	if err != nil {
		return nil, d.explain(err)
	}
	return d, nil
}

func (d *decompressor) Read(buffer []byte) (int, error) {
	n, err := d.plain.Read(buffer)
	if err == nil || err == io.EOF {
		return n, err
	}
	if !errors.Is(err, d.noNextStream) {
		return n, d.explain(err)
	}
	if err := expectOnlyZeros(d.padded); err != nil {
		return n, err
	}
	return n, io.EOF
}

func (d *decompressor) explain(err error) error {
	if neededMore := d.added.Len() < addedZeros; neededMore {
		return errTruncated
	}
	return fmt.Errorf("it cannot be decompressed (%w); %s", err, convertAdvice)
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
