package input

import (
	"bytes"
	"errors"
	"io"
	"os"

	"github.com/zeebo/xxh3"
)

// ErrFileChanged means that the file behind some blocks no longer holds what it did when they were cut.
var ErrFileChanged = errors.New("the input file has changed while it was being read")

// A Block is what a job reads as its stdin: a header, and then either Data or a part of a file.
type Block struct {
	Header, Data []byte

	part FilePart
	// spares, if set, takes back the buffer behind Data.
	spares chan<- []byte
}

// A FilePart is some bytes that stay in their file until the job reads them.
type FilePart struct {
	File           *os.File
	Offset, Length int64
}

// Part returns the block's part of a file, which may be empty.
func (b *Block) Part() FilePart { return b.part }

// Size returns the number of bytes.
func (b *Block) Size() int64 { return int64(len(b.Header)+len(b.Data)) + b.part.Length }

// NewReader returns a reader of all the bytes.
func (b *Block) NewReader() io.Reader {
	return io.MultiReader(bytes.NewReader(b.Header), bytes.NewReader(b.Data), new(b.part))
}

// Read consumes bytes from the start of the part. It fails if the file has become too short.
func (p *FilePart) Read(buffer []byte) (int, error) {
	if p.Length == 0 {
		return 0, io.EOF
	}
	n, err := p.File.ReadAt(buffer[:min(int64(len(buffer)), p.Length)], p.Offset)
	p.Skip(n)
	if err == io.EOF {
		err = ErrFileChanged
	}
	return n, err
}

// Skip drops the first bytes.
func (p *FilePart) Skip(count int) {
	p.Offset += int64(count)
	p.Length -= int64(count)
}

// Release lets a later block reuse this block's memory. It is optional, but frees the memory sooner than the garbage
// collector would.
func (b *Block) Release() {
	if b == nil {
		return
	}
	select {
	case b.spares <- b.Data:
	default:
	}
	b.Data = nil
	b.spares = nil
}

func (b *Block) hash() (xxh3.Uint128, error) {
	hash := xxh3.New()
	_, err := io.Copy(hash, b.NewReader())
	return hash.Sum128(), err
}
