package template

// Without --shell, a command is a program and its arguments. People who come from GNU parallel expect a shell. This
// file recognises what only a shell could run, and gives the line that would work.

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

var (
	assignment = pattern(`^[A-Za-z_]\w*=`)
	// A loneOperator needs a word after it, and a wholeOperator does not.
	loneOperator  = pattern(`^(?:[012&]?>>?|<|\|&?|\|\||&&|;)$`)
	wholeOperator = pattern(`^(?:[012&]?>>?(?:&[12]|[\w./{][\w./{}#%-]*)|<\{[\d./]*\})$`)
	// unquotedInScript matches the words that mean the same in a script as they do as an argument.
	unquotedInScript = pattern(`^[\w./+:@%={}-]+$`)
)

var (
	// takeOperators are the programs that have shell operators in their own syntax, or pass them to a shell.
	takeOperators = []string{"expr", "test", "[", "find", "fd", "ssh", "tmux", "watch", "adb"}
	// takePatterns are the programs whose pattern may look like an operator, as in grep -c '>' for FASTA.
	takePatterns = []string{"grep", "egrep", "fgrep", "zgrep", "rg", "ag", "tr"}
	builtins     = []string{"cd", "source", ".", "export", "for", "while", "if", "exec", "eval", "set", "ulimit", "!"}
)

// explainMissing says why a command's first word is no program, where the user likely meant it for a shell.
func explainMissing(words []string) error {
	name := words[0]
	switch {
	case assignment().MatchString(name) && len(words) > 1:
		return fmt.Errorf(
			"%s sets a variable only in a shell: write the command as: env %s",
			name,
			joinForScript(words),
		)
	case isBashFunction(name):
		return fmt.Errorf("%s is a bash function: write the command as: %s", name, asScript(words))
	case slices.Contains(builtins, name):
		return fmt.Errorf("%s is part of the shell: write the command as: %s", name, asScript(words))
	case strings.ContainsAny(name, shellSyntax):
		return fmt.Errorf("no program is called %q: give each word as an argument of its own, "+
			"or write the command as: --shell %s", name, text.ShellLine(strings.Join(words, " ")))
	}
	return nil
}

func isBashFunction(name string) bool { return os.Getenv("BASH_FUNC_"+name+"%%") != "" }

// CheckOperators refuses a word such as '>' that the user likely meant for a shell, and the program would get as it is.
func CheckOperators(words []string) error {
	programs := make([]string, len(words))
	for i, word := range words {
		programs[i] = filepath.Base(word)
	}
	isAfterInput := false
	for i := 1; i < len(words); i++ {
		word, before := words[i], programs[:i]
		isOperator := wholeOperator().MatchString(word) || loneOperator().MatchString(word) && i < len(words)-1
		// A redirection is no likely value for an option, unlike the separator in cut -d '|'.
		isOptionValue := strings.HasPrefix(words[i-1], "-") && !strings.ContainsAny(word, "<>")
		isPattern := !isAfterInput && containsAny(before, takePatterns)
		if isOperator && !isOptionValue && !isPattern && !containsAny(before, takeOperators) {
			quoted := text.ShellLine(words...)
			return fmt.Errorf("there is no shell, so %s would get %s as an argument: write the command as: %s; "+
				"if that argument is meant, write: --shell %s", words[0], word, asScript(words), text.ShellLine(quoted))
		}
		isAfterInput = isAfterInput || braces().MatchString(word)
	}
	return nil
}

func containsAny(words, wanted []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(wanted, word) })
}

func asScript(words []string) string { return "--shell " + text.ShellLine(joinForScript(words)) }

// joinForScript quotes all words but the operators.
func joinForScript(words []string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		isOperator := loneOperator().MatchString(word) || wholeOperator().MatchString(word)
		if !isOperator && !unquotedInScript().MatchString(word) {
			quoted[i] = text.ShellLine(word)
		}
	}
	return strings.Join(quoted, " ")
}
