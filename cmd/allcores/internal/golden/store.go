package golden

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"github.com/allcores/allcores/cmd/allcores/internal/scratch"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// A store is a directory of parts, as plain files named after the input or the output.
type store string

const longestName = 200

var deviceName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)^(con|prn|aux|nul|com\d|lpt\d)(\.|$)`) })

// escapeName writes as %XX what git or some file system would obey or refuse.
func escapeName(name string) string {
	var escaped []byte
	for at, char := range name {
		_, size := utf8.DecodeRuneInString(name[at:])
		if char == utf8.RuneError || !unicode.IsPrint(char) || strings.ContainsRune(`%\:*?"<>|~`, char) ||
			at == 0 && (char == '.' || deviceName().MatchString(name)) || at == len(name)-1 && (char == '.' || char == ' ') {
			for _, b := range []byte(name[at : at+size]) {
				escaped = fmt.Appendf(escaped, "%%%02X", b)
			}
		} else {
			escaped = append(escaped, name[at:at+size]...)
		}
	}
	if len(escaped) > longestName {
		return fmt.Sprintf("%s%%-%016x", strings.ToValidUTF8(string(escaped[:longestName-20]), ""), xxh3.HashString(name))
	}
	return string(escaped)
}

func (s store) path(p part) string {
	names := []string{string(s), string(p.area)}
	for name := range strings.SplitSeq(string(p.Path), "/") {
		names = append(names, escapeName(name))
	}
	return filepath.Join(names...)
}

// inNewDir makes a file's directory only if f finds it missing, which is rare.
func inNewDir(path string, f func() error) error {
	if err := f(); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return cmp.Or(os.MkdirAll(filepath.Dir(path), 0o777), f())
}

func (s store) write(p part, fill func(io.Writer) error) error {
	var file *os.File
	path := s.path(p)
	if err := inNewDir(path, func() (err error) {
		file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		return err
	}); err != nil {
		return err
	}
	return cmp.Or(fill(file), file.Close())
}

// adopt takes a part from another store. Stored files are never written again, so the two can share it.
func (s store) adopt(from store, p part) error {
	if p.Kind == Deleted || inNewDir(s.path(p), func() error { return os.Link(from.path(p), s.path(p)) }) == nil {
		return nil
	}
	source, err := os.Open(from.path(p))
	if err != nil {
		return err
	}
	defer source.Close()
	return s.write(p, func(w io.Writer) error { _, err := io.Copy(w, source); return err })
}

// A shelf is a directory that is only ever replaced whole.
type shelf struct {
	path string
	work scratch.Dir // on the same file system
}

func newShelf(path, work string) *shelf { return &shelf{path: path, work: scratch.Dir{Parent: work}} }

// stage returns an empty store that can take the shelf's place. discard must follow.
func (s *shelf) stage() (store, error) {
	if err := os.MkdirAll(s.work.Parent, 0o777); err != nil {
		return "", err
	}
	work, err := s.work.Path()
	if err != nil {
		return "", err
	}
	staged := filepath.Join(work, "staged")
	return store(staged), os.Mkdir(staged, 0o777)
}

func (s *shelf) discard() { _ = s.work.Remove() } // a later run sweeps up what is left

func (s *shelf) aside() string {
	return filepath.Join(s.work.Parent, "previous-"+filepath.Base(s.path))
}

func (s *shelf) replace(staged store) error {
	if os.Rename(string(staged), s.path) == nil || scratch.Exchange(string(staged), s.path) == nil {
		return nil
	}
	// Between these two renames the old one is whole but elsewhere, and restore brings it back.
	if err := cmp.Or(scratch.RemoveAll(s.aside()), os.Rename(s.path, s.aside())); err != nil {
		return err
	}
	if err := os.Rename(string(staged), s.path); err != nil {
		s.restore()
		return err
	}
	return scratch.RemoveAll(s.aside())
}

func (s *shelf) restore() { _ = os.Rename(s.aside(), s.path) } // fails unless a replacement was cut short

// writeLines writes a header and then one value on each line, as JSON.
func writeLines[H, T any](path string, header H, lines []T) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	buffer := bufio.NewWriter(file)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	err = encoder.Encode(header)
	for i := 0; i < len(lines) && err == nil; i++ {
		err = encoder.Encode(&lines[i])
	}
	return cmp.Or(err, buffer.Flush(), file.Sync(), file.Close())
}

// versioned starts every header.
type versioned struct {
	Format int `json:"format"`
}

func (v *versioned) format() int { return v.Format }

// readLines is the reverse of writeLines. It also returns a hash of the file.
func readLines[T any](path, kind string, header interface{ format() int }) (lines []T, _ Hash, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, Hash{}, err
	}
	defer file.Close()
	hash := xxh3.New()
	decoder := json.NewDecoder(text.Decode(io.TeeReader(file, hash)))
	err = decoder.Decode(header)
	if tooNew := text.CheckFormat(kind, header.format(), Format); tooNew != nil && (err == nil || header.format() > Format) {
		return nil, Hash{}, fmt.Errorf("%s: %w", path, tooNew)
	}
	for err == nil {
		var line T
		if err = decoder.Decode(&line); err == io.EOF {
			return lines, hash.Sum128().Bytes(), nil
		}
		lines = append(lines, line)
	}
	return nil, Hash{}, fmt.Errorf("%s is damaged at entry %d: %w", path, len(lines)+1, err)
}
