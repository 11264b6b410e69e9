package template

import (
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// quoting is what surrounds a placeholder in a script.
type quoting struct {
	// opening and closing are the quotes that it stands in.
	opening, closing string
	// isBare is true where quotes would be text, as in a here-document.
	isBare bool
	// needsVariable is true where the shell reads the text twice, so that the value must come from a variable.
	needsVariable bool
	// isCode is true where the shell would evaluate the value, so that only a plain word is safe.
	isCode bool
	// isInList is true in a list of words, which can hold several values.
	isInList bool
}

func (q *quoting) setQuotes(opening, closing string) {
	q.opening = opening
	q.closing = closing
}

func (q *quoting) setArithmetic() {
	q.setQuotes("", "")
	q.isBare = true
	q.isCode = true
}

// locate reads the quoting from the nodes that lead to the placeholder, outermost first.
func (m *mark) locate(path []syntax.Node, source string) {
	m.wordStart = m.start
	m.wordEnd = m.end
	for i, node := range path {
		var next syntax.Node
		if i+1 < len(path) {
			next = path[i+1]
		}
		m.noteWord(node, next, source)
		m.quoting.noteQuotes(node, next, source)
		m.quoting.noteCode(node, next, source)
	}
	// bash does not expand {1..'3'}, so the end of a range goes in without quotes.
	isInRange := rangeStart().MatchString(source[:m.start]) && rangeEnd().MatchString(source[m.end:])
	if isInRange && m.quoting.opening == "" && !m.quoting.needsVariable {
		m.quoting.setArithmetic()
	}
}

var (
	rangeStart = pattern(`\{(?:-?\w+\.\.){1,2}$`)
	rangeEnd   = pattern(`^(?:\.\.-?\w+)?\}`)
)

// noteWord finds the shell word around the placeholder, which -X would repeat.
// next is the child of node that holds the placeholder.
func (m *mark) noteWord(node, next syntax.Node, source string) {
	isInList, isOneWord := false, false
	switch node := node.(type) {
	case *syntax.Stmt:
		m.quoting.isInList = false
	case *syntax.Word:
		m.startsWord = startOf(node) <= m.start && strings.Trim(source[startOf(node):m.start], `"'`) == ""
	case *syntax.CallExpr:
		_, isInList = next.(*syntax.Word) // The other children are assignments.
	case *syntax.WordIter:
		isInList = true
	case *syntax.ArrayElem:
		isInList = node.Index == nil
	case *syntax.Redirect:
		isOneWord = next == syntax.Node(node.Word)
	case *syntax.Assign:
		isOneWord = next == syntax.Node(node.Value)
	}
	if isInList {
		m.quoting.isInList = true
	}
	if isInList || isOneWord {
		m.wordStart = startOf(next)
		m.wordEnd = endOf(next)
	}
}

func (q *quoting) noteQuotes(node, next syntax.Node, source string) {
	switch node := node.(type) {
	case *syntax.Stmt: // Quoting starts afresh inside $( ).
		q.setQuotes("", "")
		q.isBare = false
	case *syntax.DblQuoted:
		q.setQuotes(`"`, `"`)
		q.isBare = false
	case *syntax.SglQuoted:
		q.setQuotes("'", "'")
		if node.Dollar {
			q.opening = "$'"
		}
	case *syntax.CmdSubst:
		q.needsVariable = q.needsVariable || node.Backquotes
	case *syntax.ExtGlob:
		q.needsVariable = true
	case *syntax.ParamExp:
		q.setQuotes("", "")
		q.needsVariable = true
	case *syntax.Redirect:
		if next != syntax.Node(node.Hdoc) {
			return
		}
		q.isBare = true
		if strings.ContainsAny(sourceOf(node.Word, source), `'"\`) {
			q.isCode = true // No variable is expanded here, and a value could end the document.
		} else {
			q.needsVariable = true
		}
	}
}

// noteCode finds the places where bash evaluates text. Arithmetic is one, since a[$(command)] runs the command.
func (q *quoting) noteCode(node, next syntax.Node, source string) {
	isArithmetic, isCode := false, false
	switch node := node.(type) {
	case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause, *syntax.CStyleLoop:
		isArithmetic = true
	case *syntax.Assign:
		isArithmetic = next == syntax.Node(node.Index)
	case *syntax.ArrayElem:
		isArithmetic = next == syntax.Node(node.Index)
	case *syntax.ParamExp:
		isDefault := node.Exp != nil && next == syntax.Node(node.Exp.Word)
		isPattern := node.Repl != nil && (next == syntax.Node(node.Repl.Orig) || next == syntax.Node(node.Repl.With))
		isArithmetic = !isDefault && !isPattern // What is left is an index or a slice.
	case *syntax.CallExpr:
		isCode = evaluates(node, next, source)
	case *syntax.DeclClause:
		isCode = declaresIntegerOrReference(node, source)
	case *syntax.BinaryTest:
		isCode = comparesNumbers(node)
	case *syntax.UnaryTest:
		isCode = node.Op == syntax.TsVarSet
	}
	if isArithmetic {
		q.setArithmetic()
	}
	q.isCode = q.isCode || isCode
}

func declaresIntegerOrReference(clause *syntax.DeclClause, source string) bool {
	return slices.ContainsFunc(clause.Args, func(arg *syntax.Assign) bool {
		option := sourceOf(arg, source)
		return strings.HasPrefix(option, "-") && strings.ContainsAny(option, "in")
	})
}

// evaluates reports whether a command runs this argument as shell code.
func evaluates(call *syntax.CallExpr, argument syntax.Node, source string) bool {
	var words []string
	for _, arg := range call.Args {
		words = append(words, strings.Trim(sourceOf(arg, source), `"'`))
	}
	if script := scriptIndex(words); script >= 0 && argument == syntax.Node(call.Args[script]) {
		return true
	}
	for len(words) > 0 && (words[0] == "command" || words[0] == "builtin") {
		words = words[1:]
	}
	return len(words) > 0 && (words[0] == "eval" || words[0] == "trap")
}

// endsInEscape reports whether text ends in a backslash that applies to what follows.
func endsInEscape(text string) bool {
	backslashes := len(text) - len(strings.TrimRight(text, `\`))
	return backslashes%2 == 1
}

// detach keeps a backslash or dollar sign before a placeholder from acting on the quote that will follow it.
func (q quoting) detach(before piece) piece {
	if q.opening == "'" || q.isBare && !q.needsVariable {
		return before // Neither is special here.
	}
	if body, endsInDollar := strings.CutSuffix(before.text, "$"); endsInDollar {
		if q.opening != "$'" && !endsInEscape(body) && !strings.HasSuffix(body, "$") {
			before.text = body + `\$`
		}
		return before
	}
	if !endsInEscape(before.text) {
		return before
	}
	if q.opening == "" && !q.isBare {
		before.text = strings.TrimSuffix(before.text, `\`) // It only quoted the brace.
	} else {
		before.text += `\`
	}
	return before
}

// A scriptWriter puts a job's script together.
type scriptWriter struct {
	// assignments come first, and set the variables that the body needs.
	assignments, body strings.Builder
}

func expandScript(segments []segment, values Values) (string, error) {
	var w scriptWriter
	for _, pieces := range segments {
		for item := range pieces.repeats(values) {
			if item > 0 {
				w.body.WriteByte(' ')
			}
			for _, p := range pieces {
				if err := w.write(p, p.fill(values, item), item > 0); err != nil {
					return "", err
				}
			}
		}
	}
	return w.assignments.String() + w.body.String(), nil
}

func (w *scriptWriter) write(p piece, value string, isRepeat bool) error {
	q := p.quoting
	switch {
	case !p.isPlaceholder:
		w.body.WriteString(value)
	case isRepeat && !q.isInList:
		return fmt.Errorf("only one word fits where {%s} stands, so -X cannot put several there", p.text)
	case q.isCode && !text.IsPlain(value):
		return fmt.Errorf("the shell would evaluate {%s} where it stands, and %q is not a plain word", p.text, value)
	case q.isCode && q.isBare:
		w.body.WriteString(value)
	case q.needsVariable && q.isBare:
		w.body.WriteString(w.variableFor(value))
	case q.needsVariable:
		w.body.WriteString(q.closing + `"` + w.variableFor(value) + `"` + q.opening)
	default:
		w.body.WriteString(q.closing + text.SingleQuote(value) + q.opening)
	}
	return nil
}

// variableFor assigns a value to a new variable, and returns the text that expands it.
func (w *scriptWriter) variableFor(value string) string {
	name := fmt.Sprint("allcores_", w.assignments.Len())
	fmt.Fprintf(&w.assignments, "%s=%s; ", name, text.SingleQuote(value))
	return "${" + name + "}"
}

// evaluatesNumbers reports whether bash evaluates some part of a node as a number. It then also evaluates the values of
// the variables in that part.
func evaluatesNumbers(node syntax.Node, source string) bool {
	switch node := node.(type) {
	case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause, *syntax.CStyleLoop:
		return true
	case *syntax.Assign:
		return node.Index != nil
	case *syntax.ParamExp:
		return node.Index != nil || node.Slice != nil || node.Excl
	case *syntax.DeclClause:
		return declaresIntegerOrReference(node, source)
	case *syntax.BinaryTest:
		return comparesNumbers(node)
	case *syntax.UnaryTest:
		return node.Op == syntax.TsVarSet
	}
	return false
}

func comparesNumbers(test *syntax.BinaryTest) bool {
	return slices.Contains([]string{"-eq", "-ne", "-lt", "-le", "-gt", "-ge"}, test.Op.String())
}

// commandInIndex matches the one kind of value that runs a command when it is evaluated as a number.
var commandInIndex = pattern("(?s)\\w\\[.*(\\$[({]|`)")

// checkNotEvaluated refuses values that could reach a script's arithmetic through $1 or a variable, and run there.
func (t *Template) checkNotEvaluated(values []string) error {
	if !slices.ContainsFunc(t.words, func(w word) bool { return w.script != nil && w.script.hasArithmetic }) {
		return nil
	}
	for _, value := range values {
		if strings.Contains(value, "[") && commandInIndex().MatchString(value) {
			return fmt.Errorf("the script has arithmetic, where the shell would run a part of %q as a command", value)
		}
	}
	return nil
}
