package main

// Under -X, a command may name one output for all its inputs, as "tar cf all.tar" does. Each batch would then overwrite
// the output of the others. Where the command shows that, it gets a single batch. Otherwise, a batch fails if it writes
// a file that another batch has written. The blocks of --pipe, and a script's scratch file, have the same problem.

import (
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
)

// jobsOf joins records into batches under -X, and refuses jobs that would plainly overwrite each other's file.
func (r *runner) jobsOf(records input.Records, env []string, pool *job.Pool) input.Records {
	output := r.command.SingleOutput()
	switch scratch := r.command.ScratchFile(); {
	case r.Stream.Pipe && output != "" && (scratch == "" || pool.Width() > 1):
		return onlyOneJob(records, fmt.Errorf("each block's job would overwrite %s: put {#} in that name, or let the "+
			"jobs print, and redirect the output of allcores", output))
	case !r.Batch && scratch != "" && pool.Width() > 1:
		return onlyOneJob(records, fmt.Errorf("jobs that run at once would all use %s: put {#} in that name, "+
			"or add -j 1", scratch))
	case !r.Batch:
		return records
	}
	if output == "" {
		return r.command.Batcher(env, pool.Width()).Batches(records)
	}
	return onlyOneJob(r.command.Batcher(env, 1).Batches(records), fmt.Errorf("the inputs do not fit on one command "+
		"line, and a second job would overwrite %s: let the tool read the list itself, or put {#} in that name", output))
}

// onlyOneJob passes on the first record once the inputs have ended. If there is a second one, it fails instead.
func onlyOneJob(records input.Records, whyNotTwo error) input.Records {
	return func(yield func(input.Record, error) bool) {
		var first *input.Record
		for record, err := range records {
			if err == nil && first != nil {
				err = fmt.Errorf("%w. Nothing was run", whyNotTwo)
			}
			if err != nil {
				yield(input.Record{}, err)
				return
			}
			first = &record
		}
		if first != nil {
			yield(*first, nil)
		}
	}
}

// commonOutputs watches the files that a command names for every batch.
type commonOutputs struct {
	dir   string
	names []string
	// advice tells the user how to mend the command.
	advice string

	mu sync.Mutex
	// before has, for each running batch, the stamps that the files had when it started.
	before map[*job.Attempt][]store.Stamp
	// writers has, for each file, the Seq of the first batch that has written it.
	writers map[string]int
}

func (r *runner) newCommonOutputs(dir string) *commonOutputs {
	c := &commonOutputs{dir: dir, before: map[*job.Attempt][]store.Stamp{}, writers: map[string]int{}}
	for _, name := range r.command.CommonNames() {
		// A stream is often loaded into a database, so under --pipe only a plain output counts.
		if name.IsOutput || r.Batch && !name.IsAppended {
			c.names = append(c.names, name.Path)
		}
	}
	// With -j 1, the blocks may take turns at a scratch file.
	c.names = slices.DeleteFunc(c.names, func(name string) bool { return r.Stream.Pipe && name == r.command.ScratchFile() })
	c.advice = "put {#} in that name"
	if r.Batch {
		c.advice = "add -j 1, or put {#} in that name; if the command safely adds to the file, use -N 1000 in place of -X"
	}
	return c
}

// stamps returns the present stamp of each name. It is zero unless the name is a regular file.
func (c *commonOutputs) stamps() []store.Stamp {
	stamps := make([]store.Stamp, len(c.names))
	for i, name := range c.names {
		info, err := os.Stat(fromDir(c.dir, name))
		if err == nil && info.Mode().IsRegular() {
			stamps[i] = store.StampOf(info)
		}
	}
	return stamps
}

// listen may turn an attempt into a failure, so it must come before the listeners that read the result.
func (c *commonOutputs) listen(event job.Event) error {
	switch event := event.(type) {
	case job.Starting:
		stamps := c.stamps()
		c.mu.Lock()
		defer c.mu.Unlock()
		c.before[event.Attempt] = stamps
	case job.Ended:
		c.noteEnd(event.Attempt)
	}
	return nil
}

// noteEnd fails a batch if a file changed while it ran, and another batch has written that file too.
func (c *commonOutputs) noteEnd(attempt *job.Attempt) {
	after := c.stamps()
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.before[attempt]
	delete(c.before, attempt)
	for i, name := range c.names {
		if after[i] == before[i] {
			continue
		}
		writer, isWritten := c.writers[name]
		if !isWritten {
			c.writers[name] = attempt.Record.Seq
		}
		// An empty file, such as a lock, has lost nothing. But another batch may only just have emptied it, so this one
		// still counts as a writer.
		if after[i].Size == 0 {
			continue
		}
		attempt.CommonOutput = name
		if isWritten && writer != attempt.Record.Seq && attempt.OK() {
			attempt.Kind = job.Broken
			attempt.Cause = fmt.Errorf("several jobs have written %s, so it may lack some inputs: %s", name, c.advice)
		}
	}
}
