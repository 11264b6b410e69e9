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

	isShown bool
	below   atomic.Pointer[func() []string]
	label   atomic.Pointer[string]
	stop    chan struct{}
	drawing sync.WaitGroup
}

// ShowsProgress reports whether anyone would see a Progress.
func (c *Console) ShowsProgress() bool { return c.Err.terminal != nil }

// Progress starts a progress line, which only a terminal shows. End must follow.
func (c *Console) Progress(label string) *Progress {
	p := &Progress{isShown: c.ShowsProgress(), stop: make(chan struct{})}
	p.SetLabel(label)
	if p.isShown {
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
			lines := []string{p.line(time.Since(start), width)}
			if below := p.below.Load(); below != nil {
				lines = append(lines, (*below)()...)
			}
			// The cursor finds its way back only if no line wraps, and all fit on the screen.
			lines = lines[:min(len(lines), max(1, c.Err.height()-1))]
			for i, line := range lines {
				lines[i] = pretty.Snip(line, width, "…")
			}
			c.drawProgress(lines)
		}
	}
}

// ShowBelow adds some lines under the bar, which are asked for each time that it is drawn.
func (p *Progress) ShowBelow(lines func() []string) { p.below.Store(&lines) }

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

func (c *Console) drawProgress(lines []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.isMidLine {
		// The cursor goes back, so that whatever a pipe's reader prints starts at the margin.
		picture := strings.Join(lines, "\x1b[K\r\n") + "\x1b[J\r" + strings.Repeat("\x1b[A", len(lines)-1)
		_, _ = io.WriteString(c.Err.to, picture)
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
		_, _ = io.WriteString(c.Err.to, "\r\x1b[J")
		c.showsLine = false
	}
}
