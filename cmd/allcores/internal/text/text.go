// Package text keeps users' text intact and harmless: in a terminal, a shell command, a list and JSON.
package text

import (
	"strconv"
	"strings"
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
		s = s[size:]
		if !printable(char) {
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
