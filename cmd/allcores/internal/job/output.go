package job

// A job writes into spools, and never straight to allcores' own output. So a slow reader of that output cannot hold
// the job up, or run down its timeout.

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

var errTooMuchOutput = errors.New("its output is too large")

// A limitedWriter fails once more than limit bytes have come, unless that is 0.
type limitedWriter struct {
	to             io.Writer
	written, limit int64
}

func (w *limitedWriter) Write(data []byte) (int, error) {
	w.written += int64(len(data))
	if w.limit > 0 && w.written > w.limit {
		return 0, fmt.Errorf("%w: it passed %s (--max-output)", errTooMuchOutput, text.Size(w.limit))
	}
	return w.to.Write(data)
}

func (r *run) execute(ctx context.Context, attempt *Attempt, stdout, stderr io.Writer) {
	attempt.Spec.Stdout = &limitedWriter{to: stdout, limit: r.MaxOutput}
	attempt.Spec.Stderr = &limitedWriter{to: stderr, limit: r.MaxOutput}
	attempt.Result = r.Executor.Run(ctx, &attempt.Spec)
}

func (r *run) executeWhole(ctx context.Context, attempt *Attempt) {
	r.execute(ctx, attempt, attempt.Stdout, attempt.Stderr)
}

// settleOutput prepares the output of an attempt that has run to wait for its turn.
func (a *Attempt) settleOutput() {
	a.failIf(a.Stdout.Park())
	a.failIf(a.Stderr.Park())
	if errors.Is(a.Cause, errTooMuchOutput) {
		a.Kind = TooMuchOutput
	}
	if !a.IsFinal() {
		// The output is not whole, and may be gigabytes from a runaway.
		a.Stdout.KeepStart()
		a.Stderr.KeepStart()
	}
}

// failIf makes an attempt Broken if its output could not be held.
func (a *Attempt) failIf(err error) {
	if err != nil && a.Cause == nil {
		a.Kind = Broken
		a.Cause = err
	}
}

func (a *Attempt) release() {
	a.Stdout.Reset()
	a.Stderr.Reset()
}

// executeByLine has a second goroutine pass lines on while the job runs.
func (r *run) executeByLine(ctx context.Context, attempt *Attempt) {
	more := make(chan struct{}, 1)
	stdout := newLineBuffer(&r.spill, more)
	stderr := newLineBuffer(&r.spill, more)
	ended := make(chan struct{})
	var passing sync.WaitGroup
	passing.Go(func() {
		if r.KeepOrder && !r.order.waitForTurn(attempt.turn, ended) {
			return
		}
		for {
			select {
			case <-ended:
				return
			case <-more:
			}
			if err := r.passLines(attempt, stdout, stderr); err != nil {
				r.stop(err)
				return
			}
		}
	})
	r.execute(ctx, attempt, stdout, stderr)
	close(ended)
	passing.Wait()

	var stdoutErr, stderrErr error
	attempt.Stdout, stdoutErr = stdout.rest()
	attempt.Stderr, stderrErr = stderr.rest()
	attempt.failIf(errors.Join(stdoutErr, stderrErr))
}

func (r *run) passLines(attempt *Attempt, stdout, stderr *lineBuffer) error {
	for _, buffer := range []*lineBuffer{stdout, stderr} {
		lines := buffer.takeLines()
		if lines.Size() == 0 {
			continue
		}
		err := r.Listener(Lines{Attempt: attempt, IsStderr: buffer == stderr, Data: lines})
		lines.Reset()
		if err != nil {
			return err
		}
	}
	return nil
}

// A lineBuffer keeps the whole lines of a stream apart from its unfinished last one.
type lineBuffer struct {
	dir  *store.TempDir
	more chan<- struct{} // more is told when there are lines to take.

	mu         sync.Mutex
	lines      *store.Spool
	unfinished *store.Spool
}

func newLineBuffer(dir *store.TempDir, more chan<- struct{}) *lineBuffer {
	return &lineBuffer{dir: dir, more: more, lines: store.NewSpool(dir), unfinished: store.NewSpool(dir)}
}

func (b *lineBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	lastLine := bytes.LastIndexByte(data, '\n') + 1
	if lastLine > 0 {
		if err := b.finishLine(); err != nil {
			return 0, err
		}
		if _, err := b.lines.Write(data[:lastLine]); err != nil {
			return 0, err
		}
		select {
		case b.more <- struct{}{}:
		default: // The reader has been told already.
		}
	}
	n, err := b.unfinished.Write(data[lastLine:])
	return lastLine + n, err
}

func (b *lineBuffer) finishLine() error {
	defer b.unfinished.Reset()
	_, err := b.unfinished.WriteTo(b.lines)
	return err
}

// takeLines returns the whole lines so far. The caller must reset the spool.
func (b *lineBuffer) takeLines() *store.Spool {
	b.mu.Lock()
	defer b.mu.Unlock()
	lines := b.lines
	b.lines = store.NewSpool(b.dir)
	return lines
}

// rest returns all that has not been taken, once nothing else uses the buffer.
func (b *lineBuffer) rest() (*store.Spool, error) {
	return b.lines, b.finishLine()
}
