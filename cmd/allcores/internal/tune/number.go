package tune

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// A numberReader finds a number in what a command has printed.
type numberReader struct {
	pattern                         string
	search, number, thousands, unit *regexp.Regexp
	scale                           float64 // of the first sample's unit, which the others are converted to
}

// ReadNumber returns a Reader for the last match of a pattern in stdout, or else in stderr. The number is in the
// pattern's first group, if it has one.
func ReadNumber(pattern string) (Reader, error) {
	if _, err := regexp.Compile(pattern); err != nil {
		return nil, err
	}
	r := &numberReader{
		pattern: pattern, search: regexp.MustCompile("(?m)" + pattern),
		number:    regexp.MustCompile(`[-+]?(\d+(,\d+)*(\.\d*)?|\.\d+)([eE][-+]?\d+)?`),
		thousands: regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$`),
		unit:      regexp.MustCompile(`^ ?([nuµm]?s|[mh]|[kKMGT]i?B?)\b`),
	}
	return func(sample *Sample, stdout, stderr []byte) error {
		output := bytes.ReplaceAll(stdout, []byte("\r\n"), []byte("\n"))
		if !r.search.Match(output) {
			output = stderr
		}
		value, scale, err := r.read(string(output))
		if err == nil {
			r.scale = cmp.Or(r.scale, scale)
			sample.Value = value * (scale / r.scale)
		}
		return err
	}, nil
}

func (r *numberReader) read(output string) (value, scale float64, err error) {
	matches := r.search.FindAllStringSubmatchIndex(output, -1)
	if matches == nil {
		return 0, 0, fmt.Errorf("nothing in its output matches %s", r.pattern)
	}
	group := matches[len(matches)-1][2*min(1, r.search.NumSubexp()):]
	start := max(0, group[0]) // a group may have no part in the match
	found := output[start:max(0, group[1])]
	numbers := r.number.FindAllStringIndex(found, 2)
	if d, err := time.ParseDuration(found); err == nil && len(numbers) > 1 { // such as 1m30s
		return d.Seconds(), 1, nil
	}
	if len(numbers) != 1 {
		return 0, 0, fmt.Errorf("%q does not hold exactly one number: put a group around the one that counts", found)
	}
	start, end := withDecimals(output, start+numbers[0][0], start+numbers[0][1])
	digits := output[start:end]
	if r.thousands.MatchString(digits) {
		digits = strings.ReplaceAll(digits, ",", "")
	}
	if value, err = strconv.ParseFloat(digits, 64); err != nil || math.IsInf(value, 0) {
		return 0, 0, fmt.Errorf("cannot read %q as a number with a decimal point", digits)
	}
	return value, scaleOf(strings.TrimSpace(r.unit.FindString(output[end:]))), nil
}

// withDecimals widens a match that is only one side of a decimal point.
func withDecimals(s string, start, end int) (int, int) {
	const digits = "0123456789"
	if strings.Contains(s[start:end], ".") {
		return start, end
	}
	if before, isFraction := strings.CutSuffix(s[:start], "."); isFraction && strings.TrimRight(before, digits) != before {
		return len(strings.TrimRight(before, digits)), end
	}
	if after, isWhole := strings.CutPrefix(s[end:], "."); isWhole && strings.TrimLeft(after, digits) != after {
		return start, len(s) - len(strings.TrimLeft(after, digits))
	}
	return start, end
}

func scaleOf(unit string) float64 {
	if d, err := time.ParseDuration("1" + unit); err == nil {
		return d.Seconds()
	}
	size, _ := humanize.ParseBytes("1" + unit)
	return float64(max(1, size))
}
