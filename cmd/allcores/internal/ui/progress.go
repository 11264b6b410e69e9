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
	Total        atomic.Int64 // 0 while not known
	label        atomic.Pointer[string]
	stop         chan struct{}
	drawing      sync.WaitGroup
}

// ShowsProgress reports whether anyone would see a Progress.
func (c *Console) ShowsProgress() bool { return c.Err.fd >= 0 }

// Progress starts a progress line, which only a terminal shows. End must follow.
func (c *Console) Progress(label string) *Progress {
	p := &Progress{stop: make(chan struct{})}
	if p.SetLabel(label); !c.ShowsProgress() {
		return p
	}
	p.drawing.Go(func() {
		defer c.erase()
		for start, ticks := time.Now(), time.Tick(redrawEvery); ; {
			select {
			case <-p.stop:
				return
			case <-ticks:
				c.draw(p.line(time.Since(start), c.Err.Width()-1))
			}
		}
	})
	return p
}

// SetLabel changes the words before the bar.
func (p *Progress) SetLabel(label string) { p.label.Store(&label) }

// End removes the line.
func (p *Progress) End() {
	close(p.stop)
	p.drawing.Wait()
}

func (p *Progress) line(elapsed time.Duration, width int) string {
	done, total, label := int(p.Done.Load()), int(p.Total.Load()), text.Safe(*p.label.Load())
	if done == 0 && total == 0 {
		return pretty.Trim(fmt.Sprintf("%s  %v", label, elapsed.Truncate(time.Second)), width)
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
	if room := min(barWidth, width-len(label)-len(facts)-4); total > 0 && room >= 5 {
		filled := room * min(done, total) / total
		label += " " + strings.Repeat("█", filled) + strings.Repeat("░", room-filled)
	}
	return pretty.Trim(label+"  "+facts, width)
}

func (c *Console) draw(line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.midLine {
		// The cursor goes back, so that whatever a pipe's reader prints starts at the margin.
		_, _ = io.WriteString(c.Err.to, line+"\x1b[K\r")
		c.drawn = true
	}
}

func (c *Console) erase() {
	if c.ShowsProgress() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.eraseLocked()
	}
}

func (c *Console) eraseLocked() {
	if c.drawn {
		_, _ = io.WriteString(c.Err.to, "\r\x1b[K")
		c.drawn = false
	}
}
