package sampler

// This file reads a number from a command's output. The user's pattern only says where to look. The number there is
// then read whole, with its sign, decimals, exponent and unit, since a pattern such as \d+ would else make 1.2s less
// than 900ms.

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/allcores/allcores/cmd/allcores/internal/tune"
)

const (
	decimalSyntax = `(?:\d+(?:[,'_\x{A0}\x{202F}]\d+)*(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?`
	// A duration has several parts, as in 1m5.1s and "1 minute, 50 seconds". A clock has colons, as in 1:05.1.
	longUnit       = `days?|d|hours?|hrs?|h|minutes?|mins?|m`
	durationPart   = `(\d+(?:\.\d+)?) ?(ms|` + longUnit + `|seconds?|secs?|s)`
	durationSyntax = `(?:\d+ ?(?:` + longUnit + `),? ?(?:and )?)+` + durationPart + `\b`
	clockSyntax    = `\d+(?::\d\d)+(?:\.\d+)?`
)

type numberReader struct {
	pattern string // as the user wrote it
	search  *regexp.Regexp

	number, duration, durationPart, thousands, unit, notANumber *regexp.Regexp

	// firstUnit is the first sample's unit, to which later samples are converted. It is nil until that sample is read.
	firstUnit *string
}

// A quantity is a number with its unit, which may be "".
type quantity struct {
	value float64
	unit  string
}

// NewNumberReader returns a Reader for the last match of a pattern in stdout, or else in stderr. The number is in the
// pattern's first group, if it has one. A group named unit says what its unit is.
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
		pattern:      pattern,
		search:       search,
		number:       regexp.MustCompile(durationSyntax + "|" + clockSyntax + "|" + decimalSyntax),
		duration:     regexp.MustCompile("^" + durationSyntax + "$"),
		durationPart: regexp.MustCompile(durationPart),
		notANumber:   regexp.MustCompile(`(?i)\b(nan|inf|infinity|null|none|n/a)\b`),
		thousands:    regexp.MustCompile(`^[1-9]\d{0,2}([^\d.eE]\d{3})+(\.\d+)?$`),
		// A unit is a word of letters. A file's name, as after the count of wc, is not one.
		unit: regexp.MustCompile(`^[ \x{A0}]*[(\[]?([\pL%]+(?:/\pL+)*)(?:$|\s|[,;:)\]"]|\.(?:$|\s))`),
	}
	return r.read, nil
}

func withoutCarriageReturns(output []byte) []byte {
	return bytes.ReplaceAll(output, []byte("\r\n"), []byte("\n"))
}

func (r *numberReader) read(stdout, stderr []byte) (Reading, error) {
	printed := withoutCarriageReturns(stdout)
	if !r.search.Match(printed) {
		printed = withoutCarriageReturns(stderr)
	}
	found, err := r.find(string(printed))
	if err != nil {
		return Reading{}, err
	}
	if r.firstUnit == nil {
		r.firstUnit = &found.unit
	}
	factor, ok := Conversion(found.unit, *r.firstUnit)
	if !ok {
		err := fmt.Errorf("the number's unit is %q in one sample and %q in another, and allcores cannot convert "+
			"between those; if that text is no unit, end the pattern with (?P<unit>)", *r.firstUnit, found.unit)
		return Reading{}, tune.FatalError{Err: err}
	}
	value := found.value * factor
	if math.IsInf(value, 0) {
		return Reading{}, errors.New("cannot read the number: it is too large")
	}
	return Reading{Value: value, Unit: *r.firstUnit}, nil
}

func (r *numberReader) find(printed string) (quantity, error) {
	matches := r.search.FindAllStringSubmatchIndex(printed, -1)
	if len(matches) == 0 {
		return quantity{}, fmt.Errorf("nothing in its output matches %s", r.pattern)
	}
	// The last match that holds a number or a word such as NaN counts. The very last match will not always do, since a
	// pattern such as [\d.]+ also matches the full stop that ends a sentence.
	match := matches[len(matches)-1]
	for _, candidate := range matches {
		text := printed[candidate[0]:candidate[1]]
		if strings.ContainsFunc(text, unicode.IsDigit) || r.notANumber.MatchString(text) {
			match = candidate
		}
	}
	if word := r.notANumberAfter(printed, match[1]); word != "" {
		return quantity{}, fmt.Errorf("its last result is %s", word)
	}
	// A group that has no part in the match has the bounds -1, and counts as empty.
	group := func(i int) (start, end int) { return max(0, match[2*i]), max(0, match[2*i+1]) }
	unitGroup := r.search.SubexpIndex("unit")
	start, end := group(0)
	if r.search.NumSubexp() > 0 && unitGroup != 1 {
		start, end = group(1)
	}

	from, to := surroundings(printed, start, end, match[0], match[1])
	var overlapping [][]int
	for _, number := range r.number.FindAllStringIndex(printed[from:to], -1) {
		if from+number[0] < end && from+number[1] > start {
			overlapping = append(overlapping, number)
		}
	}
	if len(overlapping) != 1 {
		return quantity{}, fmt.Errorf("%q does not hold exactly one number: put a group around the one that counts",
			printed[start:end])
	}
	line := printed[from:to]
	numberStart, numberEnd := overlapping[0][0], overlapping[0][1]
	before, written, after := line[:numberStart], line[numberStart:numberEnd], line[numberEnd:]
	found, err := r.parse(written, after)
	if endsInMinusSign(before) {
		found.value = -found.value
	}
	if unitGroup > 0 {
		unitStart, unitEnd := group(unitGroup)
		found.unit = printed[unitStart:unitEnd]
	}
	return found, err
}

// notANumberAfter finds a later result such as "loss=nan", which a pattern for digits does not match. It returns "" if
// there is none after the offset.
func (r *numberReader) notANumberAfter(printed string, offset int) string {
	label, _ := r.search.LiteralPrefix()
	at := strings.LastIndex(printed, label)
	if label == "" || at < offset {
		return ""
	}
	value := strings.TrimLeft(printed[at+len(label):], " \t:=+-")
	if found := r.notANumber.FindStringIndex(value); found != nil && found[0] == 0 {
		return value[:found[1]]
	}
	return ""
}

// surroundings returns the part of the text into which the number at printed[start:end] may reach. That is its line.
// But a comma, a colon or a dash that the pattern has matched beside its group is a separator, as in a row of CSV.
func surroundings(printed string, start, end, matchStart, matchEnd int) (from, to int) {
	from = strings.LastIndexByte(printed[:start], '\n') + 1
	if start > matchStart && strings.IndexByte(",:-", printed[start-1]) >= 0 {
		from = start
	}
	rest, _, _ := strings.Cut(printed[end:], "\n")
	to = end + len(rest)
	if end < matchEnd && strings.IndexByte(",:", printed[end]) >= 0 {
		to = end
	}
	return from, to
}

// endsInMinusSign reports whether the text before a number makes it negative. The hyphens in x-5 and 10-20 do not.
func endsInMinusSign(text string) bool {
	sign, size := utf8.DecodeLastRuneInString(text)
	previous, _ := utf8.DecodeLastRuneInString(text[:len(text)-size])
	isHyphen := unicode.IsLetter(previous) || unicode.IsDigit(previous) || previous == '-'
	return (sign == '-' || sign == '−') && !isHyphen
}

// parse reads a number, given the text that follows it.
func (r *numberReader) parse(written, after string) (quantity, error) {
	var found quantity
	switch {
	case r.duration.MatchString(written):
		for _, part := range r.durationPart.FindAllStringSubmatch(written, -1) {
			value, _ := strconv.ParseFloat(part[1], 64) // The pattern allows only numbers.
			seconds, _ := Conversion(part[2], "s")      // And it allows only units of time.
			found.value += value * seconds
		}
		found.unit = "s"
		return found, nil
	case strings.Contains(written, ":"):
		for part := range strings.SplitSeq(written, ":") {
			value, _ := strconv.ParseFloat(part, 64) // The pattern allows only numbers.
			found.value = 60*found.value + value
		}
		found.unit = "s"
		return found, nil
	}

	digits := written
	if r.thousands.MatchString(written) {
		digits = strings.Map(keepDigitOrPoint, written)
	}
	var err error
	found.value, err = strconv.ParseFloat(digits, 64)
	goesOn := len(after) > 1 && strings.IndexByte(".,", after[0]) >= 0 && unicode.IsDigit(rune(after[1]))
	if err != nil || goesOn {
		return quantity{}, fmt.Errorf("cannot read %q as a number with a decimal point; "+
			"if a comma separates two numbers, end the pattern with a comma", written)
	}
	if unit := r.unit.FindStringSubmatch(after); unit != nil {
		found.unit = unit[1]
	}
	return found, nil
}

func keepDigitOrPoint(char rune) rune {
	if char == '.' || unicode.IsDigit(char) {
		return char
	}
	return -1
}
