// Package joblog writes a line of JSON for each attempt, and reads those lines back to resume a run.
//
// It keeps three promises. A job that succeeded is never repeated unasked. A job is skipped only if the log proves
// that this very work was done. And a job never runs beside its own earlier attempt.
package joblog

import (
	"errors"
	"strconv"
	"syscall"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// format 2 added words, dir, archive, unseen, files, stdout, common_output, printed_to, the stamps and end. One log can
// have both formats.
var format = store.Format{Name: "a job log", Version: 2}

// An Origin is what, besides its inputs, makes a job the same job.
type Origin struct {
	// Command is a hash of the command as it was written, and of the --from path.
	Command string `json:"command"`
	// Words is a hash of the command alone. It is there only with --from, which may be moved or spelled another way.
	Words string `json:"words,omitempty"`
	// Dir is where the job ran, without symbolic links.
	Dir text.Exact `json:"dir,omitempty"`
	// Archive is a hash of the archive that was unpacked there.
	Archive Digest `json:"archive,omitempty"`
}

// An Identity is the part of an entry that resuming reads.
type Identity struct {
	Format int `json:"format"`
	Origin
	Input  *text.Exact  `json:"input,omitempty"`
	Inputs []text.Exact `json:"inputs,omitempty"`
	Batch  bool         `json:"batch,omitempty"`
	OK     bool         `json:"ok"`
	// Unseen is true if its run was killed before the attempt ended. Its Stamps are then from its start.
	Unseen bool `json:"unseen,omitempty"`
	// Stamps has a stamp for each input, as the job left it. It is absent if no input is a file.
	Stamps []Digest `json:"stamps,omitempty"`
	// StampsBefore has the stamps from the job's start. It is absent if they equal Stamps.
	StampsBefore []Digest `json:"stamps_before,omitempty"`
	// Files are further files that the job may have read. In Stamps, they come after the inputs.
	Files []text.Exact `json:"files,omitempty"`
	// Stdout is the regular file of --stdout, which a job that has succeeded left with StdoutStamp.
	Stdout      text.Exact `json:"stdout,omitempty"`
	StdoutStamp Digest     `json:"stdout_stamp,omitempty"`
	// CommonOutput is a file that a batch has changed, and that the command names for every batch.
	CommonOutput text.Exact `json:"common_output,omitempty"`
	// PrintedTo is the regular file to which the run's own stdout went, if the job has printed anything there.
	PrintedTo text.Exact `json:"printed_to,omitempty"`
	Seq       int        `json:"seq"`
}

// An Entry is one attempt at a job, and one line of a log.
type Entry struct {
	Identity
	Args    []text.Exact `json:"argv"`
	Attempt int          `json:"attempt"`
	Retried bool         `json:"retried,omitempty"`

	End    end  `json:"end"`
	Status *int `json:"status"`
	Signal int  `json:"signal,omitempty"`
	// These three repeat End, for the scripts that read them.
	TimedOut bool `json:"timed_out,omitempty"`
	Stopped  bool `json:"stopped,omitempty"`
	Leaked   bool `json:"leaked,omitempty"`
	// Error is for people. Nothing depends on its words.
	Error string `json:"error,omitempty"`

	Start       time.Time `json:"start"`
	Wall        float64   `json:"wall_s"`
	User        float64   `json:"user_s"`
	System      float64   `json:"system_s"`
	StdoutBytes int64     `json:"stdout_bytes"`
}

// An end is the log's word for a job.Kind.
type end string

var ends = [...]end{
	job.Broken:        "error",
	job.Exited:        "exited",
	job.Signaled:      "signaled",
	job.TimedOut:      "timed_out",
	job.LeftRunning:   "left_running",
	job.TooMuchOutput: "too_much_output",
	job.Stopped:       "stopped",
}

func (id *Identity) fields() []string {
	if id.Input != nil {
		return []string{string(*id.Input)}
	}
	return text.Convert[string](id.Inputs)
}

// stamped returns the names that have stamps.
func (id *Identity) stamped() []string {
	if id.Files == nil {
		return id.fields()
	}
	return append(id.fields(), text.Convert[string](id.Files)...)
}

func newEntry(origin Origin, attempt *job.Attempt) *Entry {
	entry := &Entry{
		Format:      format.Version,
		Origin:      origin,
		Batch:       attempt.Record.IsBatch,
		OK:          attempt.OK(),
		Seq:         attempt.Record.Seq,
		Args:        text.Convert[text.Exact](attempt.Spec.Args),
		Attempt:     attempt.Number,
		Retried:     attempt.WillRetry,
		End:         ends[attempt.Kind],
		Signal:      int(attempt.Signal),
		TimedOut:    attempt.Kind == job.TimedOut,
		Stopped:     attempt.Kind == job.Stopped,
		Leaked:      attempt.Kind == job.LeftRunning,
		Start:       attempt.Start,
		Wall:        attempt.Wall.Seconds(),
		User:        attempt.User.Seconds(),
		System:      attempt.System.Seconds(),
		StdoutBytes: attempt.Printed,
	}
	inputs := text.Convert[text.Exact](attempt.Record.Fields)
	if len(inputs) == 1 && !entry.Batch {
		entry.Input = &inputs[0]
	} else {
		entry.Inputs = inputs
	}
	if attempt.Code != job.NoCode {
		entry.Status = &attempt.Code
	}
	if err := attempt.Err(); err != nil {
		entry.Error = err.Error()
	}
	return entry
}

// ToAttempt returns what an entry of the current format says of its attempt. It has no output.
func (e *Entry) ToAttempt() *job.Attempt {
	attempt := &job.Attempt{
		Record:    input.Record{Seq: e.Seq, Fields: e.fields(), IsBatch: e.Batch},
		Number:    e.Attempt,
		WillRetry: e.Retried,
		Code:      job.NoCode,
		Signal:    syscall.Signal(e.Signal),
		Start:     e.Start,
		Wall:      seconds(e.Wall),
		User:      seconds(e.User),
		System:    seconds(e.System),
	}
	for kind, word := range ends {
		if word == e.End {
			attempt.Kind = job.Kind(kind)
		}
	}
	if e.Status != nil {
		attempt.Code = *e.Status
	}
	if attempt.Kind == job.Broken || attempt.Kind == job.TooMuchOutput {
		attempt.Cause = errors.New(e.Error)
	}
	return attempt
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// A Digest is a hash of 64 bits. It is written in hexadecimal, since many readers of JSON round large numbers.
type Digest uint64

// MarshalText implements encoding.TextMarshaler.
func (d Digest) MarshalText() ([]byte, error) { return strconv.AppendUint(nil, uint64(d), 16), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Digest) UnmarshalText(digits []byte) error {
	number, err := strconv.ParseUint(string(digits), 16, 64)
	*d = Digest(number)
	return err
}
