// Package console writes data to stdout and messages to stderr, and keeps a progress line out of their way.
package ui

import (
	"fmt"
	"io"
	"os"
	"sync"

	"golang.org/x/term"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// A Console is the command's two output streams.
type Console struct {
	Out, Err *Stream

	mu      sync.Mutex
	drawn   bool // the progress line is on the screen
	midLine bool // the cursor is after other text
}

// A Stream is stdout or stderr. Each Write is whole.
type Stream struct {
	console *Console
	to      io.Writer
	fd      int // of the terminal, or -1
	midLine bool
}

// New returns a console. Writers that are terminals get colour and progress.
func New(stdout, stderr io.Writer) *Console {
	c := new(Console)
	c.Out, c.Err = c.stream(stdout), c.stream(stderr)
	return c
}

func (c *Console) stream(to io.Writer) *Stream {
	s := &Stream{console: c, to: to, fd: -1}
	if file, ok := to.(*os.File); ok && IsTerminal(file) && os.Getenv("TERM") != "dumb" {
		s.fd = int(file.Fd())
	}
	return s
}

// IsTerminal reports whether a file is one.
func IsTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func (s *Stream) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	c := s.console
	if s.fd < 0 && s == c.Out { // a reader that is slow must not hold up messages
		c.erase()
		return s.to.Write(p)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.eraseLocked()
	if s.midLine = p[len(p)-1] != '\n'; s.fd >= 0 {
		c.midLine = s.midLine
	}
	return s.to.Write(p)
}

// Printf is for text whose failure to arrive cannot be reported anywhere.
func (s *Stream) Printf(format string, args ...any) { _, _ = fmt.Fprintf(s, format, args...) }

// Notef writes a message of allcores itself, on a line of its own and with its control characters escaped.
func (c *Console) Notef(format string, args ...any) {
	c.mu.Lock()
	start := ""
	if c.Err.midLine || c.midLine && c.Err.fd >= 0 {
		start = "\n"
	}
	c.mu.Unlock()
	c.Err.Printf("%s%s %s\n", start, c.Err.Paint(Faint, "allcores:"), text.SafeLines(fmt.Sprintf(format, args...)))
}

// Width returns the terminal's columns, or 0 if the stream is not one.
func (s *Stream) Width() int {
	if s.fd < 0 {
		return 0
	}
	if width, _, err := term.GetSize(s.fd); err == nil && width > 0 {
		return width
	}
	return 80
}

// A Style is a terminal's code for a colour or weight.
type Style int

// The styles in use.
const (
	Bold   Style = 1
	Faint  Style = 2
	Red    Style = 31
	Green  Style = 32
	Yellow Style = 33
	Cyan   Style = 36
)

// Paint styles text if the stream is a terminal and NO_COLOR is not set. A nil stream is plain.
func (s *Stream) Paint(style Style, text string) string {
	if style == 0 || s == nil || s.fd < 0 || os.Getenv("NO_COLOR") != "" {
		return text
	}
	return fmt.Sprintf("\x1b[%dm%s\x1b[0m", style, text)
}
