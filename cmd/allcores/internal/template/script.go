package template

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// quoting is what surrounds a placeholder in a script.
type quoting struct {
	open, close string // the quotes that it stands in
	bare        bool   // quotes would be text here, as in a here-document
	indirect    bool   // the shell reads this text twice, so the value comes from a variable
	code        bool   // the value would be evaluated, so only a plain word is safe
	repeatable  bool   // it is in a list of words, which can hold several values
}

func (q *quoting) evaluatedIf(arithmetic bool) {
	if arithmetic {
		q.open, q.close, q.bare, q.code = "", "", true, true
	}
}

// marker stands in for a placeholder while the script is parsed.
const marker = "ALLCORESVALUE"

// parseScript finds out how each placeholder is quoted.
func parseScript(pieces run, pipefail bool) (word, error) {
	var source string
	var marks []mark
	for _, p := range pieces {
		if !p.placeholder {
			source += p.text
			continue
		}
		at := len(source)
		if strings.HasSuffix(strings.TrimRightFunc(source, inName), "$") { // it must not continue a variable's name
			source += "."
		}
		source += marker
		marks = append(marks, mark{piece: p, start: at, end: len(source)})
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(source), "")
	if err != nil {
		return word{}, fmt.Errorf("cannot read the shell command: %w", err)
	}
	var path []syntax.Node
	var literals []literal
	syntax.Walk(file, func(node syntax.Node) bool {
		if node == nil {
			path = path[:len(path)-1]
			return true
		}
		path = append(path, node)
		switch node := node.(type) {
		case *syntax.CallExpr:
			literals = append(literals, literalsOf(node, source)...)
		case *syntax.Lit, *syntax.SglQuoted:
			for i := range marks {
				if m := &marks[i]; m.placeholder && start(node) <= m.start && m.start < end(node) {
					m.locate(path, source)
				}
			}
		}
		return true
	})
	marks = append(marks, programMarks(literals, source)...)
	slices.SortFunc(marks, func(a, b mark) int { return a.start - b.start })
	var insertions []insertion
	if pipefail {
		insertions = wrapStages(file, source)
	}
	return word{runs: cut(source, marks, insertions), script: true, literals: literals}, nil
}

func inName(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

func start(node syntax.Node) int { return int(node.Pos().Offset()) }
func end(node syntax.Node) int   { return int(node.End().Offset()) }

// escapes reports whether text ends in a backslash that applies to what follows.
func escapes(text string) bool { return (len(text)-len(strings.TrimRight(text, `\`)))%2 == 1 }

// A mark is a piece's place in the script, and that of the word around it.
type mark struct {
	piece
	start, end         int
	wordStart, wordEnd int // equal for a placeholder in a comment
}

// locate reads the quoting from the nodes that lead to the placeholder, outermost first.
func (m *mark) locate(path []syntax.Node, source string) {
	q := &m.context
	m.wordStart, m.wordEnd = m.start, m.end
	listed := func(word syntax.Node) { m.wordStart, m.wordEnd, q.repeatable = start(word), end(word), true }
	for i, node := range path {
		switch node := node.(type) {
		case *syntax.Stmt:
			q.open, q.close, q.bare, q.repeatable = "", "", false, false
		case *syntax.CmdSubst:
			q.indirect = q.indirect || node.Backquotes
		case *syntax.CallExpr:
			q.code = q.code || evaluates(node, path[i+1], source)
			if argument, ok := path[i+1].(*syntax.Word); ok {
				listed(argument)
			}
		case *syntax.WordIter:
			listed(path[i+1])
		case *syntax.DeclClause:
			q.code = q.code || slices.ContainsFunc(node.Args, func(a *syntax.Assign) bool {
				option := source[start(a):end(a)]
				return strings.HasPrefix(option, "-") && strings.ContainsAny(option, "in") // an integer, or a reference
			})
		case *syntax.Word:
			m.leads = start(node) <= m.start && strings.Trim(source[start(node):m.start], `"'`) == ""
		case *syntax.DblQuoted:
			q.open, q.close, q.bare = `"`, `"`, false
		case *syntax.SglQuoted:
			if q.open, q.close = "'", "'"; node.Dollar {
				q.open = "$'"
			}
		case *syntax.Redirect:
			if path[i+1] == syntax.Node(node.Hdoc) {
				literal := strings.ContainsAny(source[start(node.Word):end(node.Word)], `'"\`)
				q.bare, q.indirect, q.code = true, q.indirect || !literal, q.code || literal
			}
		case *syntax.ParamExp:
			q.open, q.close, q.indirect = "", "", true
			next := path[i+1]
			q.evaluatedIf((node.Exp == nil || next != syntax.Node(node.Exp.Word)) &&
				(node.Repl == nil || next != syntax.Node(node.Repl.Orig) && next != syntax.Node(node.Repl.With)))
		case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause, *syntax.CStyleLoop:
			q.evaluatedIf(true)
		case *syntax.Assign:
			q.evaluatedIf(path[i+1] == syntax.Node(node.Index))
		case *syntax.ArrayElem:
			if q.evaluatedIf(path[i+1] == syntax.Node(node.Index)); node.Index == nil {
				listed(path[i+1])
			}
		case *syntax.BinaryTest:
			q.code = q.code || slices.Contains([]string{"-eq", "-ne", "-lt", "-le", "-gt", "-ge"}, node.Op.String())
		case *syntax.UnaryTest:
			q.code = q.code || node.Op == syntax.TsVarSet
		case *syntax.ExtGlob:
			q.indirect = true
		}
	}
}

// evaluates reports whether a command runs this argument as shell code.
func evaluates(call *syntax.CallExpr, argument syntax.Node, source string) bool {
	var words []string
	for _, arg := range call.Args {
		words = append(words, strings.Trim(source[start(arg):end(arg)], `"'`))
	}
	script := scriptIndex(words)
	for len(words) > 0 && (words[0] == "command" || words[0] == "builtin") {
		words = words[1:]
	}
	return len(words) > 0 && (words[0] == "eval" || words[0] == "trap") || script >= 0 && argument == syntax.Node(call.Args[script])
}

// cut splits the script into runs, so that each word with placeholders is one.
func cut(source string, marks []mark, insertions []insertion) (runs []run) {
	runs = []run{{{text: leadingInsertions(insertions)}}}
	at := 0
	literal := func(to int) piece {
		from := at
		at = max(at, to)
		return piece{text: insertInto(source, from, at, insertions)}
	}
	for i := 0; i < len(marks); {
		first := marks[i]
		if first.wordStart == first.wordEnd {
			i++
			continue
		}
		runs = append(runs, run{literal(first.wordStart)})
		var r run
		for ; i < len(marks) && marks[i].start < first.wordEnd; i++ {
			if m := marks[i]; m.wordStart < m.wordEnd {
				r = append(r, m.detach(literal(m.start)), m.piece)
				at = m.end
			}
		}
		runs = append(runs, append(r, literal(first.wordEnd)))
	}
	return append(runs, run{literal(len(source))})
}

// detach keeps a backslash or dollar sign before a placeholder from acting on the quote that will follow it.
func (m mark) detach(before piece) piece {
	body, dollar := strings.CutSuffix(before.text, "$")
	switch literal := m.context.open == "'" || m.context.bare && !m.context.indirect; {
	case literal:
	case dollar:
		if m.context.open != "$'" && !escapes(body) && !strings.HasSuffix(body, "$") {
			before.text = body + `\$`
		}
	case !escapes(body):
	case m.context.open == "" && !m.context.bare:
		before.text = body[:len(body)-1]
	default:
		before.text += `\`
	}
	return before
}

func expandScript(runs []run, values Values) (string, error) {
	var variables, script strings.Builder
	for _, r := range runs {
		for item := range r.repeats(values) {
			if item > 0 {
				script.WriteByte(' ')
			}
			for _, p := range r {
				value, q := p.fill(values, item), p.context
				switch {
				case !p.placeholder:
					script.WriteString(value)
				case item > 0 && !q.repeatable:
					return "", fmt.Errorf("only one word fits where {%s} stands, so -X cannot put several there", p.text)
				case q.code && !text.IsPlain(value):
					return "", fmt.Errorf("the shell would evaluate {%s} where it stands, and %q is not a plain word", p.text, value)
				case q.code && q.bare:
					script.WriteString(value)
				case q.indirect:
					name := fmt.Sprint("allcores_", variables.Len())
					fmt.Fprintf(&variables, "%s=%s; ", name, text.SingleQuote(value))
					if q.bare {
						fmt.Fprintf(&script, "${%s}", name)
					} else {
						fmt.Fprintf(&script, `%s"${%s}"%s`, q.close, name, q.open)
					}
				default:
					script.WriteString(q.close + text.SingleQuote(value) + q.open)
				}
			}
		}
	}
	return variables.String() + script.String(), nil
}
