// Package mask takes out of an output what depends on where it was made, and what the user has masked.
//
// An output is masked as it is hashed, in blocks, so that its size does not matter. Blocks end at line ends, which
// makes the result depend on the content alone, and not on how the reads happened to fall.
package mask

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/zeebo/xxh3"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
)

// StandIn takes the place of what a pattern matches.
const StandIn = "<masked>"

// blockSize is the longest line that a mask sees whole.
const blockSize = 256 << 10

var blocks = sync.Pool{New: func() any { return new([blockSize]byte) }}

// A Masker replaces paths in any output, and then patterns in text. The zero Masker changes nothing.
type Masker struct {
	Paths    []Path
	Patterns []*regexp.Regexp
}

// Compile reads the values of --mask.
func Compile(masks []string) ([]*regexp.Regexp, error) {
	var patterns []*regexp.Regexp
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
	if hidesAll(patterns) {
		return nil, errors.New("the masks hide every word of any line, so no change of output would show: " +
			"mask only the part that varies")
	}
	return patterns, nil
}

// hidesAll reports whether the masks remove every letter and digit from a sample line of common kinds of words.
func hidesAll(patterns []*regexp.Regexp) bool {
	line := "Quick brown_fox(jumps) = 0x1F + 23.5; // over/the/lazy.dog"
	for _, pattern := range patterns {
		line = pattern.ReplaceAllString(line, "")
	}
	return !strings.ContainsFunc(line, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
}

// Content opens bytes that can be read more than once.
type Content func() (io.ReadCloser, error)

// Copy writes the masked bytes.
func (m Masker) Copy(to io.Writer, open Content) error {
	from, err := open()
	if err != nil {
		return err
	}
	defer from.Close()
	block := blocks.Get().(*[blockSize]byte)
	defer blocks.Put(block)
	for held := 0; ; {
		n, err := io.ReadFull(from, block[held:])
		held += n
		isLast := err == io.EOF || err == io.ErrUnexpectedEOF
		if err != nil && !isLast {
			return err
		}
		// Patterns skip binaries, where what looks like a date may be code. As in git, a zero byte marks a binary.
		if m.Patterns != nil && bytes.IndexByte(block[:held], 0) >= 0 {
			m.Patterns = nil
		}
		end := held
		if !isLast {
			end = m.blockEnd(block[:])
		}
		if _, err := to.Write(m.mask(block[:end])); err != nil || isLast {
			return err
		}
		held = copy(block[:], block[end:])
	}
}

// blockEnd returns where to cut a full block: after its last line, or if it has none, where no path is cut in two.
func (m Masker) blockEnd(block []byte) int {
	if len(m.Paths)+len(m.Patterns) == 0 {
		return len(block)
	}
	if newline := bytes.LastIndexByte(block, '\n'); newline >= 0 {
		return newline + 1
	}
	const longestPath = 4096
	end := len(block) - longestPath
	for _, p := range m.Paths {
		from := end - len(p.Path) - p.Digits
		if at := bytes.Index(block[from:end+len(p.Path)-1], []byte(p.Path)); at >= 0 {
			return from + at
		}
	}
	return end
}

func (m Masker) mask(block []byte) []byte {
	for _, p := range m.Paths {
		block = p.replaceIn(block)
	}
	for _, pattern := range m.Patterns {
		if prefix, _ := pattern.LiteralPrefix(); bytes.Contains(block, []byte(prefix)) {
			block = maskLines(block, pattern)
		}
	}
	return block
}

func maskLines(block []byte, pattern *regexp.Regexp) []byte {
	masked := make([]byte, 0, len(block))
	for line := range bytes.Lines(block) {
		body := bytes.TrimRight(line, "\r\n") // A change of line ending is never masked.
		ending := line[len(body):]
		if pattern.Match(body) {
			body = pattern.ReplaceAllLiteral(body, []byte(StandIn))
		}
		masked = append(masked, body...)
		masked = append(masked, ending...)
	}
	return masked
}

// A countingHash is a hash that knows how many bytes it has taken.
type countingHash struct {
	*xxh3.Hasher
	size int64
}

var hashes = sync.Pool{New: func() any { return &countingHash{Hasher: xxh3.New()} }}

func (h *countingHash) Write(data []byte) (int, error) {
	h.size += int64(len(data))
	return h.Hasher.Write(data)
}

// Digest returns the size and hash of the masked bytes.
func (m Masker) Digest(open Content) (suite.Blob, error) {
	hash := hashes.Get().(*countingHash)
	defer hashes.Put(hash)
	hash.Reset()
	hash.size = 0
	if err := m.Copy(hash, open); err != nil || hash.size == 0 {
		return suite.Blob{}, err
	}
	return suite.Blob{Size: hash.size, Hash: hash.Sum128().Bytes()}, nil
}
