package slurm

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/job/joblog"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
)

// A Task is one task's side of RunRecords.
type Task struct {
	Plan
	Log     *joblog.Log
	LogPath string

	dir   string
	index int
}

// OpenTask reads what the submitter has left in an array's directory. The caller must close the log.
func OpenTask(ctx context.Context, dir string, index int) (*Task, error) {
	t := &Task{LogPath: taskFile(dir, index, ".log"), dir: dir, index: index}
	plan, err := os.ReadFile(filepath.Join(dir, planFile))
	if err != nil {
		return nil, err
	}
	if err := gob.NewDecoder(bytes.NewReader(plan)).Decode(&t.Plan); err != nil {
		return nil, err
	}
	t.Log, err = openLog(ctx, t.LogPath)
	if err != nil {
		return nil, err
	}
	if err := t.closeEarlierRuns(); err != nil {
		return nil, errors.Join(err, t.Log.Close())
	}
	return t, nil
}

// openLog opens a task's log for resuming, and repairs a last line that a kill has cut short.
func openLog(ctx context.Context, path string) (*joblog.Log, error) {
	log, err := joblog.Open(ctx, path, joblog.Options{Resume: true, EarlierRunIsOver: true})
	if err != nil {
		return nil, err
	}
	if err := log.Begin(); err != nil {
		return nil, errors.Join(err, log.Close())
	}
	return log, nil
}

// closeEarlierRuns drops any output of a job that was never logged, since that job will print it again. It also records
// how many of the log's entries are from earlier runs, since the failed jobs among them will run again too.
func (t *Task) closeEarlierRuns() error {
	var entries int
	var logged int64
	for entry, err := range joblog.Read(t.LogPath) {
		if err != nil {
			return err
		}
		entries++
		logged += entry.StdoutBytes
	}
	stdout := taskFile(t.dir, t.index, ".out")
	info, err := os.Stat(stdout)
	if err != nil {
		return err
	}
	if info.Size() < logged {
		return fmt.Errorf("%s lacks the output of jobs that have finished, as after the crash of a node", stdout)
	}
	if err := os.Truncate(stdout, logged); err != nil || entries == 0 {
		return err
	}
	return store.ReplaceFile(taskFile(t.dir, t.index, earlierExtension), []byte(strconv.Itoa(entries)))
}

// earlierExtension names the file with the number of a log's entries that are from before the task's last start.
const earlierExtension = ".earlier"

// Records yields the task's share. It can be read more than once.
func (t *Task) Records(yield func(input.Record, error) bool) {
	file, err := os.Open(filepath.Join(t.dir, recordsFile))
	if err != nil {
		yield(input.Record{}, err)
		return
	}
	defer file.Close()
	decoder := gob.NewDecoder(file)
	for position := range t.Plan.Records {
		var record input.Record
		if err := decoder.Decode(&record); err != nil {
			yield(record, fmt.Errorf("%s: %w", file.Name(), err))
			return
		}
		if t.taskFor(position) == t.index && !yield(record, nil) {
			return
		}
	}
}
