package race

// A plan may demand more of a sample than that it succeeds. A setting that breaks a demand even once has failed.

import (
	"errors"
	"fmt"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
)

var errUnsteadyBaseline = tune.FatalError{
	Err: errors.New("--same-output cannot be met: the baseline's stdout or exit status differs from run to run"),
}

// setReference makes the baseline's first run the one that all samples must agree with.
func (s *session) setReference(sample tune.Sample, err error) error {
	if err != nil {
		return fmt.Errorf("--same-output has nothing to compare with, since the baseline failed: %w", err)
	}
	if sample.Output.Bytes == 0 {
		return errors.New("--same-output would prove nothing, since the baseline prints nothing to stdout: " +
			"if it writes a file, add --conclude 'cat FILE; rm FILE'")
	}
	s.reference = sample
	return nil
}

func (s *session) checkDemands(setting *tune.Setting, sample tune.Sample) error {
	if limit := s.plan.MaxMemory; limit > 0 {
		if sample.PeakMemory == 0 {
			return tune.ErrNoMemoryPeak
		}
		if sample.PeakMemory > limit {
			return fmt.Errorf("it used %s, above --max-memory %s", text.Size(sample.PeakMemory), text.Size(limit))
		}
	}
	if !s.plan.SameOutput {
		return nil
	}
	first := s.contests[0]
	switch {
	case sample.Output == s.reference.Output && sample.ExitCode == s.reference.ExitCode:
		return nil
	case setting == first.find(first.baseline()):
		return errUnsteadyBaseline
	case sample.ExitCode != s.reference.ExitCode:
		return fmt.Errorf("it exits with %d, and the baseline with %d", sample.ExitCode, s.reference.ExitCode)
	default:
		return fmt.Errorf("its stdout differs from the baseline's (%s against %s)",
			text.Size(sample.Output.Bytes), text.Size(s.reference.Output.Bytes))
	}
}
