package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/machine"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

const mostListed, slowestListed = 20, 5

// SummaryOptions say what a summary shows.
type SummaryOptions struct {
	Stats bool
	// HaltFlag is the name of the flag that can halt the run.
	HaltFlag string
	// IsRemote says that the jobs run on other machines, so that this one's load means nothing.
	IsRemote bool
}

// A Summary is what became of a run's jobs. Its size does not grow with their number.
type Summary struct {
	options SummaryOptions
	start   time.Time
	// usage is the machine's CPU usage at the start of the run.
	usage   machine.Usage
	skipped atomic.Int64

	mu                             sync.Mutex
	wasHalted                      bool
	jobs, failed, stopped, retries int
	jobTime, cpuTime               time.Duration
	firstFailures, slowest         []*job.Attempt
}

// NewSummary starts the clock.
func NewSummary(options SummaryOptions) *Summary {
	s := &Summary{options: options, start: time.Now()}
	if options.Stats && !options.IsRemote {
		s.usage = machine.ReadUsage()
	}
	return s
}

// CountSkipped counts a job that an earlier run has finished.
func (s *Summary) CountSkipped() { s.skipped.Add(1) }

// Listen is a job.Listener.
func (s *Summary) Listen(event job.Event) error {
	switch event := event.(type) {
	case job.Finished:
		s.add(event.Attempt)
	case job.Halted:
		s.wasHalted = true // No other event comes at the same time.
	}
	return nil
}

func (s *Summary) add(attempt *job.Attempt) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.jobTime += attempt.Wall
	s.cpuTime += attempt.User + attempt.System
	if attempt.WillRetry {
		s.retries++
		return
	}
	if attempt.Kind == job.Stopped {
		s.stopped++
		return
	}
	s.jobs++
	if !attempt.OK() {
		s.failed++
		bySeq := func(a, b *job.Attempt) int { return a.Record.Seq - b.Record.Seq }
		s.firstFailures = keepFirst(s.firstFailures, attempt, mostListed, bySeq)
	}
	if s.options.Stats {
		longestFirst := func(a, b *job.Attempt) int { return cmp.Compare(b.Wall, a.Wall) }
		s.slowest = keepFirst(s.slowest, attempt, slowestListed, longestFirst)
	}
}

func keepFirst(
	sorted []*job.Attempt,
	attempt *job.Attempt,
	most int,
	compare func(a, b *job.Attempt) int,
) []*job.Attempt {
	at, _ := slices.BinarySearchFunc(sorted, attempt, compare)
	sorted = slices.Insert(sorted, at, attempt)
	return sorted[:min(most, len(sorted))]
}

// Typical returns the number of jobs, their mean time, and the spec of one. It needs Stats.
func (s *Summary) Typical() (jobs int, mean time.Duration, example job.Spec) {
	if len(s.slowest) == 0 {
		return 0, 0, job.Spec{}
	}
	return s.jobs, s.jobTime / time.Duration(s.jobs+s.retries+s.stopped), s.slowest[0].Spec
}

// AnyFailed reports whether any job has failed.
func (s *Summary) AnyFailed() bool { return s.failed > 0 }

// Print says how the run went. If all went well and nobody is watching, it is silent.
func (s *Summary) Print(console *Console) {
	remarks := s.remarks()
	if s.failed == 0 && len(remarks) == 0 && !s.options.Stats && !console.ShowsProgress() {
		return
	}
	jobs := text.Count(s.jobs, "job")
	if s.failed > 0 {
		jobs = text.Int(s.failed) + " of " + jobs + " failed,"
	}
	headline := jobs + " in " + text.Duration(time.Since(s.start))
	lines := []string{strings.Join(append([]string{headline}, remarks...), "; ")}
	for _, attempt := range s.firstFailures {
		lines = append(lines, "  "+jobName(attempt.Record)+": "+text.Safe(attempt.Err().Error()))
	}
	if more := s.failed - len(s.firstFailures); more > 0 {
		lines = append(lines, "  and "+text.Int(more)+" more; --log FILE lists them all")
	}
	if s.options.Stats && s.jobs > 0 {
		lines = slices.Concat(lines, []string{s.speedUp()}, s.loads(), s.slowestJobs())
	}
	console.Notef("%s", strings.Join(lines, "\n"))
}

func (s *Summary) remarks() []string {
	var remarks []string
	add := func(count int, what string) {
		if count > 0 {
			remarks = append(remarks, text.Int(count)+" "+what)
		}
	}
	add(s.retries, "tried again")
	add(s.stopped, "stopped before their end")
	add(int(s.skipped.Load()), "finished earlier")
	if s.wasHalted {
		remarks = append(remarks, "no more were started ("+s.options.HaltFlag+")")
	}
	return remarks
}

// speedUp gives a range where it must. Run alone, a job would take at least its CPU time, and at most its time here,
// in which it may have waited for a CPU.
func (s *Summary) speedUp() string {
	elapsed := time.Since(s.start).Seconds()
	most, least := s.jobTime.Seconds(), s.cpuTime.Seconds()
	ratio := text.Number(most/elapsed) + "x"
	if least < 0.85*most {
		ratio = "between " + text.Number(least/elapsed) + "x and " + ratio
	}
	return fmt.Sprintf("speed-up over serial: %s (the jobs took %s, and %s of CPU time)",
		ratio, text.Seconds(most), text.Seconds(least))
}

func (s *Summary) loads() []string {
	if s.usage == nil {
		return nil
	}
	var loads []string
	now := machine.ReadUsage()
	for _, id := range allcores.AllowedCPUs() {
		if share, known := now.LoadSince(s.usage, id); known {
			loads = append(loads, fmt.Sprintf("%5d: %3.0f%%", id, 100*share))
		}
	}
	if loads == nil {
		return nil
	}
	lines := []string{"load of each CPU, other programs included:"}
	for row := range slices.Chunk(loads, 8) {
		lines = append(lines, strings.Join(row, ""))
	}
	return lines
}

func (s *Summary) slowestJobs() []string {
	lines := []string{"slowest jobs:"}
	for _, attempt := range s.slowest {
		lines = append(lines, fmt.Sprintf("%10s  %s", text.Seconds(attempt.Wall.Seconds()), jobName(attempt.Record)))
	}
	return lines
}
