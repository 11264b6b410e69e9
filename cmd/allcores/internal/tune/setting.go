package tune

import (
	"slices"

	"github.com/allcores/allcores/cmd/allcores/internal/tune/space"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/stats"
)

// A Setting is one value from each axis, with the samples that were taken of it.
type Setting struct {
	Summary
	Samples []Sample `json:"samples"`

	// correction is the factor by which the summary differs from the samples, to take drift out. It is usually 1.
	correction float64
}

// A Summary is a setting without its samples.
type Summary struct {
	Sweep   int          `json:"sweep,omitempty"`
	Params  space.Params `json:"params"`
	Command string       `json:"command"` // ready to paste
	// Name and Parameters are those of a command in a comparison.
	Name       string            `json:"name,omitempty"`
	Parameters map[string]string `json:"parameters,omitempty"`
	Standing   Standing          `json:"standing"`
	Error      string            `json:"error,omitempty"` // why a sample failed, if one did
	Wall       float64           `json:"median_s"`
	// Median is the objective's median. Low and High are its 95% interval, or the range of fewer than six samples.
	Median float64 `json:"median"`
	Low    float64 `json:"low"`
	High   float64 `json:"high"`
	// Gap is how much worse the median is than the winner's, such as 0.1 for 10%.
	Gap float64 `json:"gap"`
}

// A Standing is how a setting compares with the best of its contest.
type Standing string

// The standings, as results files store them.
const (
	Best    Standing = "best"
	Tied    Standing = "tied"    // There is no measurable difference.
	Unclear Standing = "unclear" // It looks worse, but that could be noise.
	Behind  Standing = "behind"  // It is proven to be worse.
	Failed  Standing = "failed"
	Untried Standing = "untried"
)

// A Sample is one run of the command.
type Sample struct {
	Round      int                `json:"round"`
	Confirming bool               `json:"confirming,omitempty"` // It was taken after the race.
	Value      float64            `json:"value"`                // of the objective
	Unit       string             `json:"-"`                    // of Value; a file stores it once, in the Objective
	Wall       float64            `json:"wall_s"`
	User       float64            `json:"user_s"`
	System     float64            `json:"system_s"`
	Throttled  float64            `json:"throttled_s"`
	PeakMemory int64              `json:"peak_memory_bytes"` // 0 if not known
	Switches   int64              `json:"context_switches"`
	ExitCode   int                `json:"exit_code,omitempty"`
	Output     Output             `json:"stdout,omitzero"`
	Metrics    map[string]float64 `json:"metrics,omitempty"` // by unit, as a Go benchmark reports them
}

// An Output identifies what a sample printed to stdout. It is zero if that is not known.
type Output struct {
	Bytes int64  `json:"bytes"`
	Hash  string `json:"hash"`
}

// Memory returns the peak memory.
func (s Sample) Memory() float64 { return float64(s.PeakMemory) }

// WallTime returns the wall time.
func (s Sample) WallTime() float64 { return s.Wall }

// CPUTime returns the user and system time together.
func (s Sample) CPUTime() float64 { return s.User + s.System }

// HasFailed reports whether a sample of the setting failed. Such a setting is not sampled again, and cannot win.
func (s *Setting) HasFailed() bool { return s.Error != "" }

// Usable reports whether the setting has samples and never failed. A nil setting is not usable.
func (s *Setting) Usable() bool { return s != nil && !s.HasFailed() && len(s.Samples) > 0 }

// MedianOf returns the median of a measure over the samples.
func (s *Setting) MedianOf(measure func(Sample) float64) float64 {
	return stats.Median(s.Collect(measure))
}

// Metric returns the median of a metric.
func (s *Setting) Metric(unit string) float64 {
	return s.MedianOf(func(sample Sample) float64 { return sample.Metrics[unit] })
}

// Collect returns a measure of each sample.
func (s *Setting) Collect(measure func(Sample) float64) []float64 {
	values := make([]float64, len(s.Samples))
	for i, sample := range s.Samples {
		values[i] = measure(sample)
	}
	return values
}

// summarize computes the parts of the summary that do not depend on other settings. A usable setting gets its standing
// later, when it is ranked.
func (s *Setting) summarize() {
	s.Gap = 0
	s.correction = 1
	s.Standing = Untried
	if s.HasFailed() {
		s.Standing = Failed
	}
	if len(s.Samples) == 0 {
		return
	}
	interval := stats.MedianInterval(s.Collect(func(sample Sample) float64 { return sample.Value }))
	s.Median = interval.Center
	s.Low = interval.Low
	s.High = interval.High
	s.Wall = s.MedianOf(Sample.WallTime)
}

// correct multiplies the summary by a factor that takes drift out.
func (s *Setting) correct(factor float64, objective Objective) {
	s.correction = factor
	s.Median *= factor
	s.Low *= factor
	s.High *= factor
	if objective == WallTime {
		s.Wall = s.Median
	}
}

// Corrected returns a sample's value with the same correction for drift as the median.
func (s *Setting) Corrected(sample Sample) float64 { return sample.Value * s.correction }

// SteadyOutput returns what every sample printed. ok is false if that varies, or is not known.
func (s *Setting) SteadyOutput() (output Output, ok bool) {
	if len(s.Samples) == 0 {
		return Output{}, false
	}
	first := s.Samples[0].Output
	varies := slices.ContainsFunc(s.Samples, func(sample Sample) bool { return sample.Output != first })
	return first, !varies && first != Output{}
}

// ExitCodes returns each status with which samples have exited, in order.
func (s *Setting) ExitCodes() []int {
	var codes []int
	for _, sample := range s.Samples {
		codes = append(codes, sample.ExitCode)
	}
	slices.Sort(codes)
	return slices.Compact(codes)
}
