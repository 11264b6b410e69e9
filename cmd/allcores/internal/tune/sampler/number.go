package sampler

// This file reads a number from a command's output. The user's pattern only says where to look. The number there is
// then read whole, with its decimals and its unit, since a pattern such as \d+ would else make 1.2s less than 900ms.

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

type numberReader struct {
	pattern string // as the user wrote it

	search    *regexp.Regexp
	number    *regexp.Regexp
	thousands *regexp.Regexp
	unit      *regexp.Regexp

	// firstScale is that of the first sample's unit, to which the later samples are converted.
	firstScale float64
}

// A quantity is a number in some unit.
type quantity struct {
	value float64
	scale float64 // the size of the unit in seconds or bytes, or 1 if there is no unit
}

// NewNumberReader returns a Reader for the last match of a pattern in stdout, or else in stderr. The number is in the
// pattern's first group, if it has one.
func NewNumberReader(pattern string) (Reader, error) {
	// The pattern is first compiled alone, so that an error quotes only what the user wrote.
	if _, err := regexp.Compile(pattern); err != nil {
		return nil, err
	}
	search, err := regexp.Compile("(?m)" + pattern)
	if err != nil {
		return nil, err
	}
	r := &numberReader{
		pattern:   pattern,
		search:    search,
		number:    regexp.MustCompile(`[-+]?(\d+(,\d+)*(\.\d*)?|\.\d+)([eE][-+]?\d+)?`),
		thousands: regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$`),
		unit:      regexp.MustCompile(`^ ?([nuµm]?s|[mh]|[kKMGT]i?B?)\b`),
	}
	return r.read, nil
}

func (r *numberReader) read(stdout, stderr []byte) (Reading, error) {
	printed := bytes.ReplaceAll(stdout, []byte("\r\n"), []byte("\n"))
	if !r.search.Match(printed) {
		printed = stderr
	}
	found, err := r.find(string(printed))
	if err != nil {
		return Reading{}, err
	}
	if r.firstScale == 0 {
		r.firstScale = found.scale
	}
	return Reading{Value: found.value * (found.scale / r.firstScale)}, nil
}

func (r *numberReader) find(printed string) (quantity, error) {
	start, end, ok := r.lastMatch(printed)
	if !ok {
		return quantity{}, fmt.Errorf("nothing in its output matches %s", r.pattern)
	}
	match := printed[start:end]
	numbers := r.number.FindAllStringIndex(match, 2)
	if len(numbers) == 1 {
		return r.parse(printed, start+numbers[0][0], start+numbers[0][1])
	}
	// Several numbers may still be one duration, such as 1m30s.
	duration, err := time.ParseDuration(match)
	if err != nil {
		return quantity{}, fmt.Errorf(
			"%q does not hold exactly one number: put a group around the one that counts", match)
	}
	return quantity{value: duration.Seconds(), scale: 1}, nil
}

// lastMatch returns the bounds of the pattern's last match, or of the first group in it.
func (r *numberReader) lastMatch(printed string) (start, end int, ok bool) {
	matches := r.search.FindAllStringSubmatchIndex(printed, -1)
	if len(matches) == 0 {
		return 0, 0, false
	}
	bounds := matches[len(matches)-1]
	if r.search.NumSubexp() == 0 {
		return bounds[0], bounds[1], true
	}
	// A group that has no part in the match has the bounds -1, and counts as empty.
	return max(0, bounds[2]), max(0, bounds[3]), true
}

// parse reads the number that is, at least in part, at printed[start:end].
func (r *numberReader) parse(printed string, start, end int) (quantity, error) {
	start, end = widenOverDecimalPoint(printed, start, end)
	digits := printed[start:end]
	if r.thousands.MatchString(digits) {
		digits = strings.ReplaceAll(digits, ",", "")
	}
	value, err := strconv.ParseFloat(digits, 64)
	if err != nil || math.IsInf(value, 0) {
		return quantity{}, fmt.Errorf("cannot read %q as a number with a decimal point", digits)
	}
	unit := strings.TrimSpace(r.unit.FindString(printed[end:]))
	return quantity{value: value, scale: scaleOf(unit)}, nil
}

// widenOverDecimalPoint extends bounds that cover only one side of a decimal point to the other side.
func widenOverDecimalPoint(printed string, start, end int) (int, int) {
	const digits = "0123456789"
	if strings.Contains(printed[start:end], ".") {
		return start, end
	}
	before, followsPoint := strings.CutSuffix(printed[:start], ".")
	beforeDigits := strings.TrimRight(before, digits)
	if followsPoint && beforeDigits != before {
		return len(beforeDigits), end
	}
	after, precedesPoint := strings.CutPrefix(printed[end:], ".")
	afterDigits := strings.TrimLeft(after, digits)
	if precedesPoint && afterDigits != after {
		return start, len(printed) - len(afterDigits)
	}
	return start, end
}

func scaleOf(unit string) float64 {
	duration, err := time.ParseDuration("1" + unit)
	if err == nil {
		return duration.Seconds()
	}
	size, err := humanize.ParseBytes("1" + unit)
	if err == nil {
		return float64(size)
	}
	return 1
}
