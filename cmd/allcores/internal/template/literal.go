package template

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A literal is a command's word in a script that is the same for every job.
type literal struct {
	text       string
	start, end int
	isProgram  bool
}

func literalsOf(call *syntax.CallExpr, source string) (literals []literal) {
	for i, arg := range call.Args {
		if written := source[start(arg):end(arg)]; !strings.ContainsAny(written, "$`\\*?[{~(") && !strings.Contains(written, marker) {
			literals = append(literals, literal{strings.NewReplacer(`"`, "", "'", "").Replace(written), start(arg), end(arg), i == 0})
		}
	}
	return literals
}

// programMarks marks the programs that are named by a relative path, unless the script may have made them: they are
// a.out, or it has named them before as something other than a program.
func programMarks(literals []literal, source string) (marks []mark) {
	var before string
	at := 0
	for _, l := range slices.SortedFunc(slices.Values(literals), func(a, b literal) int { return a.start - b.start }) {
		if !l.isProgram || !isRelativePath(l.text) {
			continue
		}
		before, at = before+source[at:l.start], l.end
		mentions := strings.FieldsFunc(before, func(r rune) bool { return strings.ContainsRune(" \t\n;&|<>()=\"'", r) })
		name := path.Clean(l.text)
		isOwn := before != "" && name == "a.out" || slices.ContainsFunc(mentions, func(word string) bool {
			return path.Clean(word) == name || path.Clean(strings.TrimPrefix(word, "-o")) == name
		})
		if !isOwn {
			marks = append(marks, mark{piece{text: source[l.start:l.end], program: l.text}, l.start, l.end, l.start, l.end})
		}
	}
	return marks
}

// Literals returns the words that are the same for every job, with those of a script's commands.
func (t *Template) Literals() (words []string) {
	for _, w := range t.words {
		if !w.script && len(w.runs[0]) == 1 {
			words = append(words, w.runs[0][0].text)
		}
		for _, l := range w.literals {
			words = append(words, l.text)
		}
	}
	return words
}
