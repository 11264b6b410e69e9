package space

// This file reads axes from the command line. A flag's text is a list of items, an item is a value or a range, and
// each value is then put in one canonical form, so that "01" and "1" are the same GOMAXPROCS.

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/machine"
)

const maxValues = 10_000

var errTooManyValues = errors.New("an axis takes at most " + strconv.Itoa(maxValues) + " values")

// namePattern is compiled on first use, to keep it out of the start-up time of every subcommand.
var namePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z_][\w.-]*$`) })

// IsName reports whether an axis could have this name.
func IsName(name string) bool { return namePattern().MatchString(name) }

// ParseAxes reads all uses of one flag. Those of Param and Env are NAME=VALUES, and give an axis for each name.
// Those of any other kind together give one axis.
func ParseAxes(kind Kind, uses []string) ([]Axis, error) {
	return parseAxes("--"+string(kind), kind, uses)
}

// parseAxes is ParseAxes with the flag that its errors name.
func parseAxes(flag string, kind Kind, uses []string) ([]Axis, error) {
	var names []string
	valuesOf := map[string][]string{}
	for _, use := range uses {
		name, list, ok := splitName(kind, use)
		if !ok {
			return nil, fmt.Errorf("%s %s: write NAME=VALUES, such as workers=1,2,4", flag, use)
		}
		values, err := appendValues(valuesOf[name], kind, list)
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", flag, use, err)
		}
		if valuesOf[name] == nil {
			names = append(names, name)
		}
		valuesOf[name] = values
	}

	var axes []Axis
	for _, name := range names {
		axes = append(axes, NewAxis(kind, name, valuesOf[name]...))
	}
	return axes, nil
}

// ParseArgumentAxes is ParseAxes for parameters whose values are any number of arguments.
func ParseArgumentAxes(uses []string) ([]Axis, error) {
	axes, err := parseAxes("--args", Param, uses)
	for i := range axes {
		axes[i].Splits = true
	}
	return axes, err
}

func splitName(kind Kind, use string) (name, list string, ok bool) {
	if kind != Param && kind != Env {
		return string(kind), use, true
	}
	name, list, found := strings.Cut(use, "=")
	return name, list, found && IsName(name)
}

// appendValues adds the values of a list to those of earlier uses, and leaves out repeats.
func appendValues(values []string, kind Kind, list string) ([]string, error) {
	if list == "" || !utf8.ValidString(list) {
		return nil, errors.New("the values are missing, or are not UTF-8")
	}
	for _, item := range splitItems(kind, list) {
		expanded, err := expandItem(item)
		if err != nil {
			return nil, err
		}
		values = append(values, expanded...)
		if len(values) > maxValues {
			return nil, errTooManyValues
		}
	}

	var distinct []string
	seen := map[string]bool{}
	for _, written := range values {
		value, err := canonical(kind, written)
		if err != nil {
			return nil, err
		}
		if !seen[value] {
			seen[value] = true
			distinct = append(distinct, value)
		}
	}
	return distinct, nil
}

func splitItems(kind Kind, list string) []string {
	if kind == Pin { // A set of CPUs has commas of its own.
		return []string{list}
	}
	return SplitList(list)
}

// SplitList cuts a list at each comma that has no backslash before it.
func SplitList(list string) []string {
	const escapedComma = "\x00" // No argument can contain this byte.
	items := strings.Split(strings.ReplaceAll(list, `\,`, escapedComma), ",")
	for i, item := range items {
		items[i] = strings.ReplaceAll(item, escapedComma, ",")
	}
	return items
}

// expandItem reads FROM..TO, with an optional :STEP or :xFACTOR. Any other text is one value.
func expandItem(item string) ([]string, error) {
	bounds, stride, hasStride := strings.Cut(item, ":")
	first, last, _ := strings.Cut(bounds, "..")
	from, fromIsNumber := parseNumber(strings.TrimSpace(first))
	to, toIsNumber := parseNumber(last)
	if !fromIsNumber || !toIsNumber {
		return []string{item}, checkNotMeantAsRange(item)
	}
	inOrder := from <= to // This is false for NaN as well.
	if !inOrder {
		return nil, fmt.Errorf("the range is reversed: give %s first, and then %s", last, first)
	}

	r := numberRange{from: from, to: to, step: 1}
	if hasStride {
		stride, r.multiplies = strings.CutPrefix(stride, "x")
		step, isNumber := parseNumber(stride)
		r.step = step
		if !isNumber || !r.grows() {
			return nil, errors.New("write a step as in 0..100:10, or a factor as in 1..64:x2")
		}
	}
	return r.values()
}

// Range returns the numbers from one to another, in steps.
func Range(from, to, step string) ([]string, error) {
	for _, number := range []string{from, to, step} {
		if _, isNumber := parseNumber(number); !isNumber {
			return nil, fmt.Errorf("%q is not a number", number)
		}
	}
	return expandItem(from + ".." + to + ":" + step)
}

// rangeWithUnits matches a range such as 4k..64k:x4. Its groups are the two numbers, each with its unit, and the rest.
var rangeWithUnits = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*(\d+(?:\.\d+)?)([\pL%]{0,3})\.\.(\d+(?:\.\d+)?)([\pL%]{0,3})(:.*|[x*+/ ].*)?$`)
})

// checkNotMeantAsRange refuses text that would be one value, where the user surely meant several.
func checkNotMeantAsRange(item string) error {
	match := rangeWithUnits().FindStringSubmatch(item)
	if match == nil {
		return nil
	}
	from, fromUnit, to, toUnit, stride := match[1], match[2], match[3], match[4], match[5]
	const advice = "a range takes plain numbers, as in 1..16, 0..100:10 or 1..64:x2"
	if toUnit == "" || fromUnit != "" && fromUnit != toUnit || stride != "" && stride[0] != ':' {
		return errors.New(advice + "; or list the values with commas")
	}
	numbers := from + ".." + to + strings.TrimSuffix(stride, toUnit)
	values, err := expandItem(numbers)
	const mostListed = 12
	if err != nil || len(values) > mostListed {
		return fmt.Errorf("%s: write %s, and put %s after the placeholder", advice, numbers, toUnit)
	}
	return fmt.Errorf("%s: write %s%s", advice, strings.Join(values, toUnit+","), toUnit)
}

func parseNumber(text string) (number float64, ok bool) {
	number, err := strconv.ParseFloat(text, 64)
	return number, err == nil
}

type numberRange struct {
	from, to   float64
	step       float64
	multiplies bool // If true, step is a factor.
}

func (r numberRange) grows() bool {
	if r.multiplies {
		return r.step > 1 && r.from > 0
	}
	return r.step > 0
}

func (r numberRange) values() ([]string, error) {
	var values []string
	for i := range maxValues + 1 {
		value := r.at(float64(i))
		if value > r.to {
			return values, nil
		}
		values = append(values, strconv.FormatFloat(value, 'f', -1, 64))
	}
	return nil, errTooManyValues
}

// at computes each value from the first, so that rounding errors do not add up.
func (r numberRange) at(index float64) float64 {
	value := r.from + index*r.step
	if r.multiplies {
		value = r.from * math.Pow(r.step, index)
	}
	if value == math.Trunc(value) {
		return value
	}
	// A fraction keeps twelve digits, so that 0.1 + 0.2 is 0.3.
	rounded, _ := parseNumber(strconv.FormatFloat(math.Round(value*1e12)/1e12, 'g', 12, 64))
	return rounded
}

// canonical checks a value, and returns the one way in which it is stored and shown.
func canonical(kind Kind, value string) (string, error) {
	if kind == Param || kind == Env {
		return value, nil
	}
	value = strings.TrimSpace(value)
	if value == None {
		return None, nil
	}
	switch kind {
	case Pin:
		set, err := allcores.ParseCPUSet(value)
		if err != nil {
			return "", err
		}
		return set.String(), nil
	case Quota:
		quota, err := machine.ParseQuota(value)
		if err != nil {
			return "", err
		}
		return strconv.FormatFloat(quota, 'f', -1, 64), nil
	default:
		return canonicalInteger(kind, value)
	}
}

func canonicalInteger(kind Kind, value string) (string, error) {
	number, err := strconv.Atoi(value)
	if err != nil {
		return "", fmt.Errorf("%q is not a whole number", value)
	}
	if kind == GoMaxProcs && number < 1 {
		return "", errors.New("GOMAXPROCS must be at least 1")
	}
	if kind == Nice {
		if err := machine.CheckNice(number); err != nil {
			return "", err
		}
	}
	return strconv.Itoa(number), nil
}
