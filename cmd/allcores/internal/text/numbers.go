package text

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Int writes n with commas.
func Int(n int) string { return humanize.Comma(int64(n)) }

// Count writes "1 job" or "1,500 jobs".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return Int(n) + " " + noun + "s"
}

// Size writes a number of bytes, such as "1.5 MB".
func Size(bytes int64) string { return humanize.Bytes(uint64(max(0, bytes))) }

// Number writes x to three significant digits, or from 100 on as a whole number.
func Number(x float64) string {
	switch size := math.Abs(x); {
	case size >= 1e15 || size < 1e-4:
		return fmt.Sprintf("%.3g", x)
	case size >= 99.95:
		return humanize.Comma(int64(math.Round(x)))
	default:
		return strconv.FormatFloat(x, 'f', 2-int(math.Floor(math.Log10(size*1.0005))), 64)
	}
}

// Seconds writes a time to three significant digits, such as "1.25 ms".
func Seconds(s float64) string {
	for _, unit := range []string{"s", "ms", "µs"} {
		if math.Abs(s) >= 0.9995 || s == 0 {
			return Number(s) + " " + unit
		}
		s *= 1000
	}
	return Number(s) + " ns"
}

// Duration is Seconds for a time.Duration, with minutes once there are a few.
func Duration(d time.Duration) string {
	if d >= 2*time.Minute {
		return d.Round(time.Second).String()
	}
	return Seconds(d.Seconds())
}

// Percent writes a share such as 0.052 as "5.2%".
func Percent(share float64) string {
	if math.Abs(share) < 0.0995 {
		return fmt.Sprintf("%.1f%%", 100*share)
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

// List writes "a, b and c". It shows no more than most names, as in "a, b and 7 more".
func List(names []string, most int) string {
	if len(names) > most {
		return strings.Join(names[:most], ", ") + " and " + Int(len(names)-most) + " more"
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return strings.Join(names, "")
}
