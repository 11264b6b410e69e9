package sampler

// A value of -p is always one argument, and is never read as shell syntax. A value of --args is any number of such
// arguments. So its placeholder is first replaced by one placeholder for each argument: {flags} by {flags#0} {flags#1}.

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/template"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/space"
)

// expand returns the arguments of a command for a setting.
func (c *Command) expand(words []string, shell bool, params space.Params) ([]string, error) {
	values := maps.Clone(params)
	for _, axis := range c.sweep.Axes {
		if !axis.Splits {
			continue
		}
		parts, _ := template.SplitWords(params[axis.Name]) // checkWords has tried each value.
		var placeholders []string
		for i, part := range parts {
			name := axis.Name + "#" + strconv.Itoa(i)
			values[name] = part
			placeholders = append(placeholders, "{"+name+"}")
		}
		words = replacePlaceholder(words, axis.Name, placeholders)
	}

	names := func(name string) (bool, error) {
		if _, hasValue := values[name]; hasValue {
			return true, nil
		}
		return isPlaceholder(name, c.sweep.Axes)
	}
	parsed, err := template.Parse(words, shell, names)
	if err != nil {
		return nil, err
	}
	return parsed.Expand(template.Values{Get: func(name string, _ int) string { return values[name] }})
}

// replacePlaceholder replaces a word that is only the placeholder by several words. If the placeholder is part of a
// longer word, the replacements are joined with spaces.
func replacePlaceholder(words []string, name string, replacement []string) []string {
	placeholder := "{" + name + "}"
	// The first two are not placeholders: they stand for the braces themselves, and for a shell's variable.
	replacer := strings.NewReplacer(
		"{"+placeholder+"}", "{"+placeholder+"}",
		"$"+placeholder, "$"+placeholder,
		placeholder, strings.Join(replacement, " "),
	)
	var replaced []string
	for _, word := range words {
		if word == placeholder {
			replaced = append(replaced, replacement...)
		} else {
			replaced = append(replaced, replacer.Replace(word))
		}
	}
	return replaced
}

// checkWords refuses a value that looks like several flags, or like none, and would reach the program as one argument.
func (c *Command) checkWords(axis space.Axis) error {
	if axis.Splits {
		for _, value := range axis.Values {
			if _, err := template.SplitWords(value); err != nil {
				return fmt.Errorf("--args %s: %w", axis.Name, err)
			}
		}
		return nil
	}
	suspect := slices.IndexFunc(axis.Values, func(value string) bool {
		value = strings.TrimSpace(value)
		return value == "" || value[0] == '-' && strings.ContainsAny(value, " \t")
	})
	if axis.Kind != space.Param || suspect < 0 || !c.standsAlone(axis.Name) {
		return nil
	}
	var values []string
	for _, value := range axis.Values {
		values = append(values, strings.ReplaceAll(value, ",", `\,`))
	}
	return fmt.Errorf("the value %q of %s would be one argument, even if it is empty or has spaces: to vary sets of "+
		"flags, write --args %s in place of -p; if one argument is meant, put it in quotes there",
		axis.Values[suspect], axis.Name, text.ShellLine(axis.Name+"="+strings.Join(values, ",")))
}

// standsAlone reports whether a placeholder is a whole word anywhere, also in a script.
func (c *Command) standsAlone(name string) bool {
	alone := regexp.MustCompile(`(^|\s)\{` + regexp.QuoteMeta(name) + `\}($|[\s;|&)])`)
	sources := slices.Clone(c.config.Words)
	for _, script := range c.scripts(new(Recipe)) {
		sources = append(sources, script.source)
	}
	return slices.ContainsFunc(sources, alone.MatchString)
}
