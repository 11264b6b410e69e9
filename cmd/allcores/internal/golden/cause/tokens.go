// Package cause reduces the difference of two texts to edits of tokens, which are the same wherever one change of a
// tool shows, whatever else is on the line.
package cause

import (
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
)

// An Edit replaces some tokens by others.
type Edit struct{ Was, Now string }

const (
	// longestCompared is the size up to which changed lines are compared token by token.
	longestCompared = 256 << 10
	// Edits with only one token between them, as in a new wording, are taken for one. Split undoes that where it can.
	widestGap = 1
)

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func isInWord(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || isDigit(b) || b == '_'
}

// tokens cuts a text into words, numbers such as 1.2.3, and single characters.
func tokens(text string) []string {
	var all []string
	for text != "" {
		end := 0
		for end < len(text) && (isInWord(text[end]) || isDecimalPoint(text, end)) {
			end++
		}
		if end == 0 {
			_, end = utf8.DecodeRuneInString(text)
		}
		all = append(all, text[:end])
		text = text[end:]
	}
	return all
}

func isDecimalPoint(text string, at int) bool {
	return text[at] == '.' && at > 0 && at+1 < len(text) && isDigit(text[at-1]) && isDigit(text[at+1])
}

// Tokens returns where some changed lines differ.
func Tokens(was, now string) []Span {
	if was == "" || now == "" || len(was)+len(now) > longestCompared {
		return []Span{{End: len(was), ReplEnd: len(now)}}
	}
	return joinedAcrossBlanks(was, spans(tokens(was), tokens(now), widestGap))
}

// joinedAcrossBlanks joins the spans within one run of blanks. Where a tab becomes spaces, a diff may put them at
// the other end of the run.
func joinedAcrossBlanks(was string, all []Span) []Span {
	var joined []Span
	for _, span := range all {
		last := len(joined) - 1
		if last >= 0 && strings.Trim(was[joined[last].Start:span.End], " \t") == "" {
			joined[last].End = span.End
			joined[last].ReplEnd = span.ReplEnd
		} else {
			joined = append(joined, span)
		}
	}
	return joined
}

// Edits returns the edits of tokens that turn some lines into others.
func Edits(was, now string) []Edit {
	var edits []Edit
	for _, span := range Tokens(was, now) {
		edits = append(edits, Edit{Was: was[span.Start:span.End], Now: now[span.ReplStart:span.ReplEnd]})
	}
	return edits
}

// Canonical returns the one spelling for an insertion or a removal. To put "const " before a word is to put " const"
// after the word before it, and a diff may give either.
func (e Edit) Canonical() Edit {
	switch {
	case e.Was == "":
		return Edit{Now: leastRotation(e.Now)}
	case e.Now == "":
		return Edit{Was: leastRotation(e.Was)}
	default:
		return e
	}
}

func leastRotation(text string) string {
	least := text
	at := 0
	for _, token := range tokens(text) {
		at += len(token)
		least = min(least, text[at:]+text[:at])
	}
	return least
}

// Without returns the edit with a placeholder in the place of name, wherever name is not part of a longer word.
func (e Edit) Without(name string) Edit {
	return Edit{Was: without(e.Was, name), Now: without(e.Now, name)}
}

// nameStandIn is that placeholder. It cannot occur in text, because an output with a zero byte counts as binary.
const nameStandIn = "\x00"

func without(text, name string) string {
	var replaced strings.Builder
	for name != "" {
		before, after, found := strings.Cut(text, name)
		if !found {
			break
		}
		replaced.WriteString(before)
		if before != "" && isInWord(before[len(before)-1]) || after != "" && isInWord(after[0]) {
			replaced.WriteString(name)
		} else {
			replaced.WriteString(nameStandIn)
		}
		text = after
	}
	return replaced.String() + text
}

// EditsOf returns the edits of tokens within one edit of lines, as Lines returns it.
func EditsOf(was string, lines udiff.Edit) []Edit {
	var edits []Edit
	for _, line := range ByLine(was, lines) {
		edits = append(edits, Edits(was[line.Start:line.End], line.New)...)
	}
	return edits
}

// Has reports whether part is the same edit as e, or could be one of the parts into which Split cuts e.
func (e Edit) Has(part Edit) bool {
	return e.Canonical() == part.Canonical() || strings.Contains(e.Was, part.Was) && strings.Contains(e.Now, part.Now)
}
