package ui

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// jobName is what messages call a job.
func jobName(record input.Record) string {
	if record.Stdin != nil {
		return record.Fields[0]
	}
	if record.IsBatch && len(record.Fields) > 1 {
		return text.Safe(record.Fields[0]) + " and " + text.Int(len(record.Fields)-1) + " more"
	}
	return text.Safe(strings.Join(record.Fields, " "))
}

// PrintOptions say how to print jobs' output.
type PrintOptions struct {
	// Tag starts each line with the job's input.
	Tag bool
	// ByLine says that the lines of different jobs mix, so that a job's last line must be ended.
	ByLine  bool
	Retries int
}

// A JobPrinter passes the output of jobs on, one job at a time. After a write has failed, it prints no more.
type JobPrinter struct {
	console *Console
	options PrintOptions

	mu     sync.Mutex
	buffer *bufio.Writer
	err    error
}

// NewJobPrinter returns a printer.
func NewJobPrinter(console *Console, options PrintOptions) *JobPrinter {
	return &JobPrinter{console: console, options: options, buffer: bufio.NewWriterSize(nil, 32<<10)}
}

// Listen is a job.Listener.
func (p *JobPrinter) Listen(event job.Event) error {
	switch event := event.(type) {
	case job.Lines:
		return p.exclusively(func() error { return p.print(event.Attempt, event.Data, event.IsStderr) })
	case job.Finished:
		return p.finish(event.Attempt)
	}
	return nil
}

func (p *JobPrinter) finish(attempt *job.Attempt) error {
	note := p.noteFor(attempt)
	// Lines that could not be written must keep a job from being logged, even if it has nothing left to print.
	if attempt.Stdout.Size() == 0 && attempt.Stderr.Size() == 0 && note == "" && !p.options.ByLine {
		return nil
	}
	return p.exclusively(func() error {
		// stdout holds each job once, so the output of any other attempt goes to stderr.
		if err := p.print(attempt, attempt.Stdout, !attempt.IsFinal()); err != nil {
			return err
		}
		if err := p.print(attempt, attempt.Stderr, true); err != nil {
			return err
		}
		if note != "" {
			p.console.Notef("%s: %s", jobName(attempt.Record), note)
		}
		return nil
	})
}

func (p *JobPrinter) noteFor(attempt *job.Attempt) string {
	switch {
	case attempt.WillRetry:
		return fmt.Sprintf("%v; trying again (%d of %d)", attempt.Err(), attempt.Number, p.options.Retries)
	case !attempt.OK() && attempt.Kind != job.Stopped && attempt.Stderr.Size() > 0:
		return attempt.Err().Error() // The note shows which job the stderr above came from.
	default:
		return ""
	}
}

func (p *JobPrinter) exclusively(write func() error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.err == nil {
		p.err = outputError(write())
	}
	return p.err
}

// outputError ends the run in silence if the reader has gone, as any program in a pipeline does.
func outputError(err error) error {
	if errors.Is(err, syscall.EPIPE) {
		return job.Interrupt{Signal: syscall.SIGPIPE}
	}
	if err != nil {
		return fmt.Errorf("cannot write the output: %w", err)
	}
	return nil
}

func (p *JobPrinter) print(attempt *job.Attempt, output *store.Spool, toStderr bool) error {
	if output.Size() == 0 {
		return nil
	}
	p.buffer.Reset(p.console.Out)
	if toStderr {
		p.buffer.Reset(p.console.Err)
	}
	lines := &lineWriter{to: p.buffer}
	if p.options.Tag {
		lines.tag = []byte(jobName(attempt.Record) + "\t")
	}
	if _, err := output.WriteTo(lines); err != nil {
		return err
	}
	if lines.isMidLine && (p.options.Tag || p.options.ByLine) {
		if _, err := lines.Write([]byte("\n")); err != nil {
			return err
		}
	}
	if !toStderr {
		attempt.Printed += lines.written
	}
	return p.buffer.Flush()
}

// A lineWriter starts each line with a tag, if it has one.
type lineWriter struct {
	to        io.Writer
	tag       []byte
	isMidLine bool
	written   int64
}

func (w *lineWriter) Write(data []byte) (int, error) {
	if w.tag == nil {
		return len(data), w.write(data)
	}
	for line := range bytes.Lines(data) {
		if !w.isMidLine {
			if err := w.write(w.tag); err != nil {
				return 0, err
			}
		}
		if err := w.write(line); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

func (w *lineWriter) write(data []byte) error {
	if len(data) == 0 {
		return nil
	}
	w.isMidLine = data[len(data)-1] != '\n'
	w.written += int64(len(data))
	_, err := w.to.Write(data)
	return err
}

// JobProgress returns a listener that counts jobs on a progress line, and lists the longest-running jobs below it.
func JobProgress(line *Progress, slots int) job.Listener {
	running := make([]runningJob, slots+1)
	line.ShowBelow(func() []string { return longestRunning(running) })
	return func(event job.Event) error {
		switch event := event.(type) {
		case job.Counted:
			line.Total.Store(int64(event.Jobs))
		case job.Starting:
			if line.isShown {
				running[event.Slot].Store(&startedJob{name: jobName(event.Record), start: time.Now()})
			}
		case job.Ended:
			if line.isShown {
				running[event.Slot].Store(nil)
			}
			if !event.WillRetry {
				line.Count(event.OK())
			}
		}
		return nil
	}
}

type startedJob struct {
	name  string
	start time.Time
}

// A runningJob is nil while its slot is free.
type runningJob = atomic.Pointer[startedJob]

// longestRunning returns a line for each of the oldest running jobs. It leaves out short jobs, which would only
// flicker.
func longestRunning(slots []runningJob) []string {
	const most, shortest = 5, time.Second
	var jobs []*startedJob
	for i := range slots {
		if started := slots[i].Load(); started != nil && time.Since(started.start) >= shortest {
			jobs = append(jobs, started)
		}
	}
	slices.SortFunc(jobs, func(a, b *startedJob) int { return a.start.Compare(b.start) })
	var lines []string
	for _, started := range jobs[:min(most, len(jobs))] {
		lines = append(lines, fmt.Sprintf("%9v  %s", time.Since(started.start).Truncate(time.Second), started.name))
	}
	return lines
}

// DryRun prints the command for each record. It assigns the slots round-robin.
func (c *Console) DryRun(records input.Records, slots int, specFor func(input.Record, int) (job.Spec, error)) error {
	buffer := bufio.NewWriterSize(c.Out, 32<<10)
	printAll := func() error {
		shown := 0
		for record, err := range records {
			if err != nil {
				return err
			}
			spec, err := specFor(record, 1+shown%slots)
			if err != nil {
				return err
			}
			if _, err := fmt.Fprintln(buffer, commandLine(spec, record)); err != nil {
				return nil //nolint:nilerr // Flush returns it.
			}
			record.Stdin.Release()
			shown++
		}
		return nil
	}
	err := printAll()
	if flushErr := buffer.Flush(); flushErr != nil {
		return outputError(flushErr)
	}
	return err
}

// commandLine says in a shell's words what a job does.
func commandLine(spec job.Spec, record input.Record) string {
	line := text.ShellLine(spec.Args...)
	for _, redirect := range [][2]string{{" <", spec.StdinFile}, {" >", spec.StdoutPath}, {" 2>", spec.StderrPath}} {
		if operator, path := redirect[0], redirect[1]; path != "" {
			line += operator + text.ShellLine(path)
		}
	}
	if record.Stdin != nil {
		line += fmt.Sprintf("  # %s, of %s", jobName(record), text.Size(record.Stdin.Size()))
	}
	return line
}
