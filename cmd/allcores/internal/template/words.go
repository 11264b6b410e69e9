package template

// Several checks need to know which files a job names. In a script, such a name may be put together from variables,
// arguments and an earlier cd. So this file reads the script from top to bottom, and expands each word as far as that is
// possible without running anything. The result is a good guess, and never decides what runs.

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// A Name is a word of a command line that could name a file.
type Name struct {
	// Path starts at the job's directory, unless it is absolute.
	Path string
	// IsOutput is true if the command line says that the file is written, and IsAppended if it is only added to.
	IsOutput, IsAppended bool
}

// NamesIn returns the names in a job's arguments, with those in its script if it has one. The programs are left out.
func NamesIn(args []string) []Name {
	at := scriptIndex(args)
	if at < 0 {
		finder := new(nameFinder)
		finder.addCall(args)
		return finder.names
	}
	finder := &nameFinder{variables: map[string]string{}}
	for i, arg := range args[at+1:] {
		finder.variables[strconv.Itoa(i)] = arg
		finder.add(Name{Path: arg})
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(args[at]), "")
	if err == nil { // Otherwise the shell will say what is wrong with it.
		finder.walk(file)
	}
	return finder.names
}

type nameFinder struct {
	names     []Name
	variables map[string]string
	// dir is where the script has gone with cd, or "".
	dir string
}

func (f *nameFinder) walk(file *syntax.File) {
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.Assign:
			if node.Name != nil && node.Value != nil {
				f.variables[node.Name.Value] = f.expand(node.Value)
			}
		case *syntax.CallExpr:
			var words []string
			for _, arg := range node.Args {
				words = append(words, f.expand(arg))
			}
			f.addCall(words)
		case *syntax.Redirect:
			isAppended := node.Op == syntax.AppOut || node.Op == syntax.AppAll
			f.add(Name{Path: f.expand(node.Word), IsOutput: overwrites(node), IsAppended: isAppended})
		}
	}
}

var errNotKnown = errors.New("the value is known only to the running script")

// expand returns "" for a word whose value cannot be known.
func (f *nameFinder) expand(word *syntax.Word) string {
	// The library panics at some rare forms that bash takes, and a mere guess must not end the run.
	defer func() { _ = recover() }()
	value, err := expand.Literal(&expand.Config{
		Env:       expand.FuncEnviron(f.variable),
		NoUnset:   true,
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return "", errNotKnown },
	}, word)
	if err != nil {
		return ""
	}
	return value
}

func (f *nameFinder) variable(name string) string {
	if value, isSet := f.variables[name]; isSet {
		return value
	}
	if name == "PWD" {
		return "." // Jobs may run in another directory than this process.
	}
	return os.Getenv(name)
}

// addCall adds the arguments of one command, and the value of each that is joined to its option.
func (f *nameFinder) addCall(words []string) {
	if len(words) < 2 {
		return
	}
	if words[0] == "cd" {
		f.dir = f.resolve(words[1])
		return
	}
	isTee := filepath.Base(words[0]) == "tee"
	appends := isTee && (words[1] == "-a" || words[1] == "--append")
	for i, word := range words[1:] {
		before := words[i]
		f.add(Name{Path: word, IsOutput: isTee && !appends || before == "-o" || before == "--output", IsAppended: appends})
		if option, value, isJoined := strings.Cut(word, "="); isJoined {
			f.add(Name{Path: value, IsOutput: option == "of" || option == "--output"})
		} else if len(word) > len("-o") && word[0] == '-' && word[1] != '-' {
			f.add(Name{Path: word[len("-o"):], IsOutput: word[1] == 'o'})
		}
	}
}

func (f *nameFinder) add(name Name) {
	if name.Path != "" {
		name.Path = f.resolve(name.Path)
		f.names = append(f.names, name)
	}
}

func (f *nameFinder) resolve(path string) string {
	if f.dir == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(f.dir, path)
}

func overwrites(redirect *syntax.Redirect) bool {
	return redirect.Op == syntax.RdrOut || redirect.Op == syntax.RdrAll || redirect.Op == syntax.RdrClob
}
