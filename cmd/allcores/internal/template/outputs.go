package template

// This file finds the outputs whose name is the same for every job, as far as the command's text shows them.

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// scriptOutputs is what a script's text shows of the files that it replaces. Names are given as they are written.
type scriptOutputs struct {
	// single is a file that every job surely replaces, or "". With isReadBack, the script also uses it elsewhere.
	single     string
	isReadBack bool
}

// An outputFinder walks through a script in order.
type outputFinder struct {
	scriptOutputs
	source string
	// followsCalls is true if the finder also looks into the exported functions that the script calls.
	followsCalls bool
	// isFixed says, for each variable that the script has set so far, whether all jobs give it the same value.
	isFixed map[string]bool
	// hasMoved is true after a cd, from where a relative name may differ from job to job.
	hasMoved bool
}

func findOutputs(file *syntax.File, source string, followsCalls bool) scriptOutputs {
	f := &outputFinder{source: source, followsCalls: followsCalls, isFixed: map[string]bool{}}
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.Assign:
			if node.Name != nil {
				f.isFixed[node.Name.Value] = node.Value != nil && !node.Append && f.isSameForAll(node.Value)
			}
		case *syntax.WordIter:
			f.isFixed[node.Name.Value] = false
		case *syntax.CallExpr:
			f.noteCall(node)
		case *syntax.Redirect:
			f.noteRedirect(node)
		}
	}
	// Under a lock, jobs may share a file on purpose.
	f.isReadBack = f.single != "" && countWord(source, f.single) > 1 && !strings.Contains(source, "flock")
	return f.scriptOutputs
}

func countWord(source, word string) int {
	count := 0
	isSeparator := func(r rune) bool { return strings.ContainsRune(" \t\n;&|<>()", r) }
	for other := range strings.FieldsFuncSeq(withoutQuotes(source), isSeparator) {
		if other == word {
			count++
		}
	}
	return count
}

// isSameForAll reports whether a word surely has the same value in every job, or at least in those of one day.
func (f *outputFinder) isSameForAll(word *syntax.Word) bool {
	for node := range syntax.Preorder(word) {
		switch node := node.(type) {
		case *syntax.ParamExp:
			if node.Param == nil || !f.isFixedVariable(node.Param.Value) {
				return false
			}
		case *syntax.CallExpr:
			if !slices.Contains([]string{"date", "pwd", "hostname"}, commandName(node)) {
				return false
			}
		case *syntax.ProcSubst, *syntax.ArithmExp:
			return false
		}
	}
	written := sourceOf(word, f.source)
	return !strings.Contains(written, standIn) && !strings.Contains(written, "%N")
}

func (f *outputFinder) isFixedVariable(name string) bool {
	if isFixed, isSet := f.isFixed[name]; isSet {
		return isFixed
	}
	_, isInherited := os.LookupEnv(name)
	return name == "PWD" && !f.hasMoved || name != "PWD" && isInherited
}

// noteReplaced records a file that the script replaces, if that is the same file for every job.
func (f *outputFinder) noteReplaced(word *syntax.Word) {
	name := withoutQuotes(sourceOf(word, f.source))
	expanded := os.ExpandEnv(name)
	mayDependOnDir := f.hasMoved && !filepath.IsAbs(expanded)
	if f.single == "" && f.isSameForAll(word) && !isDevice(expanded) && !mayDependOnDir {
		f.single = name
	}
}

func (f *outputFinder) noteRedirect(redirect *syntax.Redirect) {
	isStdout := redirect.N == nil || redirect.N.Value == "1"
	if overwrites(redirect) && isStdout {
		f.noteReplaced(redirect.Word)
	}
}

func (f *outputFinder) noteCall(call *syntax.CallExpr) {
	var words []string
	for _, arg := range call.Args {
		words = append(words, withoutQuotes(sourceOf(arg, f.source)))
	}
	switch name := commandName(call); {
	case name == "cd" || name == "pushd":
		f.hasMoved = true
	case name == "read":
		for _, variable := range words[1:] {
			f.isFixed[variable] = false
		}
	case archiveIndex(words) > 0:
		f.noteReplaced(call.Args[archiveIndex(words)])
	case f.followsCalls && f.single == "" && !f.hasMoved:
		f.single = outputOfFunction(name)
	}
}

// outputOfFunction returns the file that an exported function replaces in every call, or "". It does not follow the
// function's own calls, which could be recursive.
func outputOfFunction(name string) string {
	body, isExported := os.LookupEnv("BASH_FUNC_" + name + "%%")
	if !isExported {
		return ""
	}
	source := "f" + body
	file, err := syntax.NewParser().Parse(strings.NewReader(source), "")
	if err != nil {
		return "" // bash will say what is wrong with it.
	}
	return findOutputs(file, source, false).single
}

func isDevice(name string) bool {
	name = strings.TrimPrefix(name, "--file=")
	return name == "-" || strings.HasPrefix(name, "/dev/")
}

var tarLetters = pattern(`^-[a-zA-Z]+$`)

// archiveIndex returns the position of the word that names the archive in a command such as "tar czf FILE", or 0.
func archiveIndex(words []string) int {
	if len(words) == 0 || !slices.Contains([]string{"tar", "gtar", "bsdtar"}, filepath.Base(words[0])) {
		return 0
	}
	creates := false
	at := 0
	for i := 1; i < len(words); i++ {
		option := words[i]
		if i == 1 && !strings.HasPrefix(option, "-") {
			option = "-" + option // tar's first argument needs no dash.
		}
		areLetters := tarLetters().MatchString(option)
		creates = creates || option == "--create" || areLetters && strings.Contains(option, "c")
		if strings.HasPrefix(option, "--file=") {
			at = i
		} else if option == "--file" || areLetters && strings.Contains(option, "f") {
			at = i + 1
		}
	}
	if !creates || at == len(words) {
		return 0
	}
	return at
}

// SingleOutput returns the name of a file that every job would surely replace, or "".
func (t *Template) SingleOutput() string {
	var words []string
	for _, w := range t.words {
		switch {
		case w.script != nil && w.script.outputs.single != "":
			return w.script.outputs.single
		case w.script != nil || len(w.placeholders()) > 0:
			words = append(words, standIn)
		default:
			words = append(words, w.segments[0][0].text)
		}
	}
	if at := archiveIndex(words); at > 0 && words[at] != standIn && !isDevice(words[at]) {
		return words[at]
	}
	return ""
}

// ScratchFile returns the name of a file that every job's script would replace and then use, or "".
func (t *Template) ScratchFile() string {
	for _, w := range t.words {
		if w.script != nil && w.script.outputs.isReadBack {
			return w.script.outputs.single
		}
	}
	return ""
}
