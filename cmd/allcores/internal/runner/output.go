package runner

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"sync"
	"syscall"

	"github.com/allcores/allcores/cmd/allcores/internal/proc"
	"github.com/allcores/allcores/cmd/allcores/internal/scratch"
)

// An outlet is one stream of one attempt. It holds the bytes until they are printed.
type outlet struct {
	scratch.Spool
	printer *printer
	to      io.Writer
	tag     string
	// live, if set, reports whether whole lines may be printed now.
	live    func() bool
	printed int64
}

func (o *outlet) Write(p []byte) (int, error) {
	lines := 0
	if o.live != nil && o.live() {
		if lines = bytes.LastIndexByte(p, '\n') + 1; lines > 0 {
			if err := o.printer.exclusively(func() error { return o.print(p[:lines], false) }); err != nil {
				return 0, err
			}
		}
	}
	n, err := o.Spool.Write(p[lines:])
	return lines + n, err
}

// print writes what is held, and then more. With endLine, it adds a newline where the last is missing.
func (o *outlet) print(more []byte, endLine bool) error {
	if o.Size() == 0 && more == nil {
		return nil
	}
	defer o.Reset()
	o.printer.buffer.Reset(o.to)
	lines := &tagger{to: o.printer.buffer, tag: o.tag}
	_, err := o.WriteTo(lines)
	if err == nil {
		_, err = lines.Write(more)
	}
	if err == nil && endLine && lines.midLine {
		_, err = lines.Write([]byte{'\n'})
	}
	o.printed += lines.written
	return cmp.Or(err, o.printer.buffer.Flush())
}

// A tagger starts each line with a tag.
type tagger struct {
	to      *bufio.Writer
	tag     string
	midLine bool
	written int64
}

func (t *tagger) Write(p []byte) (_ int, err error) {
	for rest := p; len(rest) > 0 && err == nil; {
		end := len(rest)
		if t.tag != "" {
			if end = cmp.Or(bytes.IndexByte(rest, '\n')+1, end); !t.midLine {
				n, _ := t.to.WriteString(t.tag) // the next write returns the same error
				t.written += int64(n)
			}
		}
		_, err = t.to.Write(rest[:end])
		t.written, t.midLine, rest = t.written+int64(end), rest[end-1] != '\n', rest[end:]
	}
	return len(p), err
}

// A printer lets one job at a time print, and none after a write has failed.
type printer struct {
	mu     sync.Mutex
	buffer *bufio.Writer
	err    error
}

func newPrinter() *printer { return &printer{buffer: bufio.NewWriterSize(nil, 32<<10)} }

// A printError is a failure of allcores' own output, as opposed to one of a job.
type printError struct{ error }

func (e printError) Unwrap() error { return e.error }

func (p *printer) exclusively(f func() error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.err == nil {
		if err := f(); errors.Is(err, syscall.EPIPE) {
			p.err = printError{proc.Signalled{Signal: syscall.SIGPIPE}}
		} else if err != nil {
			p.err = printError{fmt.Errorf("cannot write the output: %w", err)}
		}
	}
	return p.err
}
