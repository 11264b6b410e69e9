// Package tune finds the setting under which a command does best, and says how sure that is.
package tune

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/allcores/allcores/internal/cpu"
)

// A Kind says how an axis reaches the command.
type Kind string

// The kinds of axis. Each is also the name of its flag, and the last four that of their axis.
const (
	Param      Kind = "param"
	Env        Kind = "env"
	GoMaxProcs Kind = "gomaxprocs"
	Pin        Kind = "pin"
	Nice       Kind = "nice"
	Quota      Kind = "cpus"
)

// None is the value that leaves a thing as inherited. For a Param it is a value like any other.
const None = "none"

const maxValues = 10_000

// An Axis is one thing that varies.
type Axis struct {
	Name    string   `json:"name"`
	Kind    Kind     `json:"kind"`
	Values  []string `json:"values"`
	Default string   `json:"default"`
	// Separate says that the values do not compete: each gets a best setting of its own.
	Separate bool `json:"separate,omitempty"`
}

// NewAxis returns an axis whose default is what the command would get anyway, or else the first value.
func NewAxis(kind Kind, name string, values ...string) Axis {
	axis := Axis{Name: name, Kind: kind, Values: values, Default: values[0], Separate: kind == Quota}
	var inherited string
	switch budget := cpu.ReadBudget(); kind {
	case GoMaxProcs:
		inherited = strconv.Itoa(budget.GoDefault())
	case Pin:
		inherited = budget.Allowed.String()
	case Nice:
		inherited = strconv.Itoa(cpu.ThreadNice())
	default:
	}
	for _, value := range []string{inherited, None} {
		if value != "" && kind != Param && slices.Contains(values, value) {
			axis.Default = value
		}
	}
	return axis
}

// ParseAxis reads the uses of one flag. Those of Param and Env are NAME=VALUES, and give an axis for each name.
func ParseAxis(kind Kind, uses []string) (axes []Axis, err error) {
	var names []string
	values := map[string][]string{}
	for _, use := range uses {
		name, list := string(kind), use
		if kind == Param || kind == Env {
			var found bool
			if name, list, found = strings.Cut(use, "="); !found || !isName(name) {
				return nil, fmt.Errorf("--%s %s: write NAME=VALUES, such as workers=1,2,4", kind, use)
			}
		}
		if values[name] == nil {
			names = append(names, name)
		}
		if values[name], err = appendValues(values[name], kind, list); err != nil {
			return nil, fmt.Errorf("--%s %s: %w", kind, use, err)
		}
	}
	for _, name := range names {
		axes = append(axes, NewAxis(kind, name, values[name]...))
	}
	return axes, nil
}

func isName(name string) bool { return regexp.MustCompile(`^[A-Za-z_][\w.-]*$`).MatchString(name) }

func appendValues(values []string, kind Kind, list string) ([]string, error) {
	if list == "" || !utf8.ValidString(list) {
		return nil, errors.New("the values are missing, or are not UTF-8")
	}
	items := []string{list} // a list of CPUs has commas of its own
	if kind != Pin {
		items = strings.Split(strings.ReplaceAll(list, `\,`, "\x00"), ",")
	}
	seen := map[string]bool{}
	var distinct []string
	for _, item := range items {
		expanded, err := expandRange(strings.ReplaceAll(item, "\x00", ","))
		if values = append(values, expanded...); err == nil && len(values) > maxValues {
			err = errTooMany
		}
		if err != nil {
			return nil, err
		}
	}
	for _, value := range values {
		value, err := kind.canonical(value)
		if err != nil {
			return nil, err
		}
		if !seen[value] {
			seen[value], distinct = true, append(distinct, value)
		}
	}
	return distinct, nil
}

var errTooMany = fmt.Errorf("an axis takes at most %d values", maxValues)

// expandRange reads FROM..TO, with an optional :STEP or :xFACTOR. Other text is one value.
func expandRange(item string) (values []string, err error) {
	bounds, stride, hasStride := strings.Cut(item, ":")
	first, last, _ := strings.Cut(bounds, "..")
	from, fromErr := strconv.ParseFloat(strings.TrimSpace(first), 64)
	to, toErr := strconv.ParseFloat(last, 64)
	if fromErr != nil || toErr != nil {
		return []string{item}, nil //nolint:nilerr // then it is not a range
	}
	if !(from <= to) {
		return nil, fmt.Errorf("the range is reversed: write %s..%s", last, first)
	}
	step, multiplies := 1.0, false
	if hasStride {
		stride, multiplies = strings.CutPrefix(stride, "x")
		if step, err = strconv.ParseFloat(stride, 64); err != nil || !(step > 0) || multiplies && (step <= 1 || from <= 0) {
			return nil, errors.New("write a step as in 0..100:10, or a factor as in 1..64:x2")
		}
	}
	for i := 0.0; len(values) <= maxValues; i++ {
		value := from + i*step
		if multiplies {
			value = from * math.Pow(step, i)
		}
		if value != math.Trunc(value) { // 0.1 + 0.2 should be 0.3
			value, _ = strconv.ParseFloat(strconv.FormatFloat(math.Round(value*1e12)/1e12, 'g', 12, 64), 64)
		}
		if value > to {
			return values, nil
		}
		values = append(values, strconv.FormatFloat(value, 'f', -1, 64))
	}
	return nil, errTooMany
}

func (k Kind) canonical(value string) (string, error) {
	if k == Param || k == Env {
		return value, nil
	}
	if value = strings.TrimSpace(value); value == None {
		return value, nil
	}
	switch n, err := strconv.Atoi(value); {
	case k == Pin:
		set, err := cpu.ParseSet(value)
		return set.String(), err
	case k == Quota:
		quota, err := cpu.ParseQuota(value)
		return strconv.FormatFloat(quota, 'f', -1, 64), err
	case err != nil:
		return "", fmt.Errorf("%q is not a whole number", value)
	case k == Nice:
		return strconv.Itoa(n), cpu.CheckNice(n)
	case n < 1:
		return "", errors.New("GOMAXPROCS must be at least 1")
	default:
		return strconv.Itoa(n), nil
	}
}

// Numbers returns the values as numbers, or nil if one is not.
func (a Axis) Numbers() (numbers []float64) {
	for _, value := range a.Values {
		n, err := strconv.ParseFloat(value, 64)
		if err != nil || a.Kind == Pin || math.IsNaN(n) || math.IsInf(n, 0) {
			return nil
		}
		numbers = append(numbers, n)
	}
	return numbers
}

// countsWorkers goes by the name, since nothing else says what a parameter means.
func (a Axis) countsWorkers() bool {
	name := strings.ToLower(a.Name)
	return name == "j" || a.Kind != Quota && slices.ContainsFunc(
		[]string{"work", "thread", "proc", "job", "core", "cpu", "parallel", "concurren", "goroutine", "conn", "client"},
		func(word string) bool { return strings.Contains(name, word) })
}
