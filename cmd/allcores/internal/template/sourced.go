package template

// A pipeline in a sourced file, or in text for eval, runs under the script's pipefail but cannot be wrapped. If its
// reader stops early, it fails although its author never expected that. Where that code is known before any job runs,
// such a pipeline is refused.

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

var grepStopsEarly = pattern(`^(?:-[a-zA-Z]*[qlm]\w*|--quiet|--silent|--max-count.*|--files-with-matches)$`)

// checkUnwrapped refuses a script if the code that it sources or evaluates has a pipeline whose reader stops early.
func checkUnwrapped(file *syntax.File, source string) error {
	for node := range syntax.Preorder(file) {
		name := commandName(node)
		if name != "source" && name != "." && name != "eval" {
			continue
		}
		literals := literalsOf(node.(*syntax.CallExpr), source)
		if len(literals) < 2 {
			continue
		}
		where, code := "the text for eval", literals[1].text
		if name != "eval" {
			where = literals[1].text
			code = readIfFile(where)
		}
		// Code that speaks of pipefail was written with it in mind.
		if reader := earlyReader(code); reader != "" && !strings.Contains(code, "pipefail") {
			return fmt.Errorf("%s has a pipeline into %s, which would fail under --shell's pipefail: "+
				"define the function before allcores starts and pass it with export -f, or run the script with bash -c",
				where, reader)
		}
	}
	return nil
}

// readIfFile returns "" for a name that a job has yet to make, or that is a pipe.
func readIfFile(name string) string {
	info, err := os.Stat(name)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	content, _ := os.ReadFile(name)
	return string(content)
}

// earlyReader returns the name of a command in some code that reads only the start of a pipe, or "".
func earlyReader(code string) string {
	file, err := syntax.NewParser().Parse(strings.NewReader(code), "")
	if err != nil {
		return "" // bash will say what is wrong with it.
	}
	stopsGrep := func(arg *syntax.Word) bool { return grepStopsEarly().MatchString(arg.Lit()) }
	for node := range syntax.Preorder(file) {
		pipe := asPipe(node)
		if pipe == nil {
			continue
		}
		name := commandName(pipe.Y.Cmd)
		isGrep := strings.HasSuffix(name, "grep")
		if name == "head" || isGrep && slices.ContainsFunc(pipe.Y.Cmd.(*syntax.CallExpr).Args, stopsGrep) {
			return name
		}
	}
	return ""
}
