// Package ui is the only code that words results and prints. Other packages tell it typed events and results, and
// return errors. Data goes to stdout and messages to stderr, and a progress line keeps out of the way of both.
package ui

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// A Console is the command's two output streams.
type Console struct {
	Out, Err *Stream

	mu sync.Mutex
	// showsLine is true while the progress line is on the screen.
	showsLine bool
	// isMidLine is true while the terminal's cursor is after other text.
	isMidLine bool
}

// A Stream is stdout or stderr. Each Write is whole.
type Stream struct {
	console *Console
	to      io.Writer
	// terminal is nil unless the stream is a terminal.
	terminal  *os.File
	isMidLine bool
}

// New returns a console. Writers that are terminals get colour and progress.
func New(stdout, stderr io.Writer) *Console {
	c := new(Console)
	c.Out = c.newStream(stdout)
	c.Err = c.newStream(stderr)
	return c
}

func (c *Console) newStream(to io.Writer) *Stream {
	s := &Stream{console: c, to: to}
	if file, ok := to.(*os.File); ok && IsTerminal(file) && os.Getenv("TERM") != "dumb" {
		s.terminal = file
	}
	return s
}

// MakePlain turns colour and progress off.
func (c *Console) MakePlain() {
	c.Out.terminal = nil
	c.Err.terminal = nil
}

// IsTerminal reports whether a file is a terminal.
func IsTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func (s *Stream) Write(data []byte) (int, error) {
	if len(data) == 0 {
		return 0, nil
	}
	c := s.console
	if s == c.Out && s.terminal == nil {
		// This write takes no lock, since a slow reader must not hold up messages.
		c.eraseProgress()
		return s.to.Write(data)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.eraseProgressLocked()
	s.isMidLine = data[len(data)-1] != '\n'
	if s.terminal != nil {
		c.isMidLine = s.isMidLine
	}
	return s.to.Write(data)
}

// Printf writes formatted text. It ignores a write error, since there is nowhere to report one.
func (s *Stream) Printf(format string, args ...any) { _, _ = fmt.Fprintf(s, format, args...) }

// Notef writes a message of allcores itself, on a line of its own and with its control characters escaped.
func (c *Console) Notef(format string, args ...any) {
	start := ""
	c.mu.Lock()
	if c.Err.isMidLine || c.isMidLine && c.Err.terminal != nil {
		start = "\n"
	}
	c.mu.Unlock()
	c.Err.Printf("%s%s %s\n", start, c.Err.Paint(Faint, "allcores:"), text.SafeLines(fmt.Sprintf(format, args...)))
}

// Error writes the error with which the command ends.
func (c *Console) Error(err error) {
	c.Notef("%s", strings.TrimPrefix(err.Error(), "allcores: ")) // The library's errors start with that too.
}

// Width returns the terminal's columns, or 0 if the stream is not a terminal.
func (s *Stream) Width() int {
	if s.terminal == nil {
		return 0
	}
	width, _, err := term.GetSize(int(s.terminal.Fd()))
	if err != nil || width <= 0 {
		return 80
	}
	return width
}

// ReportWidth returns the most columns that a report may take, whether or not the stream is a terminal.
func (s *Stream) ReportWidth() int {
	const widest = 100
	if s.terminal == nil {
		return widest
	}
	return min(s.Width(), widest)
}

// height returns the terminal's rows, or 0 if they are not known.
func (s *Stream) height() int {
	_, height, _ := term.GetSize(int(s.terminal.Fd()))
	return height
}

// A Style is a terminal's code for a colour or weight.
type Style int

// The styles in use.
const (
	Plain  Style = 0
	Bold   Style = 1
	Faint  Style = 2
	Red    Style = 31
	Green  Style = 32
	Yellow Style = 33
	Cyan   Style = 36
)

// Paint styles text if the stream is a terminal and NO_COLOR is not set. A nil stream is plain.
func (s *Stream) Paint(style Style, text string) string {
	if style == Plain || s == nil || s.terminal == nil || os.Getenv("NO_COLOR") != "" {
		return text
	}
	return fmt.Sprintf("\x1b[%dm%s\x1b[0m", style, text)
}
