// Package template turns a command with placeholders into a job's spec, in which each value stays one word of data.
//
// A Template is only the words. A Command adds the program that they name, and a RecordCommand knows the placeholders
// of run and golden, which take their values from an input record.
package template

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Names tells which names in braces are placeholders. An error refuses one that looks like a mistake.
type Names func(name string) (isPlaceholder bool, err error)

// Values fill a template.
type Values struct {
	// Get returns a placeholder's value for one item.
	Get func(name string, item int) string
	// Items is how often a word with placeholders is repeated. 0 counts as 1.
	Items int
	// IsFixed, if set, reports whether a placeholder has one value for all items, and so causes no repeat.
	IsFixed func(name string) bool
	// ArePaths says that the values are relative paths, which must not look like options.
	ArePaths bool
}

// A Template is a parsed command.
type Template struct{ words []word }

// A word is one argument. It is a single segment, unless it is a script, of which only parts may be repeated.
type word struct {
	segments []segment
	script   *script // script is nil for a plain argument.
}

// A segment is text with placeholders, which is repeated as a whole.
type segment []piece

// A piece is literal text or a placeholder. For a placeholder, text is its name.
type piece struct {
	text          string
	isPlaceholder bool
	// startsWord is true if nothing precedes this placeholder in its argument.
	startsWord bool
	// quoting is what surrounds a placeholder in a script.
	quoting quoting
	// program is set if a script's text names a program by a relative path. It is that path without quotes.
	program string
}

// pattern compiles an expression when it is first used, to keep it out of the start-up time.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// braces matches {{name}}, ${name} and {name}.
var braces = pattern(`\{\{[^{}\n\x00]*\}\}|\$?\{(?:\x00|[^{}\n\x00]*)\}`)

// scan splits text at its placeholders. Text and placeholders alternate in the result, with text first and last.
func scan(text string, names Names) (segment, error) {
	var pieces segment
	literal := ""
	copied := 0
	for _, match := range braces().FindAllStringIndex(text, -1) {
		found := text[match[0]:match[1]]
		name := strings.Trim(strings.TrimPrefix(found, "$"), "{}")
		if found[0] == '$' && name != "" && name != ownName {
			continue // This is a shell's variable.
		}
		isPlaceholder, err := names(name)
		isDoubled := strings.HasPrefix(found, "{{")
		switch {
		case isDoubled && (isPlaceholder || err != nil || parallelPlaceholder().MatchString(found)):
			// Doubled braces stand for single ones, but only where single ones would not have been text.
			literal += text[copied:match[0]] + found[1:len(found)-1]
			copied = match[1]
		case err != nil:
			return nil, fmt.Errorf("unknown placeholder {%s}: %w; write {{%[1]s}} for the braces themselves", name, err)
		case isPlaceholder:
			literal += text[copied : match[0]+strings.IndexByte(found, '{')]
			placeholder := piece{text: name, isPlaceholder: true, startsWord: literal == "" && pieces == nil}
			pieces = append(pieces, piece{text: literal}, placeholder)
			literal = ""
			copied = match[1]
		}
	}
	return append(pieces, piece{text: literal + text[copied:]}), nil
}

// Parse reads a command. With shell, its words together are a script for bash.
func Parse(words []string, shell bool, names Names) (*Template, error) {
	if len(words) == 0 || words[0] == "" {
		return nil, errors.New("no command was given")
	}
	if shell {
		words = bashWords(words)
	}
	return parseWords(words, shell, names)
}

func bashWords(script []string) []string {
	return []string{"bash", "-o", "pipefail", "-c", strings.Join(script, " ")}
}

// parseWords is Parse for words that already start with the shell, if isOwnShell says that allcores has added one.
func parseWords(words []string, isOwnShell bool, names Names) (*Template, error) {
	t := new(Template)
	scriptAt := scriptIndex(words)
	for i, text := range words {
		pieces, err := scan(text, names)
		if err != nil {
			return nil, err
		}
		w := word{segments: []segment{pieces}}
		// With sh -c {}, the user asks for the value to be run.
		if i == scriptAt && (isOwnShell || !pieces.isLonePlaceholder()) {
			parsed, err := parseScript(pieces, isOwnShell)
			if err == nil {
				w = parsed
			} else if isOwnShell || len(pieces) > 1 {
				// Another shell may read more than this parser does, which matters only if a value goes in.
				return nil, err
			}
		}
		t.words = append(t.words, w)
	}
	return t, nil
}

func (s segment) isLonePlaceholder() bool { return len(s) == 3 && s[0].text == "" && s[2].text == "" }

// Placeholders returns the names that the template uses, with repeats.
func (t *Template) Placeholders() []string {
	var names []string
	for _, w := range t.words {
		names = append(names, w.placeholders()...)
	}
	return names
}

func (w word) placeholders() []string {
	var names []string
	for _, p := range slices.Concat(w.segments...) {
		if p.isPlaceholder {
			names = append(names, p.text)
		}
	}
	return names
}

// Literals returns the words that are the same for every job, including such words inside a script.
func (t *Template) Literals() []string {
	var words []string
	for _, w := range t.words {
		if w.script != nil {
			for _, literal := range w.script.literals {
				words = append(words, literal.text)
			}
		} else if len(w.segments[0]) == 1 {
			words = append(words, w.segments[0][0].text)
		}
	}
	return words
}

// Expand returns the arguments for some values. It fails for a value that could not be kept from running as code.
func (t *Template) Expand(values Values) ([]string, error) {
	args := make([]string, 0, len(t.words)+values.Items)
	for _, w := range t.words {
		if w.script != nil {
			script, err := expandScript(w.segments, values)
			if err != nil {
				return nil, err
			}
			args = append(args, script)
			continue
		}
		isLone := w.segments[0].isLonePlaceholder()
		for item := range w.segments[0].repeats(values) {
			if isLone { // A batch has thousands of these, and joining pieces would take most of their time.
				args = append(args, w.segments[0][1].fill(values, item))
				continue
			}
			arg := ""
			for _, p := range w.segments[0] {
				arg += p.fill(values, item)
			}
			args = append(args, arg)
		}
	}
	return args, nil
}

func (s segment) repeats(values Values) int {
	dependsOnItem := func(p piece) bool {
		isFixed := p.text == seqName || p.text == slotName || values.IsFixed != nil && values.IsFixed(p.text)
		return p.isPlaceholder && !isFixed
	}
	if values.Items > 1 && slices.ContainsFunc(s, dependsOnItem) {
		return values.Items
	}
	return 1
}

func (p piece) fill(values Values, item int) string {
	if !p.isPlaceholder {
		return p.text
	}
	value := values.Get(p.text, item)
	// Tools take -x and +x for options, and @x for a file of options.
	if values.ArePaths && p.startsWord && value != "" && strings.IndexByte("-@+", value[0]) >= 0 {
		return "./" + value
	}
	return value
}
