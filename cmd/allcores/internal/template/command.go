package template

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

const shellSyntax = " |;&<>$"

// A Command is a template whose program has been found.
type Command struct {
	*Template
	// Relocated has the programs that were named by a relative path, and have been given an absolute one.
	Relocated []string

	isOwnShell bool
	// program is "" if the first word holds a placeholder, so that each job looks for its own.
	program string
}

// NewCommand parses a command that will run in the current directory, and finds its program.
func NewCommand(words []string, shell bool, names Names) (*Command, error) {
	t, err := Parse(words, shell, names)
	if err != nil {
		return nil, err
	}
	return resolve(t, words, shell)
}

func resolve(t *Template, words []string, shell bool) (*Command, error) {
	c := &Command{Template: t, isOwnShell: shell}
	var err error
	if name := t.words[0].segments[0]; len(name) == 1 {
		c.program, err = Find(name[0].text)
	} else if isWholeLine(words[0], name[0].text) || assignment().MatchString(words[0]) {
		err = fmt.Errorf("%s: no such program", words[0])
	}
	if err == nil {
		return c, nil
	}
	if explained := explainMissing(words); explained != nil && !shell && !errors.Is(err, errCannotRun) {
		return nil, explained
	}
	return nil, err
}

// isWholeLine recognises a program's name with placeholders that is really a command line. start is the text before
// its first placeholder.
func isWholeLine(name, start string) bool {
	// A directory that exists may have any character in its name.
	dir, _ := filepath.Split(start)
	if _, err := os.Stat(dir); err == nil {
		name = strings.TrimPrefix(name, dir)
	}
	return strings.ContainsAny(name, shellSyntax)
}

// relocate gives programs that are named by a relative path an absolute one, for jobs that run in another directory.
func (c *Command) relocate() {
	if name := c.words[0].segments[0]; c.program != "" && isRelativePath(name[0].text) {
		name[0].text = c.program
		c.Relocated = append(c.Relocated, c.program)
	}
	for _, w := range c.words {
		for _, pieces := range w.segments {
			for i, p := range pieces {
				if p.program == "" {
					continue
				}
				// A program that is not here may be among the inputs.
				if path, err := Find(p.program); err == nil {
					pieces[i].text = text.SingleQuote(path)
					c.Relocated = append(c.Relocated, path)
				}
			}
		}
	}
}

// Literals returns the words that are the same for every job, without a shell that allcores has added.
func (c *Command) Literals() []string {
	literals := c.Template.Literals()
	if c.isOwnShell {
		return literals[1:]
	}
	return literals
}

// Env returns the environment for jobs that run in dir, which is absolute, or "" for the current directory.
func (c *Command) Env(dir string, changes ...string) []string {
	return Env(dir, c.isOwnShell, changes...)
}

// Env is Command.Env for a command that is not parsed yet.
func Env(dir string, shell bool, changes ...string) []string {
	env := job.EnvIn(job.SetEnv(os.Environ(), changes...), dir)
	if shell {
		return wrapFunctions(env)
	}
	return env
}

// Spec returns base with the program and arguments filled in. After an error, the spec has as much as was found.
func (c *Command) Spec(base job.Spec, values Values) (job.Spec, error) {
	spec := base
	var err error
	spec.Args, err = c.Expand(values)
	if err != nil {
		return spec, err
	}
	spec.Path = c.program
	if spec.Path == "" {
		spec.Path, err = findIn(spec.Dir, spec.Args[0])
	}
	return spec, err
}

// findIn is Find for a job in dir, whose input may be the program itself.
func findIn(dir, name string) (string, error) {
	if dir != "" && !filepath.IsAbs(name) {
		path, err := Find(filepath.Join(dir, name))
		if err == nil || isRelativePath(name) {
			return path, err
		}
	}
	return Find(name)
}

// FindFrom is Find for a process that starts in dir, or with "" in the current directory.
func FindFrom(dir, name string) (string, error) {
	if dir == "" || !isRelativePath(name) {
		return Find(name)
	}
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%s: no such program", name)
	}
	return Find(path)
}

var errCannotRun = errors.New("cannot run")

// Find returns the absolute path of a program, or an error that says what to do.
func Find(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err == nil || errors.Is(err, exec.ErrDot) { // It is the user's own PATH that has the current directory.
		return filepath.Abs(path)
	}
	if !errors.Is(err, exec.ErrNotFound) && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%w %s: %w", errCannotRun, name, errors.Unwrap(err))
	}
	if strings.ContainsAny(name, shellSyntax) {
		return "", fmt.Errorf("no program is called %q: give each word as an argument of its own, or use --shell", name)
	}
	if _, err := exec.LookPath("./" + name); err == nil {
		return "", fmt.Errorf("%s is not on the PATH; for the file here, write ./%[1]s", name)
	}
	return "", fmt.Errorf("%s: no such program", name)
}

func isRelativePath(name string) bool {
	return strings.ContainsAny(name, separators) && !filepath.IsAbs(name)
}

// separators are those of a path on this system.
var separators = string(slices.Compact([]rune{'/', filepath.Separator}))
