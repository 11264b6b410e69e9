package compare

import (
	"errors"
	"os/exec"
	"runtime"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/template"
)

// A Shell is what runs a line: one of the constants, or a program with its first arguments.
type Shell string

// The shells that are no program.
const (
	// WhereNeeded runs a plain command itself, and anything else in the system's shell.
	WhereNeeded Shell = "default"
	NoShell     Shell = "none"

	// systemShell is bash with pipefail, if there is one.
	systemShell Shell = ""
)

// forAll resolves WhereNeeded, for lines that must all be run alike.
func (s Shell) forAll(lines []string) Shell {
	if s != WhereNeeded {
		return s
	}
	for _, line := range lines {
		if _, isPlain := template.PlainWords(line); !isPlain {
			return systemShell
		}
	}
	return WhereNeeded
}

// args returns the program and arguments for a line. The shell must have come from forAll.
func (s Shell) args(line string) ([]string, error) {
	switch s {
	case WhereNeeded:
		words, _ := template.PlainWords(line)
		return words, nil
	case NoShell:
		return nonEmpty(template.SplitWords(line))
	case systemShell:
		return inSystemShell(line)
	default:
		words, err := nonEmpty(template.SplitWords(string(s)))
		return append(words, "-c", line), err
	}
}

func nonEmpty(words []string, err error) ([]string, error) {
	if err == nil && len(words) == 0 {
		return nil, errors.New("a command is empty")
	}
	return words, err
}

func inSystemShell(line string) ([]string, error) {
	if _, err := exec.LookPath("bash"); err == nil {
		return template.BashLine(line)
	}
	if strings.Contains(strings.ReplaceAll(line, "||", ""), "|") {
		return nil, errors.New("a pipeline needs bash, since other shells would hide the failure of its first command: " +
			"install bash, or choose a shell with --shell")
	}
	if runtime.GOOS == "windows" {
		return []string{"cmd", "/C", line}, nil
	}
	return []string{"sh", "-c", line}, nil
}

// env returns the environment for a checkout, or with nil for the current directory.
func (s Shell) env(checkout *Checkout) []string {
	if checkout == nil {
		return template.Env("", s == systemShell)
	}
	return template.Env(checkout.Dir, s == systemShell, repositoryVariables...)
}
