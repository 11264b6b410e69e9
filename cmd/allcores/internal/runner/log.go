package runner

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/proc"
	"github.com/allcores/allcores/cmd/allcores/internal/scratch"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/internal/sched"
)

// LogFormat is the version of the job log.
const LogFormat = 1

// An Entry is one attempt at a job, and one line of a log.
type Entry struct {
	identity
	Seq         int          `json:"seq"`
	Args        []text.Exact `json:"argv"`
	Attempt     int          `json:"attempt"`
	Retried     bool         `json:"retried,omitempty"` // another attempt follows
	Status      *int         `json:"status"`
	Signal      int          `json:"signal,omitempty"`
	TimedOut    bool         `json:"timed_out,omitempty"`
	Stopped     bool         `json:"stopped,omitempty"` // the run ended first
	Leaked      bool         `json:"leaked,omitempty"`  // it left processes that held its output open
	Error       string       `json:"error,omitempty"`
	Start       time.Time    `json:"start"`
	Wall        float64      `json:"wall_s"`
	User        float64      `json:"user_s"`
	System      float64      `json:"system_s"`
	StdoutBytes int64        `json:"stdout_bytes"`
}

// identity is the part of an entry that resuming reads.
type identity struct {
	Format  int          `json:"format"`
	Command string       `json:"command"` // a hash
	Input   *text.Exact  `json:"input,omitempty"`
	Inputs  []text.Exact `json:"inputs,omitempty"`
	Batch   bool         `json:"batch,omitempty"`
	OK      bool         `json:"ok"`
}

func (id identity) job() Job {
	if id.Input != nil {
		return Job{Inputs: []string{string(*id.Input)}}
	}
	return Job{Inputs: text.Convert[string](id.Inputs), Batch: id.Batch}
}

func (id identity) format() int { return id.Format }

// Hash identifies the command as the user wrote it.
func (c *Command) Hash() string {
	return fmt.Sprintf("%016x", xxh3.HashString(fmt.Sprintf("%t %q %q", c.Shell, c.Words, c.From)))
}

func newEntry(command string, job Job, args []string, result proc.Result) *Entry {
	e := &Entry{
		identity: identity{Format: LogFormat, Command: command, Batch: job.Batch, OK: result.OK(), Inputs: text.Convert[text.Exact](job.Inputs)},
		Seq:      job.Seq, Args: text.Convert[text.Exact](args), Signal: int(result.Signal), TimedOut: result.TimedOut, Stopped: result.Interrupted,
		Leaked: result.Leaked, Start: result.Start, Wall: result.Wall.Seconds(), User: result.User.Seconds(), System: result.System.Seconds(),
	}
	if len(e.Inputs) == 1 && !job.Batch {
		e.Input, e.Inputs = &e.Inputs[0], nil
	}
	if result.Exit >= 0 {
		e.Status = &result.Exit
	}
	if !e.OK {
		e.Error = result.String()
	}
	return e
}

// A Log is a file of entries. A nil Log takes them and keeps nothing.
type Log struct {
	file, lock *os.File
}

// OpenLog opens a log to add to. Unless resuming, an earlier log is first moved aside, to the name that is returned.
func OpenLog(name string, resuming bool) (_ *Log, movedTo string, err error) {
	l := new(Log)
	info, err := os.Stat(name)
	if isFile := err == nil && info.Mode().IsRegular(); isFile && info.Size() > 0 {
		if movedTo, err = takeOver(name, resuming); err != nil {
			return nil, "", err
		}
	}
	if l.file, err = os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666); err != nil {
		return nil, "", err
	}
	if info, err := l.file.Stat(); err == nil && info.Mode().IsRegular() {
		if l.lock, err = scratch.Lock(name); err != nil {
			return nil, "", errors.Join(err, l.Close())
		}
	}
	return l, movedTo, nil
}

func takeOver(name string, resuming bool) (movedTo string, err error) {
	lock, err := scratch.Lock(name)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	for _, err := range readLog[identity](name) {
		if err != nil {
			return "", err
		}
		break
	}
	if resuming {
		return "", mendEnd(name)
	}
	return store.MoveAside(name)
}

// mendEnd removes a last line that was cut short, or gives a whole one its newline.
func mendEnd(name string) error {
	file, err := os.OpenFile(name, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	end := make([]byte, min(size, longestLine))
	if _, err := file.ReadAt(end, size-int64(len(end))); err != nil {
		return err
	}
	switch last := end[bytes.LastIndexByte(end, '\n')+1:]; {
	case isTorn(last):
		return file.Truncate(size - int64(len(last)))
	case len(last) > 0:
		_, err = file.WriteString("\n")
	}
	return err
}

// isTorn reports whether a line without its newline is the start of an entry, or the zeros that a crash leaves.
func isTorn(line []byte) bool {
	const start = `{"format":`
	begun := strings.TrimRight(string(line[:min(len(line), len(start))]), "\x00")
	return len(line) > 0 && line[len(line)-1] != '\n' && strings.HasPrefix(start, begun) && !json.Valid(line)
}

// Add writes an entry with one system call, so that entries of different workers never mix.
func (l *Log) Add(e *Entry) error {
	if l == nil {
		return nil
	}
	if err := json.NewEncoder(l.file).Encode(e); err != nil {
		return fmt.Errorf("cannot write the log: %w", err)
	}
	return nil
}

// Close closes the log.
func (l *Log) Close() error {
	if l == nil {
		return nil
	}
	defer l.lock.Close()
	return l.file.Close()
}

const longestLine = 4 << 20

// ReadLog yields a log's entries. A log that does not exist has none.
func ReadLog(name string) iter.Seq2[Entry, error] { return readLog[Entry](name) }

func readLog[T interface{ format() int }](name string) iter.Seq2[T, error] {
	type line struct {
		number int
		data   []byte
	}
	lines := func(yield func(line, error) bool) {
		file, err := os.Open(name)
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) {
				yield(line{}, err)
			}
			return
		}
		defer file.Close()
		reader := bufio.NewReaderSize(text.Decode(file), longestLine)
		for number := 1; err == nil; number++ {
			var data []byte
			if data, err = reader.ReadSlice('\n'); len(bytes.TrimSpace(data)) > 0 && !isTorn(data) && !yield(line{number, bytes.Clone(data)}, nil) {
				return
			}
		}
		if err != io.EOF {
			yield(line{}, fmt.Errorf("%s: %w", name, err))
		}
	}
	return func(yield func(T, error) bool) {
		for entry, err := range allcores.Pipe(context.Background(), lines, func(_ context.Context, l line) (entry T, err error) {
			err = json.Unmarshal(l.data, &entry)
			if err = cmp.Or(text.CheckFormat("a job log", entry.format(), LogFormat), err); err != nil {
				err = fmt.Errorf("%s, line %d: %w", name, l.number, err)
			}
			return entry, err
		}, allcores.Queue(128)) {
			if !yield(entry, sched.WithoutIndex(err)) {
				return
			}
		}
	}
}
