package template

// A value in a script must stay one word of data, however its placeholder is quoted. So the script is parsed once,
// with a stand-in word for each placeholder, and the syntax tree tells what surrounds each. For a job, the quotes
// around a placeholder are closed, the value goes in single quotes, and they are opened again.

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"
)

// standIn takes a placeholder's place while the script is parsed.
const standIn = "ALLCORESVALUE"

// A script holds what parsing has found out about a shell script.
type script struct {
	literals  []literal
	arguments argumentUse
	outputs   scriptOutputs
	// hasArithmetic is true if the shell may evaluate a variable or an argument somewhere in it.
	hasArithmetic bool
}

// A mark says where a piece stands in the script, and where the shell word around it starts and ends.
type mark struct {
	piece
	start, end int
	// These two are equal for a placeholder in a comment.
	wordStart, wordEnd int
}

// scriptIndex finds the script in a command such as "timeout 5 sh -ec SCRIPT", or returns -1.
func scriptIndex(words []string) int {
	shell := slices.IndexFunc(words, func(word string) bool {
		return slices.Contains([]string{"sh", "bash", "dash", "ash", "ksh", "zsh"}, filepath.Base(word))
	})
	if shell < 0 {
		return -1
	}
	runsScript := false
	for i := shell + 1; i < len(words); i++ {
		option := words[i]
		isOption := strings.HasPrefix(option, "-") || strings.HasPrefix(option, "+")
		switch {
		case !isOption && runsScript:
			return i
		case !isOption:
			return -1
		case option == "--rcfile" || option == "--init-file":
			i++
		case !strings.HasPrefix(option, "--"):
			runsScript = runsScript || strings.Contains(option, "c")
			i += strings.Count(strings.ToLower(option), "o") // Each of -o and -O takes a value.
		}
	}
	return -1
}

// parseScript finds out how each placeholder is quoted. With pipefail, it also wraps the stages of pipelines.
func parseScript(pieces segment, pipefail bool) (word, error) {
	source, marks := withStandIns(pieces)
	file, err := syntax.NewParser().Parse(strings.NewReader(source), "")
	if err != nil {
		return word{}, fmt.Errorf("cannot read the shell command: %w", err)
	}
	s := &script{outputs: findOutputs(file, source, true)}
	var path []syntax.Node
	syntax.Walk(file, func(node syntax.Node) bool {
		if node == nil {
			path = path[:len(path)-1]
			return true
		}
		path = append(path, node)
		s.arguments.note(path)
		s.hasArithmetic = s.hasArithmetic || evaluatesNumbers(node, source)
		switch node := node.(type) {
		case *syntax.CallExpr:
			s.literals = append(s.literals, literalsOf(node, source)...)
		case *syntax.Lit, *syntax.SglQuoted:
			for i := range marks {
				if startOf(node) <= marks[i].start && marks[i].start < endOf(node) {
					marks[i].locate(path, source)
				}
			}
		}
		return true
	})
	marks = append(marks, programMarks(s.literals, source)...)
	slices.SortFunc(marks, func(a, b mark) int { return a.start - b.start })

	c := cutter{source: source}
	if pipefail {
		if err := checkUnwrapped(file, source); err != nil {
			return word{}, err
		}
		c.insertions = wrapStages(file, source)
	}
	return word{segments: c.cut(marks), script: s}, nil
}

func withStandIns(pieces segment) (source string, marks []mark) {
	for _, p := range pieces {
		if !p.isPlaceholder {
			source += p.text
			continue
		}
		start := len(source)
		if strings.HasSuffix(strings.TrimRightFunc(source, inName), "$") {
			source += "." // The stand-in must not continue a variable's name.
		}
		source += standIn
		marks = append(marks, mark{piece: p, start: start, end: len(source)})
	}
	return source, marks
}

func inName(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

func startOf(node syntax.Node) int { return int(node.Pos().Offset()) }
func endOf(node syntax.Node) int   { return int(node.End().Offset()) }

func sourceOf(node syntax.Node, source string) string { return source[startOf(node):endOf(node)] }

// A cutter splits a script into segments, so that each shell word with placeholders is one.
type cutter struct {
	source     string
	insertions []insertion
	position   int
}

func (c *cutter) cut(marks []mark) []segment {
	marks = slices.DeleteFunc(marks, func(m mark) bool { return m.wordStart == m.wordEnd })
	segments := []segment{{{text: leadingInsertions(c.insertions)}}}
	for len(marks) > 0 {
		wordEnd := marks[0].wordEnd
		segments = append(segments, segment{c.textUpTo(marks[0].wordStart)})
		var shellWord segment
		for len(marks) > 0 && marks[0].start < wordEnd {
			m := marks[0]
			shellWord = append(shellWord, m.quoting.detach(c.textUpTo(m.start)), m.piece)
			c.position = m.end
			marks = marks[1:]
		}
		segments = append(segments, append(shellWord, c.textUpTo(wordEnd)))
	}
	return append(segments, segment{c.textUpTo(len(c.source))})
}

func (c *cutter) textUpTo(end int) piece {
	from := c.position
	c.position = max(from, end)
	return piece{text: insertInto(c.source, from, c.position, c.insertions)}
}
