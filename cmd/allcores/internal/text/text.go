// Package text keeps users' text intact and harmless: in a terminal, a shell command, a list and JSON.
package text

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

// Safe writes what a terminal would hide or obey as Go escapes, such as \x1b.
func Safe(s string) string {
	if printable(s) {
		return s
	}
	var safe strings.Builder
	for len(s) > 0 {
		_, size := utf8.DecodeRuneInString(s)
		char := s[:size]
		if s = s[size:]; !printable(char) {
			char = strings.Trim(strconv.Quote(char), `"`)
		}
		safe.WriteString(char)
	}
	return safe.String()
}

// SafeLines is Safe for text whose line breaks and tabs are meant.
func SafeLines(s string) string {
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		lines[i] = Safe(strings.ReplaceAll(line, "\t", "    "))
	}
	return strings.Join(lines, "\n")
}

func printable(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !strconv.IsPrint(r) })
}

var plain = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w./+,:@%=-]+$`) })

// IsPlain reports whether a shell would take s as a word without quotes.
func IsPlain(s string) bool { return plain().MatchString(s) }

// SingleQuote makes s one word of data for any POSIX shell.
func SingleQuote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

// ShellLine writes words as one printable line for bash or zsh.
func ShellLine(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		switch {
		case IsPlain(word) && word[0] != '=':
			quoted[i] = word
		case printable(word):
			quoted[i] = SingleQuote(word)
		default:
			quoted[i] = "$'" + escapeBytes(word) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// escapeBytes avoids \u, which a shell reads by its locale.
func escapeBytes(s string) string {
	var escaped []byte
	for _, b := range []byte(s) {
		switch {
		case b == '\n':
			escaped = append(escaped, `\n`...)
		case b < ' ' || b > '~' || b == '\'' || b == '\\':
			escaped = fmt.Appendf(escaped, `\%03o`, b)
		default:
			escaped = append(escaped, b)
		}
	}
	return string(escaped)
}

// Exact is a string that survives JSON byte for byte. One that is not UTF-8 is written as {"base64": "..."}.
type Exact string

type rawBytes struct {
	Base64 []byte `json:"base64"`
}

// MarshalJSON implements json.Marshaler.
func (e Exact) MarshalJSON() ([]byte, error) {
	if utf8.ValidString(string(e)) {
		return json.Marshal(string(e))
	}
	return json.Marshal(rawBytes{[]byte(e)})
}

// UnmarshalJSON implements json.Unmarshaler.
func (e *Exact) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return json.Unmarshal(data, (*string)(e))
	}
	var raw rawBytes
	err := json.Unmarshal(data, &raw)
	*e = Exact(raw.Base64)
	return err
}

// Convert changes the type of a list of strings.
func Convert[To, From ~string](from []From) []To {
	to := make([]To, len(from))
	for i, s := range from {
		to[i] = To(s)
	}
	return to
}

// CheckFormat refuses a stored file whose format version this release does not know.
func CheckFormat(kind string, found, known int) error {
	switch {
	case found < 1:
		return fmt.Errorf("this is not %s: it has no format version", kind)
	case found > known:
		return fmt.Errorf("this is %s of format %d, and this allcores reads up to format %d: upgrade allcores", kind, found, known)
	}
	return nil
}
