package template

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

func isRelativePath(name string) bool {
	return strings.ContainsAny(name, "/"+string(filepath.Separator)) && !filepath.IsAbs(name)
}

const shellSyntax = " |;&<>$"

func errWholeLine(name string) error {
	return fmt.Errorf("no program is called %q: give each word as an argument of its own, or use --shell", name)
}

// checkName refuses a program's name with placeholders that is really a whole command line.
func checkName(name run) error {
	written := ""
	for _, p := range name {
		if p.placeholder {
			p.text = "{" + p.text + "}"
		}
		written += p.text
	}
	dir, _ := filepath.Split(name[0].text)
	if _, err := os.Stat(dir); err != nil {
		dir = ""
	}
	if strings.ContainsAny(written[len(dir):], shellSyntax) {
		return errWholeLine(written)
	}
	return nil
}

// Find returns the absolute path of a program, or an error that says what to do.
func Find(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err == nil || errors.Is(err, exec.ErrDot) { // the user's own PATH says so
		return filepath.Abs(path)
	}
	missing := errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist)
	switch _, hereErr := exec.LookPath("./" + name); {
	case !missing:
		return "", fmt.Errorf("cannot run %s: %w", name, errors.Unwrap(err))
	case strings.ContainsAny(name, shellSyntax):
		return "", errWholeLine(name)
	case hereErr == nil:
		return "", fmt.Errorf("%s is not on the PATH; for the file here, write ./%[1]s", name)
	}
	return "", fmt.Errorf("%s: no such program", name)
}

// Resolve finds the program once, unless its name holds a placeholder. If the command will run elsewhere, programs
// named by a relative path get an absolute one, so that they are still found from where the user stands; Resolve
// returns those.
func (t *Template) Resolve(elsewhere bool) (moved []string, err error) {
	if first := t.words[0].runs[0]; len(first) == 1 {
		path, err := Find(first[0].text)
		if err != nil {
			return nil, err
		}
		if t.program = path; elsewhere && isRelativePath(first[0].text) {
			first[0].text, moved = path, append(moved, path)
		}
	} else if err := checkName(first); err != nil {
		return nil, err
	}
	for _, w := range t.words {
		for _, r := range w.runs {
			for i, p := range r {
				if !elsewhere || p.program == "" {
					continue
				}
				if path, err := Find(p.program); err == nil { // or it may be among the inputs
					r[i].text, moved = text.SingleQuote(path), append(moved, path)
				}
			}
		}
	}
	return moved, nil
}

// Path returns the program for arguments from Expand that will run in dir.
func (t *Template) Path(args []string, dir string) (string, error) {
	switch {
	case t.program != "":
		return t.program, nil
	case dir != "" && !filepath.IsAbs(args[0]):
		if path, err := Find(filepath.Join(dir, args[0])); err == nil || isRelativePath(args[0]) {
			return path, err
		}
	}
	return Find(args[0])
}
