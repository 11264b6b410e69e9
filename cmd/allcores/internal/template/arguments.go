package template

// People who come from xargs write "$1" for the input. In a script that gets no arguments it is empty, and after
// "sh -c SCRIPT" the first argument is $0. Neither fails: the script runs on nothing. So where a command has no
// placeholder, the inputs are passed in the way that its script expects, and otherwise the mistake is refused.

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// argumentUse says how a script treats its own arguments.
type argumentUse struct {
	readsName        bool // It has $0.
	readsArguments   bool // It has $1, $@ or the like, outside any function.
	mayReadArguments bool // It has those, or ${1:-default}.
	readsAll         bool // It can get at any number of them.
	highest          int  // It has this $N, and no higher one.
	setsArguments    bool // It has "set -- ...", or the same without the dashes.
}

// note records what a node does with the script's arguments. path leads from the script's root to that node.
func (u *argumentUse) note(path []syntax.Node) {
	isFunction := func(node syntax.Node) bool {
		_, ok := node.(*syntax.FuncDecl)
		return ok
	}
	readsArguments, readsAll := false, false
	switch node := path[len(path)-1].(type) {
	case *syntax.ParamExp:
		if node.Param == nil {
			return
		}
		name := node.Param.Value
		number, _ := strconv.Atoi(name)
		u.highest = max(u.highest, number)
		readsAll = name == "@" || name == "*"
		// A script that gives a default, as in ${1:-x}, is prepared to have no argument.
		hasDefault := node.Exp != nil &&
			(node.Exp.Op == syntax.DefaultUnset || node.Exp.Op == syntax.DefaultUnsetOrNull)
		readsArguments = readsAll || number > 0 && !hasDefault
		u.mayReadArguments = u.mayReadArguments || number > 0 && !slices.ContainsFunc(path, isFunction)
		u.readsName = u.readsName || name == "0"
	case *syntax.WordIter: // "for x; do" goes through the arguments.
		readsAll = !node.InPos.IsValid()
		readsArguments = readsAll
	case *syntax.CallExpr:
		readsAll = slices.Contains([]string{"shift", "source", "."}, commandName(node))
		if commandName(node) == "set" && len(node.Args) > 1 {
			first := node.Args[1].Lit()
			hasDashes := slices.ContainsFunc(node.Args, func(arg *syntax.Word) bool { return arg.Lit() == "--" })
			u.setsArguments = u.setsArguments || hasDashes || strings.IndexAny(first, "-+") != 0
		}
	}
	if !slices.ContainsFunc(path, isFunction) {
		u.readsArguments = u.readsArguments || readsArguments
		u.readsAll = u.readsAll || readsAll
	}
}

// placeInputs parses a command for records. If it has no placeholder, the inputs are added to it.
func placeInputs(words []string, v *vocabulary) (*Template, error) {
	shell, names := v.Shell, v.names
	if v.HasNoInputs {
		return Parse(words, shell, names)
	}
	inputs := v.allInputs()
	var spread []string
	for _, word := range words {
		if word == "{}" || word == "{"+ownName+"}" { // On its own, it stands for all fields.
			spread = append(spread, inputs...)
		} else {
			spread = append(spread, word)
		}
	}
	t, err := Parse(spread, shell, names)
	if err != nil {
		return nil, err
	}
	hasPlaceholders := t.Placeholders() != nil
	if shell {
		spread = bashWords(spread)
	}
	at := slices.IndexFunc(t.words, func(w word) bool { return w.script != nil })
	if at >= 0 && t.words[at].script.arguments.expectsInputs(hasPlaceholders) {
		isLast := at == len(spread)-1
		if isLast && !hasPlaceholders {
			return parseWords(slices.Concat(spread, t.words[at].script.nameArgument(shell), inputs), shell, names)
		}
		if err := checkArguments(t, spread, inputs, at, shell); err != nil {
			return nil, err
		}
	}
	switch {
	case hasPlaceholders, v.InputIsStdin:
		return t, nil
	case shell:
		return appendToScript(spread[len(spread)-1], inputs, names)
	default:
		return Parse(slices.Concat(spread, inputs), false, names)
	}
}

// allInputs returns the placeholders that give all fields of a record.
func (v *vocabulary) allInputs() []string {
	if v.Fields == 1 || v.InBundles {
		return []string{"{}"}
	}
	var placeholders []string
	for field := 1; field <= v.Fields; field++ {
		placeholders = append(placeholders, fmt.Sprintf("{%d}", field))
	}
	return placeholders
}

// readsFixedArguments reports whether a script has $2 or the like, and so expects more than one input.
func readsFixedArguments(t *Template) bool {
	return slices.ContainsFunc(t.words, func(w word) bool { return w.script != nil && w.script.arguments.highest > 1 })
}

func (u argumentUse) expectsInputs(hasPlaceholders bool) bool {
	return !u.setsArguments && (u.readsArguments || u.mayReadArguments && !hasPlaceholders)
}

// checkBatches refuses a script that would look at only the first inputs of a batch. The others would count as done.
func checkBatches(t *Template, words []string) error {
	at := slices.IndexFunc(t.words, func(w word) bool { return w.script != nil })
	if at < 0 {
		if script := scriptIndex(words); script >= 0 && t.words[script].placeholders() != nil {
			return errors.New("the shell would run only the first input of each batch: leave -X or -N out")
		}
		return nil
	}
	getsInputs := slices.ContainsFunc(t.words[at+1:], func(w word) bool { return w.placeholders() != nil })
	if use := t.words[at].script.arguments; getsInputs && !use.readsAll && (use.readsName || use.mayReadArguments) {
		return errors.New(`the script reads only the first inputs of each batch: use "$@" in it, or leave -X or -N out`)
	}
	return nil
}

// nameArgument returns the word for $0, unless the user's own "sh -c" script takes the first input from there.
func (s *script) nameArgument(isOwnShell bool) []string {
	if s.arguments.readsName && !isOwnShell {
		return nil
	}
	return []string{"allcores"}
}

// checkArguments refuses a script that reads arguments which it would not get. The script is words[at].
func checkArguments(t *Template, words, inputs []string, at int, shell bool) error {
	if at == len(words)-1 {
		script := "set -- " + strings.Join(inputs, " ") + "; " + words[at]
		line := text.ShellLine(slices.Concat(words[:at], []string{script})...)
		if shell {
			line = "--shell " + text.ShellLine(script)
		}
		return fmt.Errorf("the script gets no arguments, so its $1 is empty: to have the input there, "+
			"write the command as: %s; if $1 is meant for awk or the like, put it in single quotes", line)
	}
	if t.words[at+1].placeholders() != nil && !t.words[at].script.arguments.readsName {
		line := text.ShellLine(slices.Insert(slices.Clone(words), at+1, "sh")...)
		return fmt.Errorf("the first word after a script is its $0, not its $1: write the command as: %s", line)
	}
	return nil
}

func appendToScript(script string, inputs []string, names Names) (*Template, error) {
	script = strings.TrimSpace(script)
	if strings.TrimRight(script, ";&|") != script {
		return nil, errors.New("an input added after this script would be run as a command: write {} where it goes")
	}
	t, err := Parse(append([]string{script}, inputs...), true, names)
	if err != nil {
		return nil, err
	}
	// A placeholder that the user has put in a comment says that the input is not needed.
	if t.Placeholders() == nil && !strings.Contains(script, "{}") {
		return nil, errors.New("an input added after this script would be part of its comment: write {} where it goes")
	}
	return t, nil
}
