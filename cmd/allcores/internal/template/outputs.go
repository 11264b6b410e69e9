package template

// This file finds the outputs whose name is the same for every job, as far as the command's text shows them.

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// noteRedirect records the file that a redirection overwrites, if it does.
func (s *script) noteRedirect(redirect *syntax.Redirect, source string) {
	if redirect.Op != syntax.RdrOut && redirect.Op != syntax.RdrAll && redirect.Op != syntax.RdrClob {
		return
	}
	written := sourceOf(redirect.Word, source)
	s.overwritten = append(s.overwritten, written)
	isStdout := redirect.N == nil || redirect.N.Value == "1"
	if name := withoutQuotes(written); isStdout && isFixedFile(name) {
		s.singleOutput = cmp.Or(s.singleOutput, name)
	}
}

// noteCall records the archive that a command creates, if it does.
func (s *script) noteCall(call *syntax.CallExpr, source string) {
	var words []string
	for _, arg := range call.Args {
		words = append(words, withoutQuotes(sourceOf(arg, source)))
	}
	s.singleOutput = cmp.Or(s.singleOutput, createdArchive(words))
}

// isFixedFile is false for a device, and for a name that may differ from job to job.
func isFixedFile(name string) bool {
	isDevice := name == "-" || strings.HasPrefix(name, "/dev/")
	return !isDevice && !strings.ContainsAny(name, "$`(") && !strings.Contains(name, standIn)
}

var tarCreatesFile = pattern(`^-?[a-zA-Z]*c[a-zA-Z]*f[a-zA-Z]*$`)

// createdArchive returns FILE for a command such as "tar czf FILE", and otherwise "".
func createdArchive(words []string) string {
	if len(words) < 3 || !strings.HasSuffix(filepath.Base(words[0]), "tar") {
		return ""
	}
	if tarCreatesFile().MatchString(words[1]) && isFixedFile(words[2]) {
		return words[2]
	}
	return ""
}

// SingleOutput returns the name of a file that every job would surely replace, or "".
func (t *Template) SingleOutput() string {
	var words []string
	for _, w := range t.words {
		switch {
		case w.script != nil && w.script.singleOutput != "":
			return w.script.singleOutput
		case w.script != nil || len(w.placeholders()) > 0:
			words = append(words, standIn)
		default:
			words = append(words, w.segments[0][0].text)
		}
	}
	return createdArchive(words)
}

// Overwritten returns the names of the files that a script's redirections overwrite, as far as they are known.
func (t *Template) Overwritten() []string {
	var names []string
	for _, w := range t.words {
		if w.script == nil {
			continue
		}
		for _, written := range w.script.overwritten {
			names = append(names, os.ExpandEnv(withoutQuotes(written)))
		}
	}
	return names
}
