package suite

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/zeebo/xxh3"
)

// A part is stored under the name of its input or file. What git or some file system would obey or refuse is written
// as %XX, and a name that would get too long is shortened.

// longestName leaves room below the 255 bytes that most file systems allow.
const longestName = 200

var windowsDevice = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(con|prn|aux|nul|com\d|lpt\d)(\.|$)`)
})

// escapePath applies escape to each name in a path.
func escapePath(path string, escape func(string) string) string {
	if !strings.Contains(path, "/") {
		return escape(path)
	}
	names := strings.Split(path, "/")
	for i, name := range names {
		names[i] = escape(name)
	}
	return strings.Join(names, "/")
}

// unescapePath returns false for a name that was shortened, or that no part would get, such as an editor's backup.
func unescapePath(stored string) (string, bool) {
	path, err := url.PathUnescape(stored)
	return path, err == nil && escapePath(path, storedName) == stored
}

func isShortened(path string) bool {
	return 3*len(path) > longestName && escapePath(path, storedName) != escapePath(path, escapeName)
}

func storedName(name string) string {
	escaped := escapeName(name)
	if len(escaped) <= longestName {
		return escaped
	}
	start := strings.ToValidUTF8(escaped[:longestName-20], "")
	return fmt.Sprintf("%s%%-%016x", start, xxh3.HashString(name))
}

func escapeName(name string) string {
	var escaped []byte
	copied := 0
	for at, char := range name {
		if !needsEscape(name, at, char) {
			continue
		}
		_, size := utf8.DecodeRuneInString(name[at:])
		escaped = append(escaped, name[copied:at]...)
		copied = at + size
		for _, b := range []byte(name[at:copied]) {
			escaped = fmt.Appendf(escaped, "%%%02X", b)
		}
	}
	return string(escaped) + name[copied:]
}

func needsEscape(name string, at int, char rune) bool {
	switch char {
	case utf8.RuneError, '%', '\\', ':', '*', '?', '"', '<', '>', '|', '~':
		return true
	case '.': // git would obey a .gitignore, and Windows drops a dot or a space at the end.
		return at == 0 || at == len(name)-1
	case ' ':
		return at == len(name)-1
	}
	stem, _, _ := strings.Cut(name[:min(len(name), 5)], ".")
	return !unicode.IsPrint(char) || at == 0 && len(stem) <= 4 && windowsDevice().MatchString(name)
}
