package text

import (
	"bufio"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode drops a byte order mark, and converts the UTF-16 that one announces. All other bytes pass unchanged.
func Decode(r io.Reader) io.Reader {
	buffered := bufio.NewReaderSize(r, 64<<10)
	// BOMOverride waits for three bytes, which would hold back a short first line on a pipe.
	if first, _ := buffered.Peek(1); len(first) == 1 && first[0] < 0xEF {
		return buffered
	}
	return transform.NewReader(buffered, unicode.BOMOverride(transform.Nop))
}

// DecodeString is Decode for a text that is held whole.
func DecodeString(s string) string {
	decoded, _, _ := transform.String(unicode.BOMOverride(transform.Nop), s) // Bad UTF-16 is replaced, and no error.
	return decoded
}
