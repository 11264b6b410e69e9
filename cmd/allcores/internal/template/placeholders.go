package template

// A placeholder of run or golden chooses a field of the record, by its number or its column's name, and a form.

import (
	"errors"
	"fmt"
	"slices"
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

// ownName stands for the text of -I. No argument can hold it.
const ownName = "\x00"

// A placeholder takes its value from a field of the record. {#} and {%} have no such entry.
type placeholder struct {
	// field counts from 1, and is 0 if the placeholder does not say which.
	field int
	form  form
}

// A vocabulary is the placeholders of one command. It remembers those that parsing has met, so that a job need not
// work them out again.
type vocabulary struct {
	RecordOptions
	met map[string]placeholder
}

func newVocabulary(options RecordOptions) *vocabulary {
	options.Fields = max(1, options.Fields)
	return &vocabulary{RecordOptions: options, met: map[string]placeholder{}}
}

// names implements Names.
func (v *vocabulary) names(name string) (bool, error) {
	if name == seqName || name == slotName {
		return true, nil
	}
	found, err := v.lookUp(name)
	if err != nil || found.form == nil {
		return false, err
	}
	switch {
	case v.HasNoInputs:
		return false, errors.New("the jobs get no input as an argument, so there are only {#} and {%}")
	case found.field == 0 && v.Fields > 1 && !v.InBundles:
		return false, fmt.Errorf("a job has %d inputs or columns, so say which, as in {1%s}",
			v.Fields, strings.Trim(name, ownName))
	case found.field < 0 || found.field > v.Fields:
		return false, fmt.Errorf("a job has %s", v.describeFields())
	}
	v.met[name] = found
	return true, nil
}

func (v *vocabulary) describeFields() string {
	if v.Fields == 1 && v.IsTable {
		return "only one column: does --colsep name the right separator?"
	}
	if v.IsTable {
		return text.Count(v.Fields, "column")
	}
	return text.Count(v.Fields, "input")
}

// lookUp finds the placeholder with a name. If there is none, the result has a nil form.
func (v *vocabulary) lookUp(name string) (placeholder, error) {
	if name == ownName {
		return placeholder{form: forms[""]}, nil
	}
	if found, err := v.lookUpColumn(name); err != nil || found.form != nil {
		return found, err
	}

	number := numberPrefix().FindString(name)
	written := name[len(number):]
	if number != "" && v.Plus {
		written = strings.TrimPrefix(written, " ")
	}
	var found placeholder
	var err error
	found.form, err = v.formOf(written)
	isOnlyPunctuation := strings.Trim(written, "./#%+") == ""
	switch {
	case err != nil:
		return found, err
	case found.form == nil && isOnlyPunctuation:
		return found, errors.New("there are {} {.} {/} {//} {/.} {#} and {%}, and with --plus {..} and more")
	case found.form == nil && v.Columns != nil && columnLike().MatchString(name):
		return found, fmt.Errorf("the header has no such column, only %s", v.listColumns())
	case number == "":
		return found, nil
	}
	found.field, _ = strconv.Atoi(number) // One that is too large is refused all the same.
	if found.field < 0 && !v.InBundles {
		found.field += v.Fields + 1
	}
	if found.field == 0 {
		found.field = -1
	}
	return found, nil
}

var (
	numberPrefix = pattern(`^-?\d+`)
	// columnLike matches what is likely meant as a column. It leaves awk's {print $1} and a shell's {a..z} alone.
	columnLike = pattern(`^[\pL_](?:[\pL\pN_ -]|\.[\pL\pN])*(?:[./+]*|[%#/].*)$`)
)

func (v *vocabulary) formOf(written string) (form, error) {
	if plain := forms[written]; plain != nil || !v.Plus {
		return plain, nil
	}
	return plusForm(written)
}

// lookUpColumn prefers the longest name that fits, and then one in the same letter case.
func (v *vocabulary) lookUpColumn(name string) (placeholder, error) {
	var best placeholder
	bestScore := 0
	isAmbiguous := false
	for i, column := range v.Columns {
		// A number is a position, even if a column is called that.
		isNumber := strings.Trim(column, "0123456789") == ""
		if isNumber || len(column) > len(name) || !strings.EqualFold(column, name[:len(column)]) {
			continue
		}
		form, err := v.formOf(name[len(column):])
		if err != nil {
			return placeholder{}, err
		}
		score := 2 * len(column)
		if strings.HasPrefix(name, column) {
			score++
		}
		if form == nil || score < bestScore {
			continue
		}
		isAmbiguous = score == bestScore
		best = placeholder{field: i + 1, form: form}
		bestScore = score
	}
	if isAmbiguous {
		return placeholder{}, fmt.Errorf("several columns have that name, so give its number, such as {%d}", best.field)
	}
	return best, nil
}

func (v *vocabulary) listColumns() string {
	const mostListed = 30
	var quoted []string
	for _, column := range v.Columns {
		quoted = append(quoted, strconv.Quote(column))
	}
	return text.List(quoted, mostListed)
}

// values fills the placeholders for a record in a slot.
func (v *vocabulary) values(record input.Record, slot int) Values {
	get := func(name string, item int) string {
		switch name {
		case "":
			return record.Fields[item]
		case seqName:
			return strconv.Itoa(record.Seq)
		case slotName:
			return strconv.Itoa(slot)
		}
		found := v.met[name]
		if found.field > 0 && !record.IsBatch {
			item = found.field - 1
		}
		return found.form(record.Fields[item])
	}
	values := Values{Get: get, ArePaths: v.InTree}
	if record.IsBatch || v.InBundles {
		values.Items = len(record.Fields)
	}
	if v.InBundles {
		values.IsFixed = func(name string) bool { return v.met[name].field > 0 }
	}
	return values
}

// checkFits refuses a last bundle that is too short to have an input which a placeholder names.
func (v *vocabulary) checkFits(record input.Record) error {
	if !v.InBundles || len(record.Fields) == v.Fields {
		return nil
	}
	for name, found := range v.met {
		if found.field > len(record.Fields) {
			return fmt.Errorf("the last job has only %s, and none for {%s}",
				text.Count(len(record.Fields), "input"), name)
		}
	}
	return nil
}

// withOwnPlaceholder returns words in which the text of -I is a placeholder, and {} is text.
func (v *vocabulary) withOwnPlaceholder(words []string) []string {
	if v.Replace == "" || v.Replace == "{}" {
		return words
	}
	replacer := strings.NewReplacer(v.Replace, "{"+ownName+"}", "{}", "{{}}")
	replaced := make([]string, len(words))
	for i, word := range words {
		replaced[i] = replacer.Replace(word)
	}
	return replaced
}

// UsesPosition reports whether the template has {#} or {%}, which depend on the other inputs and the order of jobs.
func (t *Template) UsesPosition() bool {
	return t.UsesSeq() || slices.Contains(t.Placeholders(), slotName)
}

// UsesSeq reports whether the template has {#}.
func (t *Template) UsesSeq() bool { return slices.Contains(t.Placeholders(), seqName) }
