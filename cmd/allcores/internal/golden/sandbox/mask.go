package sandbox

// An output is masked as it is hashed, in blocks, so that its size does not matter. Blocks end at line ends, which
// makes the result depend on the content alone, and not on how the reads happened to fall.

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

// blockSize is the longest line that a mask sees whole.
const blockSize = 256 << 10

var blocks = sync.Pool{New: func() any { return new([blockSize]byte) }}

// A masker takes out of an output what depends on where it was made, and what the user has masked. The zero masker
// changes nothing.
type masker struct {
	paths    []maskedPath
	patterns []*regexp.Regexp
}

type maskedPath struct {
	path, standIn []byte
	// digits is the length of a number that follows the path, and is masked with it.
	digits int
}

func (p maskedPath) replaceIn(block []byte) []byte {
	var masked []byte
	for {
		before, after, found := bytes.Cut(block, p.path)
		if !found && masked == nil {
			return block
		}
		masked = append(masked, before...)
		if !found {
			return masked
		}
		masked = append(masked, p.standIn...)
		block = after[min(p.digits, len(after)):]
	}
}

func (m *masker) addPath(path, standIn string) { m.addNumberedPath(path, 0, standIn) }

func (m *masker) addNumberedPath(path string, digits int, standIn string) {
	m.paths = append(m.paths, maskedPath{path: []byte(path), digits: digits, standIn: []byte(standIn)})
}

func compileMasks(masks []string) ([]*regexp.Regexp, error) {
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

// hidesAll tries masks on a line that has words of every common kind.
func hidesAll(patterns []*regexp.Regexp) bool {
	line := "Quick brown_fox(jumps) = 0x1F + 23.5; // over/the/lazy.dog"
	for _, pattern := range patterns {
		line = pattern.ReplaceAllString(line, "")
	}
	return !strings.ContainsFunc(line, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
}

// content opens bytes that can be read more than once.
type content func() (io.ReadCloser, error)

// copy writes the masked bytes.
func (m *masker) copy(to io.Writer, open content) error {
	from, err := open()
	if err != nil {
		return err
	}
	defer from.Close()
	block := blocks.Get().(*[blockSize]byte)
	defer blocks.Put(block)
	held := 0
	for {
		n, err := io.ReadFull(from, block[held:])
		held += n
		if err == io.EOF || err == io.ErrUnexpectedEOF {
			_, err = to.Write(m.mask(block[:held]))
			return err
		}
		if err != nil {
			return err
		}
		end := m.blockEnd(block[:])
		if _, err := to.Write(m.mask(block[:end])); err != nil {
			return err
		}
		held = copy(block[:], block[end:])
	}
}

// blockEnd returns the end of the last line, or failing that a place outside any path.
func (m *masker) blockEnd(block []byte) int {
	if len(m.paths)+len(m.patterns) == 0 {
		return len(block)
	}
	if newline := bytes.LastIndexByte(block, '\n'); newline >= 0 {
		return newline + 1
	}
	const longestPath = 4096
	end := len(block) - longestPath
	for _, p := range m.paths {
		from := end - len(p.path) - p.digits + 1
		if at := bytes.Index(block[from:end+len(p.path)-1], p.path); at >= 0 {
			return from + at
		}
	}
	return end
}

func (m *masker) mask(block []byte) []byte {
	for _, p := range m.paths {
		block = p.replaceIn(block)
	}
	for _, pattern := range m.patterns {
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
			body = pattern.ReplaceAllLiteral(body, []byte("<masked>"))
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

// digest returns the size and hash of the masked bytes.
func (m *masker) digest(open content) (suite.Blob, error) {
	hash := hashes.Get().(*countingHash)
	defer hashes.Put(hash)
	hash.Reset()
	hash.size = 0
	if err := m.copy(hash, open); err != nil || hash.size == 0 {
		return suite.Blob{}, err
	}
	return suite.Blob{Size: hash.size, Hash: hash.Sum128().Bytes()}, nil
}
