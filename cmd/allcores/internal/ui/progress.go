package ui

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	pretty "github.com/jedib0t/go-pretty/v6/text"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

const (
	redrawEvery = 125 * time.Millisecond
	barWidth    = 24
)

// A Progress is a line that shows how far some work is. Its counts may be changed from any goroutine.
//
// It is drawn here because progress libraries own the terminal: they buffer what else is written, and overwrite a
// last line that has no newline, whereas jobs' output must pass through as it is.
type Progress struct {
	Done, Failed atomic.Int64
	// Total is 0 while it is not known.
	Total atomic.Int64

	label   atomic.Pointer[string]
	stop    chan struct{}
	drawing sync.WaitGroup
}

// ShowsProgress reports whether anyone would see a Progress.
func (c *Console) ShowsProgress() bool { return c.Err.terminal != nil }

// Progress starts a progress line, which only a terminal shows. End must follow.
func (c *Console) Progress(label string) *Progress {
	p := &Progress{stop: make(chan struct{})}
	p.SetLabel(label)
	if c.ShowsProgress() {
		p.drawing.Go(func() { p.drawUntilEnd(c) })
	}
	return p
}

func (p *Progress) drawUntilEnd(c *Console) {
	defer c.eraseProgress()
	start := time.Now()
	ticks := time.Tick(redrawEvery)
	for {
		select {
		case <-p.stop:
			return
		case <-ticks:
			// The last column stays free, since some terminals wrap when it is written.
			width := c.Err.Width() - 1
			c.drawProgress(pretty.Trim(p.line(time.Since(start), width), width))
		}
	}
}

// SetLabel changes the words before the bar.
func (p *Progress) SetLabel(label string) { p.label.Store(&label) }

// Count adds one piece of work that is done.
func (p *Progress) Count(isFine bool) {
	p.Done.Add(1)
	if !isFine {
		p.Failed.Add(1)
	}
}

// End removes the line.
func (p *Progress) End() {
	close(p.stop)
	p.drawing.Wait()
}

func (p *Progress) line(elapsed time.Duration, width int) string {
	label := text.Safe(*p.label.Load())
	done := int(p.Done.Load())
	total := int(p.Total.Load())
	if done == 0 && total == 0 {
		return fmt.Sprintf("%s  %v", label, elapsed.Truncate(time.Second))
	}
	facts := text.Int(done)
	if total > 0 {
		facts += "/" + text.Int(total)
	}
	facts += "  " + text.Number(float64(done)/elapsed.Seconds()) + "/s"
	if failed := int(p.Failed.Load()); failed > 0 {
		facts += "  " + text.Int(failed) + " failed"
	}
	if total > done && done > 0 {
		left := time.Duration(float64(elapsed) * float64(total-done) / float64(done))
		facts += fmt.Sprintf("  %v left", left.Round(time.Second))
	}
	room := min(barWidth, width-len(label)-len(facts)-4)
	if total > 0 && room >= 5 {
		filled := room * min(done, total) / total
		label += " " + strings.Repeat("█", filled) + strings.Repeat("░", room-filled)
	}
	return label + "  " + facts
}

func (c *Console) drawProgress(line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.isMidLine {
		// The cursor goes back, so that whatever a pipe's reader prints starts at the margin.
		_, _ = io.WriteString(c.Err.to, line+"\x1b[K\r")
		c.showsLine = true
	}
}

func (c *Console) eraseProgress() {
	if c.ShowsProgress() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.eraseProgressLocked()
	}
}

func (c *Console) eraseProgressLocked() {
	if c.showsLine {
		_, _ = io.WriteString(c.Err.to, "\r\x1b[K")
		c.showsLine = false
	}
}
