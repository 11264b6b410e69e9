package workload

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/allcores/allcores"
)

// A Trial is work that is ready to be timed, any number of times.
type Trial struct {
	// Run does the work. It may add Metrics, and may set Elapsed if only a part of the work is to count.
	Run RunFunc
	// Answer checks the last run, and returns its result. The error for a wrong one wraps ErrWrongAnswer.
	Answer func() (string, error)
	// Workers, if set, describes the workers of the last run.
	Workers func() []allcores.WorkerStats
	// Ops is the number of operations that the time is divided by. 0 counts as 1.
	Ops int
	// ReportAllocations adds allocations and the collector's pauses to the metrics.
	ReportAllocations bool
}

// A RunFunc is the timed part of a trial.
type RunFunc func(ctx context.Context, m *Measurement) error

// A Measurement is one run of a trial.
type Measurement struct {
	Answer  string
	Elapsed time.Duration
	Metrics map[string]float64     // by unit
	Workers []allcores.WorkerStats // only if the workload was asked for them
}

// ErrWrongAnswer is the cause when a workload fails its own check.
var ErrWrongAnswer = errors.New("wrong answer")

// checkAnswer returns an answer as text, if it is right.
func checkAnswer[T comparable](got, want T) (string, error) {
	if got != want {
		return "", fmt.Errorf("%w: %v, where %v is right", ErrWrongAnswer, got, want)
	}
	return fmt.Sprint(got), nil
}

// Measure runs a trial once, and checks it. After a wrong answer, the rest of the measurement is still valid.
func (t *Trial) Measure(ctx context.Context) (Measurement, error) {
	m := Measurement{Metrics: map[string]float64{}}
	var before runtime.MemStats
	runtime.ReadMemStats(&before)

	start := time.Now()
	if err := t.Run(ctx, &m); err != nil {
		return Measurement{}, err
	}
	if m.Elapsed == 0 {
		m.Elapsed = max(time.Since(start), time.Nanosecond) // A coarse clock may not have moved.
	}

	ops := float64(max(1, t.Ops))
	m.Metrics["ns/op"] = float64(m.Elapsed) / ops
	if t.ReportAllocations {
		var after runtime.MemStats
		runtime.ReadMemStats(&after)
		m.Metrics["allocs/op"] = float64(after.Mallocs-before.Mallocs) / ops
		m.Metrics["GC-pause-ns/op"] = float64(after.PauseTotalNs-before.PauseTotalNs) / ops
	}
	if t.Workers != nil {
		m.Workers = t.Workers()
	}

	answer, err := t.Answer()
	m.Answer = answer
	return m, err
}
