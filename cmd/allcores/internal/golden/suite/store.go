package suite

import (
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
)

// A Store is a directory of parts, as plain files named after the input or the output. A stored file is never written
// again, so two stores can share it.
type Store string

// Path returns where a part is stored.
func (s Store) Path(part Part) string {
	names := []string{string(s), string(part.Area)}
	for name := range strings.SplitSeq(string(part.Path), "/") {
		names = append(names, escapeName(name))
	}
	return filepath.Join(names...)
}

// Write stores a part whose bytes come from fill. It fails if the store has a file in that place.
func (s Store) Write(part Part, fill func(io.Writer) error) error {
	path := s.Path(part)
	var file *os.File
	err := withParent(path, func() error {
		var err error
		file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		return err
	})
	if err != nil {
		return err
	}
	defer file.Close()
	if err := fill(file); err != nil {
		return err
	}
	return file.Close()
}

// Adopt takes a part from another store, by a hard link where the file system allows that.
func (s Store) Adopt(from Store, part Part) error {
	if part.Kind == Deleted {
		return nil
	}
	source, target := from.Path(part), s.Path(part)
	if err := withParent(target, func() error { return os.Link(source, target) }); err == nil {
		return nil
	}
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer file.Close()
	return s.Write(part, func(to io.Writer) error {
		_, err := io.Copy(to, file)
		return err
	})
}

// withParent makes a file's directory only if create finds it missing, which is rare.
func withParent(path string, create func() error) error {
	err := create()
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return create()
}

// longestName leaves room below the 255 bytes that most file systems allow.
const longestName = 200

var windowsDevice = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(con|prn|aux|nul|com\d|lpt\d)(\.|$)`)
})

// escapeName writes as %XX what git or some file system would obey or refuse.
func escapeName(name string) string {
	var escaped []byte
	for at, char := range name {
		_, size := utf8.DecodeRuneInString(name[at:])
		encoded := name[at : at+size]
		if !needsEscape(name, at, char) {
			escaped = append(escaped, encoded...)
			continue
		}
		for _, b := range []byte(encoded) {
			escaped = fmt.Appendf(escaped, "%%%02X", b)
		}
	}
	if len(escaped) <= longestName {
		return string(escaped)
	}
	start := strings.ToValidUTF8(string(escaped[:longestName-20]), "")
	return fmt.Sprintf("%s%%-%016x", start, xxh3.HashString(name))
}

func needsEscape(name string, at int, char rune) bool {
	switch {
	case char == utf8.RuneError, !unicode.IsPrint(char), strings.ContainsRune(`%\:*?"<>|~`, char):
		return true
	case at == 0 && (char == '.' || windowsDevice().MatchString(name)): // git would obey a .gitignore.
		return true
	default: // Windows drops these at the end of a name.
		return at == len(name)-1 && (char == '.' || char == ' ')
	}
}
