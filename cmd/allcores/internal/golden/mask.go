package golden

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"sync"

	"github.com/zeebo/xxh3"
)

// blockSize is the longest line that a mask sees whole.
const blockSize = 256 << 10

var blocks = sync.Pool{New: func() any { return new([blockSize]byte) }}

// A masker takes out of an output what depends on where it was made, and what the user has masked.
type masker struct {
	paths    []maskedPath
	patterns []*regexp.Regexp
}

type maskedPath struct{ path, standIn []byte }

func compileMasks(masks []string) (patterns []*regexp.Regexp, err error) {
	for _, mask := range masks {
		pattern, err := regexp.Compile(mask)
		if err != nil {
			return nil, fmt.Errorf("--mask %s: %w", mask, err)
		}
		if pattern.MatchString("") {
			return nil, fmt.Errorf("--mask %s matches an empty line too: use + in place of *", mask)
		}
		patterns = append(patterns, pattern)
	}
	return patterns, nil
}

// copy writes the masked bytes. How they are cut into blocks depends on the content alone.
func (m *masker) copy(to io.Writer, from io.Reader) error {
	block := blocks.Get().(*[blockSize]byte)
	defer blocks.Put(block)
	for held := 0; ; {
		n, err := io.ReadFull(from, block[held:])
		atEnd := err == io.EOF || err == io.ErrUnexpectedEOF
		if held += n; err != nil && !atEnd {
			return err
		}
		cut := held
		if !atEnd {
			cut = m.cut(block[:])
		}
		if _, err := to.Write(m.mask(block[:cut])); err != nil || atEnd {
			return err
		}
		held = copy(block[:], block[cut:held])
	}
}

// cut returns the end of the last line, or failing that a place outside any path.
func (m *masker) cut(block []byte) int {
	if len(m.paths)+len(m.patterns) == 0 {
		return len(block)
	}
	if end := bytes.LastIndexByte(block, '\n') + 1; end > 0 {
		return end
	}
	const longestPath = 4096
	cut := len(block) - longestPath
	for _, p := range m.paths {
		from := cut - len(p.path) + 1
		if at := bytes.Index(block[from:cut+len(p.path)-1], p.path); at >= 0 {
			return from + at
		}
	}
	return cut
}

func (m *masker) mask(block []byte) []byte {
	for _, p := range m.paths {
		if bytes.Contains(block, p.path) {
			block = bytes.ReplaceAll(block, p.path, p.standIn)
		}
	}
	for _, pattern := range m.patterns {
		if prefix, _ := pattern.LiteralPrefix(); !bytes.Contains(block, []byte(prefix)) {
			continue
		}
		masked := make([]byte, 0, len(block))
		for line := range bytes.Lines(block) {
			content := bytes.TrimRight(line, "\r\n") // a change of line ending is never masked
			ending := line[len(content):]
			if pattern.Match(content) {
				content = pattern.ReplaceAllLiteral(content, []byte("<masked>"))
			}
			masked = append(append(masked, content...), ending...)
		}
		block = masked
	}
	return block
}

// content is bytes that can be read more than once.
type content func(use func(io.Reader) error) error

type counter struct {
	*xxh3.Hasher
	size int64
}

var counters = sync.Pool{New: func() any { return &counter{Hasher: xxh3.New()} }}

func (c *counter) Write(p []byte) (int, error) {
	c.size += int64(len(p))
	return c.Hasher.Write(p)
}

func (m *masker) digest(read content) (Blob, error) {
	c := counters.Get().(*counter)
	defer counters.Put(c)
	c.Reset()
	c.size = 0
	if err := read(func(r io.Reader) error { return m.copy(c, r) }); err != nil || c.size == 0 {
		return Blob{}, err
	}
	return Blob{c.size, c.Sum128().Bytes()}, nil
}
