package template

// A line is a whole command in one argument, as compare takes it. It has no placeholders.

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// shellOnly are the commands that mean nothing as a program, even where one of that name exists.
var shellOnly = []string{
	":", ".", "alias", "builtin", "cd", "command", "eval", "exec", "exit", "hash", "read", "set", "shift", "source",
	"trap", "type", "ulimit", "umask", "unset", "wait",
}

// PlainWords returns the words of a line that needs no shell: it is one command, with quotes and nothing else.
func PlainWords(line string) (words []string, ok bool) {
	// On Windows, a backslash is part of a path. The parser must not see it, and no line has this private character.
	const hiddenBackslash = "\uF05C"
	if runtime.GOOS == "windows" {
		line = strings.ReplaceAll(line, `\`, hiddenBackslash)
		defer func() {
			for i, word := range words {
				words[i] = strings.ReplaceAll(word, hiddenBackslash, `\`)
			}
		}()
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil || len(file.Stmts) != 1 {
		return nil, false
	}
	statement := file.Stmts[0]
	call, isCall := statement.Cmd.(*syntax.CallExpr)
	if !isCall || len(call.Assigns)+len(statement.Redirs) > 0 || statement.Background || statement.Negated {
		return nil, false
	}
	for _, word := range call.Args {
		if !isLiteral(word.Parts, false) || hasBraceExpansion(word) {
			return nil, false
		}
	}
	words, err = expand.Fields(nil, call.Args...)
	if err != nil || len(words) == 0 || slices.Contains(shellOnly, words[0]) || isBashFunction(words[0]) {
		return nil, false
	}
	return words, true
}

func isLiteral(parts []syntax.WordPart, isQuoted bool) bool {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.SglQuoted:
		case *syntax.Lit:
			if !isQuoted && strings.ContainsAny(part.Value, "*?[~") {
				return false
			}
		case *syntax.DblQuoted:
			if !isLiteral(part.Parts, true) {
				return false
			}
		default:
			return false
		}
	}
	return true
}

// hasBraceExpansion is true for {a,b} and {1..3}, and false for {} and {.}.
func hasBraceExpansion(word *syntax.Word) bool {
	split := *word
	syntax.SplitBraces(&split)
	return slices.ContainsFunc(split.Parts, func(part syntax.WordPart) bool {
		_, isExpansion := part.(*syntax.BraceExp)
		return isExpansion
	})
}

// SplitWords cuts text into words at spaces, as a shell would. Quotes and backslashes count, and nothing else does.
func SplitWords(text string) ([]string, error) {
	var words []string
	var word strings.Builder
	var quote byte
	inWord := false
	for i := 0; i < len(text); i++ {
		char := text[i]
		isEscape := char == '\\' && runtime.GOOS != "windows" && i+1 < len(text) &&
			(quote == 0 || quote == '"' && strings.IndexByte("\"\\$`", text[i+1]) >= 0)
		switch {
		case isEscape:
			i++
			word.WriteByte(text[i])
		case quote != 0 && char == quote:
			quote = 0
		case quote == 0 && (char == '\'' || char == '"'):
			quote = char
		case quote == 0 && strings.IndexByte(" \t\n", char) >= 0:
			if inWord {
				words = append(words, word.String())
			}
			word.Reset()
			inWord = false
			continue
		default:
			word.WriteByte(char)
		}
		inWord = true
	}
	if quote != 0 {
		return nil, fmt.Errorf("a quote is not closed in %s", text)
	}
	if inWord {
		words = append(words, word.String())
	}
	return words, nil
}

// BashLine returns the arguments that run a line in bash, with pipefail as under --shell.
func BashLine(line string) ([]string, error) {
	if strings.TrimSpace(line) == "" {
		return nil, errors.New("a command is empty")
	}
	parsed, err := parseScript(segment{{text: line}}, true)
	if err != nil {
		return nil, err
	}
	script, err := expandScript(parsed.segments, Values{})
	return bashWords([]string{script}), err
}

// launchers are programs that run the command which follows their own options.
var launchers = []string{"command", "env", "exec", "nice", "nohup", "stdbuf", "taskset", "time", "timeout", "xargs"}

// ProgramsIn returns the programs that a line runs, as they are written.
func ProgramsIn(line string) []string {
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return nil // The shell will say what is wrong with it.
	}
	var programs []string
	for node := range syntax.Preorder(file) {
		call, isCall := node.(*syntax.CallExpr)
		if !isCall {
			continue
		}
		for _, arg := range call.Args {
			word := withoutQuotes(sourceOf(arg, line))
			isOptionOrValue := word == "" || strings.ContainsAny(word[:1], "-0123456789") || strings.Contains(word, "=")
			if !isOptionOrValue && !slices.Contains(launchers, word) {
				programs = append(programs, word)
				break
			}
		}
	}
	return programs
}

// LikelyPaths returns every part of a line that could be a file's name, as in "sort <a|wc" and "dd if=b". The first is
// the line's program.
func LikelyPaths(line string) []string {
	words, _ := SplitWords(line) // If a quote is not closed, only the pieces are returned.
	pieces := strings.FieldsFunc(line, func(char rune) bool { return strings.ContainsRune(" \t\n<>|;&()='\"", char) })
	return append(pieces, words...)
}
