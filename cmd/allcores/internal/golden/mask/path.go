package mask

import (
	"bytes"
	"regexp"
	"strings"
	"sync"
)

// A Path is a path that is masked in outputs, such as the directory in which a job ran.
type Path struct {
	Path, StandIn string
	// Digits is the length of a number that follows the path, and is masked with it.
	Digits int
	// IsOrdinary says that the path may also be a part of others, as /src is of /usr/src and of /src2.
	IsOrdinary bool
}

func (p Path) replaceIn(block []byte) []byte {
	var masked []byte
	copied := 0
	for from := 0; ; {
		found := bytes.Index(block[from:], []byte(p.Path))
		if found < 0 {
			break
		}
		start := from + found
		from = min(start+len(p.Path)+p.Digits, len(block))
		if p.IsOrdinary && (!startsPath(block[:start]) || !endsName(block[from:])) {
			continue
		}
		masked = append(masked, block[copied:start]...)
		masked = append(masked, p.StandIn...)
		copied = from
	}
	if masked == nil {
		return block
	}
	return append(masked, block[copied:]...)
}

func isInName(b byte) bool {
	isLetter := 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || b >= 0x80
	return isLetter || '0' <= b && b <= '9' || strings.IndexByte("._-+~@", b) >= 0
}

// A path usually starts after a character that cannot be in a name. These patterns match the exceptions. beforePath
// matches text that ends in a letter and yet comes before a path: an option such as -I, or a terminal's colour code.
// withinPath matches text that ends in punctuation and yet is part of a path: a stand-in, or a variable such as $(DIR).
var (
	beforePath = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`((^|[\s\x00'",=])(-[A-Za-z-]+|@)|\x1b\[[0-9;]*[mK])$`)
	})
	withinPath = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(<[a-z]+>|\$[({]\w+[)}])$`) })
)

// startsPath reports whether an absolute path can start after some text.
func startsPath(before []byte) bool {
	const longestLead = 64
	before = before[max(0, len(before)-longestLead):]
	if len(before) > 0 && isInName(before[len(before)-1]) {
		return beforePath().Match(before)
	}
	return !withinPath().Match(before)
}

// endsName reports whether a file's name ends where some text starts. A full stop may end a sentence.
func endsName(after []byte) bool {
	after = bytes.TrimLeft(after, ".")
	return len(after) == 0 || !isInName(after[0])
}
