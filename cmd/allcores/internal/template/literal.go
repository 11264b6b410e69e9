package template

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A literal is a command's word in a script that is the same for every job.
type literal struct {
	text       string // text has no quotes.
	start, end int
	isProgram  bool
}

func literalsOf(call *syntax.CallExpr, source string) []literal {
	var literals []literal
	for i, arg := range call.Args {
		written := sourceOf(arg, source)
		if strings.ContainsAny(written, "$`\\*?[{~(") || strings.Contains(written, standIn) {
			continue
		}
		unquoted := withoutQuotes(written)
		literals = append(literals, literal{text: unquoted, start: startOf(arg), end: endOf(arg), isProgram: i == 0})
	}
	return literals
}

func withoutQuotes(written string) string {
	return strings.ReplaceAll(strings.ReplaceAll(written, `"`, ""), "'", "")
}

// programMarks marks the programs that are named by a relative path, unless the script may have made them itself or
// has changed its directory.
func programMarks(literals []literal, source string) []mark {
	var marks []mark
	// before is the script so far, without such programs: running one twice does not suggest having made it.
	before := ""
	copied := 0
	byPosition := func(a, b literal) int { return a.start - b.start }
	for _, l := range slices.SortedFunc(slices.Values(literals), byPosition) {
		if l.isProgram && (l.text == "cd" || l.text == "pushd") {
			break // Later paths start in the directory that the script has chosen.
		}
		if !l.isProgram || !isRelativePath(l.text) {
			continue
		}
		before += source[copied:l.start]
		copied = l.end
		if !mayMake(before, path.Clean(l.text)) {
			written := piece{text: source[l.start:l.end], program: l.text}
			marks = append(marks, mark{piece: written, start: l.start, end: l.end, wordStart: l.start, wordEnd: l.end})
		}
	}
	return marks
}

// mayMake reports whether the start of a script names a file, or could have had a compiler choose that name.
func mayMake(start, name string) bool {
	if name == "a.out" && start != "" {
		return true
	}
	words := strings.FieldsFunc(start, func(r rune) bool { return strings.ContainsRune(" \t\n;&|<>()=\"'", r) })
	return slices.ContainsFunc(words, func(word string) bool {
		return path.Clean(word) == name || path.Clean(strings.TrimPrefix(word, "-o")) == name
	})
}
