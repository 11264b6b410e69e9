package runner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/machine"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
	"github.com/allcores/allcores/internal/cpu"
)

const namedFailures, namedSlowest = 20, 5

// A Summary is what became of the jobs, in flat memory.
type Summary struct {
	Skipped atomic.Int64 // finished by an earlier run
	GaveUp  bool
	Remote  bool // the jobs ran on other machines

	mu                             sync.Mutex
	start                          time.Time
	usage                          machine.Usage // at the start; nil without statistics
	jobs, failed, stopped, retries int
	jobTime, cpuTime               float64
	failures, slowest              []*Entry
}

// NewSummary starts the clock.
func NewSummary(stats bool) *Summary {
	s := &Summary{start: time.Now()}
	if stats {
		s.usage = machine.ReadUsage()
	}
	return s
}

// Add counts an attempt.
func (s *Summary) Add(e *Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.jobTime, s.cpuTime = s.jobTime+e.Wall, s.cpuTime+e.User+e.System
	switch {
	case e.Retried:
		s.retries++
		return
	case e.Stopped:
		s.stopped++
		return
	case !e.OK:
		s.failed++
		s.failures = keepFirst(s.failures, e, namedFailures, func(a, b *Entry) int { return a.Seq - b.Seq })
	}
	if s.jobs++; s.usage != nil {
		s.slowest = keepFirst(s.slowest, e, namedSlowest, func(a, b *Entry) int { return cmp.Compare(b.Wall, a.Wall) })
	}
}

func keepFirst(sorted []*Entry, e *Entry, most int, compare func(a, b *Entry) int) []*Entry {
	at, _ := slices.BinarySearchFunc(sorted, e, compare)
	return slices.Insert(sorted, at, e)[:min(most, len(sorted)+1)]
}

// Failed reports whether any job did.
func (s *Summary) Failed() bool { return s.failed > 0 }

// Print says how the run went. If all went well and nobody is watching, it is silent.
func (s *Summary) Print(con *ui.Console) {
	facts := []string{text.Count(s.jobs, "job") + " in " + text.Duration(time.Since(s.start))}
	if s.failed > 0 {
		facts[0] = fmt.Sprintf("%s of %s failed, in %s", text.Int(s.failed), text.Count(s.jobs, "job"), text.Duration(time.Since(s.start)))
	}
	for _, fact := range []struct {
		count int
		what  string
	}{{s.retries, "tried again"}, {s.stopped, "stopped before their end"}, {int(s.Skipped.Load()), "finished earlier"}} {
		if fact.count > 0 {
			facts = append(facts, text.Int(fact.count)+" "+fact.what)
		}
	}
	if s.GaveUp {
		facts = append(facts, "no more were started (--fail-fast)")
	}
	if s.failed == 0 && len(facts) == 1 && s.usage == nil && !con.ShowsProgress() {
		return
	}
	lines := []string{strings.Join(facts, "; ")}
	for _, e := range s.failures {
		lines = append(lines, "  "+e.job().Name()+": "+text.Safe(e.Error))
	}
	if more := s.failed - len(s.failures); more > 0 {
		lines = append(lines, "  and "+text.Int(more)+" more; --log FILE lists them all")
	}
	if s.usage != nil && s.jobs > 0 {
		lines = append(lines, s.statistics()...)
	}
	con.Notef("%s", strings.Join(lines, "\n"))
}

func (s *Summary) statistics() []string {
	elapsed := time.Since(s.start).Seconds()
	// Run alone, a job takes at most its time here, in which it may have waited for a CPU, and at least its CPU time.
	speedUp := text.Number(s.jobTime/elapsed) + "x"
	if s.cpuTime < 0.85*s.jobTime {
		speedUp = "between " + text.Number(s.cpuTime/elapsed) + "x and " + speedUp
	}
	lines := []string{fmt.Sprintf("speed-up over serial: %s (the jobs took %s, and %s of CPU time)", speedUp, text.Seconds(s.jobTime), text.Seconds(s.cpuTime))}
	var loads []string
	now := machine.ReadUsage()
	for _, id := range cpu.Allowed() {
		if share, known := now.LoadSince(s.usage, id); known && !s.Remote {
			loads = append(loads, fmt.Sprintf("%5d: %3.0f%%", id, 100*share))
		}
	}
	if loads != nil {
		lines = append(lines, "load of each CPU, other programs included:")
	}
	for row := range slices.Chunk(loads, 8) {
		lines = append(lines, strings.Join(row, ""))
	}
	lines = append(lines, "slowest jobs:")
	for _, e := range s.slowest {
		lines = append(lines, fmt.Sprintf("%10s  %s", text.Seconds(e.Wall), e.job().Name()))
	}
	return lines
}
