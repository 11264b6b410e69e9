package sampler

// Two units can be converted if both are times, or if they differ only in a prefix, as Mbits/sec and Gbits/sec do.
// What the rest of such a unit means does not matter.

import (
	"math"
	"strings"
)

var secondsIn = map[string]float64{
	"ps": 1e-12,
	"ns": 1e-9, "nsec": 1e-9, "nanosecond": 1e-9,
	// The first of these has the micro sign, and the second the Greek letter.
	"µs": 1e-6, "μs": 1e-6, "us": 1e-6, "µsec": 1e-6, "μsec": 1e-6, "usec": 1e-6, "microsecond": 1e-6,
	"ms": 1e-3, "msec": 1e-3, "millisecond": 1e-3,
	"s": 1, "sec": 1, "second": 1,
	"m": 60, "min": 60, "minute": 60,
	"h": 3600, "hr": 3600, "hour": 3600,
	"d": 86400, "day": 86400,
}

// Conversion returns what a number in one unit must be multiplied by, to be in another.
func Conversion(from, to string) (factor float64, ok bool) {
	fromAmount, fromPer, fromIsRate := strings.Cut(from, "/")
	toAmount, toPer, toIsRate := strings.Cut(to, "/")
	if fromIsRate != toIsRate {
		return 0, false
	}
	amount, amountOK := simpleConversion(fromAmount, toAmount)
	per, perOK := simpleConversion(fromPer, toPer)
	return amount / per, amountOK && perOK
}

func simpleConversion(from, to string) (factor float64, ok bool) {
	if from == to {
		return 1, true
	}
	for _, a := range meanings(from) {
		for _, b := range meanings(to) {
			if a.unit == b.unit {
				return a.value / b.value, true
			}
		}
	}
	return 0, false
}

// meanings returns each way to read a unit as a multiple of a plainer one.
func meanings(unit string) []quantity {
	singular := strings.TrimSuffix(unit, "s")
	for _, spelling := range []string{unit, singular} {
		if seconds, isTime := secondsIn[spelling]; isTime {
			return []quantity{{value: seconds, unit: "/time"}} // No other base has a slash.
		}
	}
	all := []quantity{{value: 1, unit: baseUnit(unit)}}
	if unit == "" {
		return all
	}
	power := strings.IndexByte("KMGTP", unit[0]) + 1
	if unit[0] == 'k' {
		power = 1
	}
	if power == 0 {
		return all
	}
	if base, isBinary := strings.CutPrefix(unit[1:], "i"); isBinary {
		all = append(all, quantity{value: math.Pow(1024, float64(power)), unit: baseUnit(base)})
	}
	return append(all, quantity{value: math.Pow(1000, float64(power)), unit: baseUnit(unit[1:])})
}

func baseUnit(unit string) string {
	singular := strings.TrimSuffix(unit, "s")
	if strings.EqualFold(singular, "byte") {
		return "B"
	}
	return singular
}
