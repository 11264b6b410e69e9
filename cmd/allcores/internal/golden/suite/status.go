package suite

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/job"
)

// A Status is how a job ended, without what may differ by chance. The unowned files have the zero Status.
type Status struct {
	Kind job.Kind
	// Number is the exit code or the signal, where the kind has one.
	Number int
}

// StatusOf returns what a suite keeps of a job's status.
func StatusOf(status job.Status) Status {
	switch status.Kind {
	case job.Exited, job.LeftRunning:
		return Status{Kind: status.Kind, Number: status.Code}
	case job.Signaled:
		return Status{Kind: status.Kind, Number: int(status.Signal)}
	default:
		return Status{Kind: status.Kind}
	}
}

// OK reports whether the job exited with 0.
func (s Status) OK() bool { return s == Status{Kind: job.Exited} }

// IsCrash reports whether a signal ended the job, or a program in it: a shell then exits with 128 plus the signal.
func (s Status) IsCrash() bool {
	return s.Kind == job.Signaled || s.Kind == job.Exited && s.Number > 128 && s.Number < 160
}

// CouldNotRun reports whether a shell or the dynamic linker says with this status that a program did not start.
func (s Status) CouldNotRun() bool {
	return s.Kind == job.Exited && (s.Number == 126 || s.Number == 127)
}

// WasCutShort reports whether allcores ended the job, so that how far it got is chance.
func (s Status) WasCutShort() bool {
	return s.Kind == job.TimedOut || s.Kind == job.TooMuchOutput || s.Kind == job.LeftRunning
}

// spellings are how a status is stored, with N for its number. They are part of the format, so they stay as they are
// when the wording of reports changes.
var spellings = map[job.Kind]string{
	job.Exited:        "exit N",
	job.Signaled:      "signal N",
	job.TimedOut:      "timed out",
	job.TooMuchOutput: "stopped for too much output",
	job.LeftRunning:   "exit N, leaving processes that were ended",
}

// MarshalText implements encoding.TextMarshaler.
func (s Status) MarshalText() ([]byte, error) {
	return []byte(strings.Replace(spellings[s.Kind], "N", strconv.Itoa(s.Number), 1)), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Status) UnmarshalText(stored []byte) error {
	for kind, spelling := range spellings {
		before, after, hasNumber := strings.Cut(spelling, "N")
		rest, startsRight := strings.CutPrefix(string(stored), before)
		digits, endsRight := strings.CutSuffix(rest, after)
		if !startsRight || !endsRight {
			continue
		}
		number, err := strconv.Atoi(digits)
		if hasNumber && err == nil || !hasNumber && digits == "" {
			*s = Status{Kind: kind, Number: number}
			return nil
		}
	}
	return fmt.Errorf("%q is not a status", stored)
}
