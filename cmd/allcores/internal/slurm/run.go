package slurm

// For run, the submitter writes all records to a file, since tasks cannot read its stdin. Each task is the ordinary
// job loop over its shard of them, with a log of its own. The submitter then passes output and log entries on.

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/job/joblog"
)

// recordsFile holds a Preamble, and then all records.
const recordsFile = "jobs"

// A Preamble is what the submitter has found out about the records.
type Preamble struct {
	Origin joblog.Origin
	Layout input.Layout
}

// A Gathering is where the tasks' results go.
type Gathering struct {
	Stdout, Stderr io.Writer
	KeepOrder      bool
	// Entry gets each entry of the tasks' logs, once its job's output has been written.
	Entry func(*joblog.Entry) error
}

// RunRecords has the array run a job for each record.
func (a *Array) RunRecords(ctx context.Context, preamble Preamble, records input.Records, to Gathering) error {
	count, err := writeRecords(filepath.Join(a.Dir, recordsFile), preamble, records)
	if err != nil || count == 0 {
		return err
	}
	if err := a.Run(ctx); err != nil {
		return err
	}
	if ctx.Err() != nil {
		// All that has run is reported, so that --resume can go on from there.
		return a.gather(a.tasks, to)
	}
	finished := slices.DeleteFunc(slices.Clone(a.tasks), func(t task) bool { return !t.isFinished() })
	if err := a.gather(finished, to); err != nil {
		return err
	}
	return a.Unfinished("Its output is then in that directory, as TASK.out, TASK.err and TASK.log.")
}

func writeRecords(path string, preamble Preamble, records input.Records) (count int, err error) {
	file, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	buffer := bufio.NewWriter(file)
	encoder := gob.NewEncoder(buffer)
	if err := encoder.Encode(preamble); err != nil {
		return 0, err
	}
	for record, err := range records {
		if err != nil {
			return 0, err
		}
		if err := encoder.Encode(record); err != nil {
			return 0, err
		}
		count++
	}
	if err := buffer.Flush(); err != nil {
		return 0, err
	}
	return count, file.Close()
}

// A Task is one task's side of RunRecords.
type Task struct {
	Preamble
	// Records can be read once.
	Records input.Records
	LogPath string

	file *os.File
}

// OpenTask reads what the submitter has left in an array's directory. Close must follow.
func OpenTask(dir string, shard input.Shard) (*Task, error) {
	file, err := os.Open(filepath.Join(dir, recordsFile))
	if err != nil {
		return nil, err
	}
	t := &Task{LogPath: taskFile(dir, shard.Index, ".log"), file: file}
	decoder := gob.NewDecoder(file)
	if err := decoder.Decode(&t.Preamble); err != nil {
		t.Close()
		return nil, err
	}
	t.Records = shard.Of(func(yield func(input.Record, error) bool) {
		for {
			var record input.Record
			err := decoder.Decode(&record)
			if err == io.EOF || !yield(record, err) || err != nil {
				return
			}
		}
	})
	return t, nil
}

// Close releases the records.
func (t *Task) Close() { _ = t.file.Close() }

// A jobOutput is one job's part of a task's stdout.
type jobOutput struct {
	seq int
	*io.SectionReader
}

// gather prints before it logs, as a local run does.
func (a *Array) gather(tasks []task, to Gathering) error {
	var outputs []jobOutput
	for _, t := range tasks {
		stdout, err := os.Open(taskFile(a.Dir, t.index, ".out"))
		if errors.Is(err, fs.ErrNotExist) && !t.isFinished() {
			continue // The task never started.
		}
		if err != nil {
			return err
		}
		defer stdout.Close()
		parts, err := a.splitOutput(t, stdout)
		if err != nil {
			return err
		}
		outputs = append(outputs, parts...)
	}
	if to.KeepOrder {
		slices.SortStableFunc(outputs, func(a, b jobOutput) int { return a.seq - b.seq })
	}
	buffer := bufio.NewWriterSize(to.Stdout, 64<<10)
	for _, output := range outputs {
		// CopyN fails if the file is shorter than the log says.
		if _, err := io.CopyN(buffer, output, output.Size()); err != nil {
			return err
		}
	}
	if err := buffer.Flush(); err != nil {
		return err
	}
	for _, t := range tasks {
		if err := a.gatherRest(t, to); err != nil {
			return err
		}
	}
	return nil
}

func (a *Array) splitOutput(t task, stdout *os.File) ([]jobOutput, error) {
	var outputs []jobOutput
	var offset int64
	for entry, err := range joblog.Read(taskFile(a.Dir, t.index, ".log")) {
		if err != nil {
			return outputs, t.unlessKilled(err)
		}
		if entry.StdoutBytes > 0 {
			outputs = append(outputs, jobOutput{entry.Seq, io.NewSectionReader(stdout, offset, entry.StdoutBytes)})
			offset += entry.StdoutBytes
		}
	}
	return outputs, nil
}

// gatherRest passes on a task's stderr and its log.
func (a *Array) gatherRest(t task, to Gathering) error {
	if stderr, err := os.Open(taskFile(a.Dir, t.index, ".err")); err == nil {
		defer stderr.Close()
		if _, err := io.Copy(to.Stderr, stderr); err != nil {
			return err
		}
	}
	for entry, err := range joblog.Read(taskFile(a.Dir, t.index, ".log")) {
		if err != nil {
			return t.unlessKilled(err)
		}
		if err := to.Entry(entry); err != nil {
			return err
		}
	}
	return nil
}

// unlessKilled lets the log of a task that did not finish end at a torn line.
func (t task) unlessKilled(logErr error) error {
	if t.isFinished() {
		return logErr
	}
	return nil
}
