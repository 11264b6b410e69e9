package text

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
)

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

// escapeBytes escapes s for $'...'. It writes octal bytes, because the meaning of \u depends on the shell's locale.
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
