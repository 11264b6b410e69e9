package slurm

// For allcores run, the submitter writes all records to a file, since tasks cannot read its stdin. Each task is the
// ordinary job loop over its share of them, with a log of its own, from which it resumes if it is run again. As tasks
// finish, the submitter passes their output and log entries on.

import (
	"bufio"
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"os"
	"path/filepath"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/job/joblog"
)

const recordsFile, planFile = "jobs", "plan"

// A Plan is what the submitter has found out about the records.
type Plan struct {
	Origin joblog.Origin
	Layout input.Layout
	// KeepOrder gives each task a stretch of the list, so that its output need not wait for later tasks. Otherwise
	// the tasks take turns, which is fairer if the list is sorted by size.
	KeepOrder bool
	// RunRecords sets these.
	Records, Tasks int
}

// taskFor returns the task, from 1, for a position in the list, from 0.
func (p Plan) taskFor(position int) int {
	if p.KeepOrder {
		return int(int64(position)*int64(p.Tasks)/int64(p.Records)) + 1
	}
	return position%p.Tasks + 1
}

// RunRecords has the array run a job for each record. A nil error does not mean that all tasks have finished: call
// Unfinished for that.
func (a *Array) RunRecords(ctx context.Context, plan Plan, records input.Records, to Gathering) error {
	var err error
	plan.Records, err = writeRecords(filepath.Join(a.Dir, recordsFile), records)
	if err != nil || plan.Records == 0 {
		return err
	}
	a.options.Tasks = min(a.options.Tasks, plan.Records)
	plan.Tasks = a.options.Tasks
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(plan); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(a.Dir, planFile), encoded.Bytes(), 0o666); err != nil {
		return err
	}

	g := &gatherer{Gathering: to, array: a, keepOrder: plan.KeepOrder, isGathered: map[int]bool{}}
	if err := a.Run(ctx, g.gatherFinished); err != nil {
		return err
	}
	// All that has run is reported, so that --resume can go on from there.
	if err := g.gatherRest(); err != nil {
		return fmt.Errorf("%w: %w; the tasks' files are in %s", ErrNotGathered, err, a.Dir)
	}
	return nil
}

func writeRecords(path string, records input.Records) (count int, err error) {
	file, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	buffer := bufio.NewWriter(file)
	encoder := gob.NewEncoder(buffer)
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
