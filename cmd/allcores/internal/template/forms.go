package template

// A form is a way to write an input. It is what follows the field's number or name in a placeholder, as /. in {2/.}.

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
)

type form func(input string) string

var forms = map[string]form{
	"":   func(input string) string { return input },
	".":  withoutExtension,
	"/":  baseName,
	"//": directory,
	"/.": func(input string) string { return withoutExtension(baseName(input)) },
}

func baseName(input string) string { return input[strings.LastIndexAny(input, separators)+1:] }

func withoutExtension(input string) string {
	return strings.TrimSuffix(input, path.Ext(baseName(input)))
}

// directory does not clean the path, which would change its meaning across a symbolic link.
func directory(input string) string {
	trimmed := strings.TrimRight(input, separators)
	dir := strings.TrimRight(strings.TrimSuffix(trimmed, baseName(trimmed)), separators)
	if dir != "" {
		return dir
	}
	if strings.IndexAny(input, separators) == 0 {
		return input[:1]
	}
	return "."
}

// cutExtensions takes count extensions off, or none if the name has fewer.
func cutExtensions(input string, count int) (stem, extensions string) {
	if strings.Count(baseName(input), ".") < count {
		return input, ""
	}
	stem = input
	for range count {
		stem = withoutExtension(stem)
	}
	return stem, input[len(stem)+1:]
}

// plusForm returns a form that --plus turns on, or nil if there is no such form. As in GNU parallel, the text to look
// for is a regular expression.
func plusForm(written string) (form, error) {
	dots := strings.TrimLeft(written, "/+")
	if count := len(dots); count > 0 && count <= 3 && strings.Trim(dots, ".") == "" {
		return extensionForm(strings.TrimSuffix(written, dots), count), nil
	}
	if written == "+/" {
		return func(input string) string { return input[:max(0, strings.LastIndexAny(input, separators))] }, nil
	}

	// The longer operators come first, as each starts with a shorter one.
	for _, removal := range []struct{ operator, before, after string }{
		{"%%", `(?s)^(.*?)(?:`, `)$`},
		{"%", `(?s)^(.*)(?:`, `)$`},
		{"##", `(?s)^(?:`, `)(?P<kept>.*)`},
		{"#", `(?s)^(?U:`, `)(?P<kept>.*)`},
	} {
		sought, ok := strings.CutPrefix(written, removal.operator)
		if ok && sought == "" {
			return nil, nil
		}
		if ok {
			return removalForm(sought, removal.before, removal.after)
		}
	}
	for _, operator := range []string{"//", "/#", "/%", "/"} {
		rest, ok := strings.CutPrefix(written, operator)
		sought, replacement, hasBoth := strings.Cut(rest, "/")
		if ok && hasBoth && sought != "" {
			return replacementForm(operator, sought, replacement)
		}
	}
	return nil, nil
}

func extensionForm(operator string, count int) form {
	if operator != "" && operator != "/" && operator != "+" {
		return nil
	}
	return func(input string) string {
		stem, extensions := cutExtensions(input, count)
		switch operator {
		case "+":
			return extensions
		case "/":
			return baseName(stem)
		default:
			return stem
		}
	}
}

// compileAround first compiles what the user wrote alone, so that an error quotes only that.
func compileAround(sought, before, after string) (*regexp.Regexp, error) {
	if _, err := regexp.Compile(sought); err != nil {
		return nil, fmt.Errorf("it holds a regular expression, and not a glob: %w", err)
	}
	return regexp.Compile(before + sought + after)
}

func removalForm(sought, before, after string) (form, error) {
	whole, err := compileAround(sought, before, after)
	if err != nil {
		return nil, err
	}
	kept := max(1, whole.SubexpIndex("kept"))
	return func(input string) string {
		if match := whole.FindStringSubmatch(input); match != nil {
			return match[kept]
		}
		return input
	}, nil
}

func replacementForm(operator, sought, replacement string) (form, error) {
	if strings.ContainsAny(replacement, `$\`) {
		return nil, errors.New(`the new text is taken as it is, and cannot have $ or \`)
	}
	before, after := "(?:", ")"
	switch operator {
	case "/#":
		before = "^(?:"
	case "/%":
		after = ")$"
	}
	search, err := compileAround(sought, before, after)
	if err != nil {
		return nil, err
	}
	return func(input string) string {
		if operator == "//" {
			return search.ReplaceAllLiteralString(input, replacement)
		}
		if match := search.FindStringIndex(input); match != nil {
			return input[:match[0]] + replacement + input[match[1]:]
		}
		return input
	}, nil
}
