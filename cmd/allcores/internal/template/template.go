// Package command turns a command with placeholders into arguments, in which each value stays one word of data.
package template

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Names tells which names in braces are placeholders. An error refuses one that looks like a mistake.
type Names func(name string) (isPlaceholder bool, err error)

// Values fills a template.
type Values struct {
	// Get returns a placeholder's value for one item.
	Get func(name string, item int) string
	// Items is how often a word with placeholders is repeated; 0 counts as 1.
	Items int
	// Paths says that the values are relative paths, which must not look like options.
	Paths bool
}

// A Template is a parsed command.
type Template struct {
	words   []word
	program string // empty while the first word holds a placeholder, or before Resolve
}

// A word is one argument. In a script, it is split into runs, since only part of it may be repeated.
type word struct {
	runs     []run
	script   bool
	literals []literal // of a script
}

// A run is text with placeholders, which is repeated as a whole.
type run []piece

// A piece is literal text, or else a placeholder.
type piece struct {
	text        string
	placeholder bool
	leads       bool // its word
	context     quoting
	program     string // what a script's text names, if that is a program by a relative path
}

var braces = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\{\{([^{}\s]*|[=%#/:^,\d-][^{}]*)\}\}|\$?\{([^{}\s]*)\}`)
})

// scan splits text at its placeholders. Doubled braces stand for single ones, and ${x} is a shell's.
func scan(text string, names Names) (run, error) {
	var pieces run
	literal, end := "", 0
	for _, match := range braces().FindAllStringSubmatchIndex(text, -1) {
		found, doubled := text[match[0]:match[1]], match[2] >= 0
		if found[0] == '$' && found != "${}" {
			continue
		}
		name := strings.Trim(found, "${}")
		known, err := names(name)
		switch {
		case doubled && (known || err != nil || parallelPlaceholder().MatchString(found)):
			literal, end = literal+text[end:match[0]]+"{"+name+"}", match[1]
		case err != nil:
			return nil, fmt.Errorf("unknown placeholder {%s}: %w; write {{%[1]s}} for the braces themselves", name, err)
		case known:
			literal += text[end : match[4]-1]
			pieces = append(pieces, piece{text: literal}, piece{text: name, placeholder: true, leads: literal == "" && pieces == nil})
			literal, end = "", match[1]
		}
	}
	return append(pieces, piece{text: literal + text[end:]}), nil
}

// Parse reads a command. With shell, its words together are a script for bash.
func Parse(words []string, shell bool, names Names) (*Template, error) {
	if len(words) == 0 || words[0] == "" {
		return nil, errors.New("no command was given")
	}
	if shell {
		words = []string{"bash", "-o", "pipefail", "-c", strings.Join(words, " ")}
	}
	t := new(Template)
	script := scriptIndex(words)
	for i, text := range words {
		pieces, err := scan(text, names)
		w := word{runs: []run{pieces}}
		// With sh -c {}, the user asks for the value to be run.
		if alone := len(pieces) == 3 && pieces[0].text+pieces[2].text == ""; err == nil && i == script && (shell || !alone) {
			if parsed, parseErr := parseScript(pieces, shell); parseErr == nil || shell || len(pieces) > 1 { // another shell may read more
				w, err = parsed, parseErr
			}
		}
		if err != nil {
			return nil, err
		}
		t.words = append(t.words, w)
	}
	return t, nil
}

// scriptIndex finds the script in a command such as "timeout 5 sh -ec SCRIPT", or returns -1.
func scriptIndex(words []string) int {
	shell := slices.IndexFunc(words, func(word string) bool {
		return slices.Contains([]string{"sh", "bash", "dash", "ash", "ksh", "zsh"}, filepath.Base(word))
	})
	runsScript := false
	for i := shell + 1; shell >= 0 && i < len(words); i++ {
		switch option := words[i]; {
		case strings.IndexAny(option, "-+") != 0:
			if runsScript {
				return i
			}
			return -1
		case option == "--rcfile" || option == "--init-file":
			i++
		case !strings.HasPrefix(option, "--"):
			runsScript = runsScript || strings.Contains(option, "c")
			i += strings.Count(strings.ToLower(option), "o") // each takes a value
		}
	}
	return -1
}

// Placeholders returns the names that the template uses, with repeats.
func (t *Template) Placeholders() (names []string) {
	for _, w := range t.words {
		for _, p := range slices.Concat(w.runs...) {
			if p.placeholder {
				names = append(names, p.text)
			}
		}
	}
	return names
}

// Expand returns the arguments for some values. It fails for a value that could not be kept from running as code.
func (t *Template) Expand(values Values) ([]string, error) {
	args := make([]string, 0, len(t.words)+values.Items)
	for _, w := range t.words {
		if w.script {
			script, err := expandScript(w.runs, values)
			if err != nil {
				return nil, err
			}
			args = append(args, script)
			continue
		}
		for item := range w.runs[0].repeats(values) {
			var arg string
			for _, p := range w.runs[0] {
				arg += p.fill(values, item)
			}
			args = append(args, arg)
		}
	}
	return args, nil
}

func (r run) repeats(values Values) int {
	if values.Items > 1 && slices.ContainsFunc(r, func(p piece) bool { return p.placeholder && p.text != "#" && p.text != "%" }) {
		return values.Items
	}
	return 1
}

func (p piece) fill(values Values, item int) string {
	if !p.placeholder {
		return p.text
	}
	value := values.Get(p.text, item)
	if values.Paths && p.leads && value != "" && strings.IndexByte("-@+", value[0]) >= 0 {
		return "./" + value
	}
	return value
}
