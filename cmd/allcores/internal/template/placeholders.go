package template

import (
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// These two placeholders do not depend on the input.
const (
	seqName  = "#"
	slotName = "%"
)

// forms are the ways to write an input, by what follows the group's number in a placeholder.
var forms = map[string]func(string) string{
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

// splitName splits the name in {2/.} into "2" and "/.".
func splitName(name string) (group, form string) {
	form = strings.TrimLeft(name, "0123456789")
	return name[:len(name)-len(form)], form
}

// recordNames returns the placeholders for so many groups of inputs.
func recordNames(groups int) Names {
	return func(name string) (bool, error) {
		group, form := splitName(name)
		number, _ := strconv.Atoi(group)
		switch {
		case name == seqName || name == slotName:
			return true, nil
		case strings.Trim(form, "./#%+") != "": // This is something like awk's {print}.
			return false, nil
		case forms[form] == nil:
			return false, errors.New("there are {} {.} {/} {//} {/.} {#} and {%}")
		case group == "" && groups > 1:
			return false, fmt.Errorf("with several groups of inputs, say which, as in {1%s}", form)
		case group != "" && (number < 1 || number > groups):
			return false, fmt.Errorf("the inputs come in %s", text.Count(groups, "group"))
		}
		return true, nil
	}
}

// recordValues fills the placeholders for a record in a slot.
func recordValues(record input.Record, slot int) Values {
	get := func(name string, item int) string {
		switch name {
		case "":
			return record.Fields[item]
		case seqName:
			return strconv.Itoa(record.Seq)
		case slotName:
			return strconv.Itoa(slot)
		}
		group, form := splitName(name)
		if group != "" && !record.IsBatch {
			number, _ := strconv.Atoi(group) // recordNames has checked it.
			item = number - 1
		}
		return forms[form](record.Fields[item])
	}
	if record.IsBatch {
		return Values{Get: get, Items: len(record.Fields)}
	}
	return Values{Get: get}
}

// UsesPosition reports whether the template has {#} or {%}, which depend on the other inputs and the order of jobs.
func (t *Template) UsesPosition() bool {
	for _, name := range t.Placeholders() {
		if name == seqName || name == slotName {
			return true
		}
	}
	return false
}

// A Path is a file's name with the placeholders of one input, such as {.}.o.
type Path struct{ *Template }

// ParsePath reads a Path.
func ParsePath(written string) (Path, error) {
	if err := checkBraces([]string{written}, false, 1); err != nil {
		return Path{}, err
	}
	t, err := Parse([]string{written}, false, recordNames(1))
	return Path{t}, err
}

// For returns the name for an input.
func (p Path) For(name string) string {
	words, _ := p.Expand(recordValues(input.Record{Fields: []string{name}}, 0)) // Only a script can fail.
	return words[0]
}
