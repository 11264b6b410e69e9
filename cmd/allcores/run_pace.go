package main

// These flags say when run's jobs may start.

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
)

// A haltFlag is written as for GNU parallel, such as soon,fail=10%.
type haltFlag struct {
	job.Halt
	// percent, if set, gives the failures as a share of all jobs.
	percent float64
}

func (h *haltFlag) UnmarshalText(text []byte) error {
	written := string(text)
	if spelled, isShort := map[string]string{"0": "never", "1": "soon", "2": "now"}[written]; isShort {
		written = spelled
	}
	if written == "never" {
		*h = haltFlag{}
		return nil
	}
	when, condition, _ := strings.Cut(written, ",")
	amount, isOnFailure := strings.CutPrefix(cmp.Or(condition, "fail=1"), "fail=")
	*h = haltFlag{IsSoon: when == "soon"}
	if number, isShare := strings.CutSuffix(amount, "%"); isShare {
		h.percent, _ = strconv.ParseFloat(number, 64)
	} else {
		h.Failures, _ = strconv.Atoi(amount)
	}
	isCounted := h.Failures > 0 || h.percent > 0 && h.percent <= 100
	if when != "soon" && when != "now" || !isOnFailure || !isCounted {
		return fmt.Errorf("%q is not soon or now, with fail=N or fail=N%%: a run halts only on failures", text)
	}
	return nil
}

// over returns the halting rule for a run over records. For a percentage it counts them, so they must be repeatable.
func (h haltFlag) over(records input.Records) (job.Halt, error) {
	if h.percent == 0 {
		return h.Halt, nil
	}
	total := 0
	for _, err := range records {
		if err != nil {
			return job.Halt{}, err
		}
		total++
	}
	return job.Halt{Failures: max(1, int(math.Ceil(float64(total)*h.percent/100))), IsSoon: h.IsSoon}, nil
}

// A pause is a duration, or as for GNU parallel a number of seconds.
type pause time.Duration

func (p *pause) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil {
		parsed, err = time.ParseDuration(string(text) + "s")
	}
	const longest = 1000 * time.Hour
	if err != nil || parsed < 0 || parsed > longest {
		return fmt.Errorf("%q is not a time such as 0.5, 200ms or 2m", text)
	}
	*p = pause(parsed)
	return nil
}
