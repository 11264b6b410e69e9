package ui

// These are the notes that a command gives before or after its jobs.

import (
	"fmt"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/job/joblog"
	"github.com/allcores/allcores/cmd/allcores/internal/slurm"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// NoteShortage says why a pool is smaller than was asked for.
func (c *Console) NoteShortage(shortage job.Shortage) {
	limit := "open files (ulimit -n)"
	if shortage.Of == job.Processes {
		limit = "processes (ulimit -u, or the cgroup's pids.max)"
	}
	c.Notef("running %d at once, not %d, to stay within the limit on %s", shortage.Slots, shortage.Wanted, limit)
}

// NoteJobserverUnusable says why the jobs do not count towards make's limit.
func (c *Console) NoteJobserverUnusable(why error) {
	c.Notef("%v. This run does not share make's limit on jobs; -j N gives it one of its own", why)
}

// NoteNoInputs is for a run whose stdin is the null device.
func (c *Console) NoteNoInputs() {
	c.Notef("there are no inputs: give them after :::, or as lines on stdin")
}

// NoteEmptyList is for a ::: without any input after it.
func (c *Console) NoteEmptyList() { c.Notef("nothing to run: a list after ::: is empty") }

// NoteEmptyTable is for a table without any row.
func (c *Console) NoteEmptyTable() { c.Notef("nothing to run: a table is empty") }

// NoteReadingTerminal explains why nothing seems to happen.
func (c *Console) NoteReadingTerminal() {
	c.Notef("reading inputs from the terminal, one on each line; Ctrl-D ends them")
}

// NoteNoneChosen is for a tree of which the filters have left nothing.
func (c *Console) NoteNoneChosen(from string, files int) {
	c.Notef("nothing to run: %s has %d files, and none is chosen", from, files)
}

// NoteFilesKept says where an unpacked archive is kept, because jobs have changed its files.
func (c *Console) NoteFilesKept(dir string) { c.Notef("the jobs' files are kept in %s", dir) }

// NoteLogMoved says what has become of an earlier log.
func (c *Console) NoteLogMoved(newName string) {
	c.Notef("the earlier log is now %s; --resume would have gone on with it", newName)
}

// NoteWaitingForEarlierRun explains the wait for the jobs of a run that was killed.
func (c *Console) NoteWaitingForEarlierRun() {
	c.Notef("an earlier run with this log was killed; waiting for its jobs to end. " +
		"Their results cannot be known, so they will run again")
}

// NoteHistory says which entries of a job log are ignored.
func (c *Console) NoteHistory(log string, history *joblog.History) {
	if history.Foreign > 0 {
		c.Notef("%s has %s of another command or --from, which this run ignores",
			log, text.Count(history.Foreign, "job"))
	}
	if history.Damaged > 0 {
		c.Notef(
			"%s has %s; a job that was logged only there runs again",
			log,
			text.Count(history.Damaged, "damaged line"),
		)
	}
}

// NoteUncommitted is for a comparison of revisions, in a repository that has changes.
func (c *Console) NoteUncommitted() {
	c.Notef("your checkout has changes that are not committed, and no revision includes them")
}

// NoteSameCommit warns that two revisions name the same commit.
func (c *Console) NoteSameCommit(first, second string) {
	c.Notef("%s and %s are the same commit", first, second)
}

// DoubtError refuses to resume a run because the log cannot prove that count jobs are still done. first is the input of
// the first such job, and why is the reason for it.
func DoubtError(count int, first input.Record, why joblog.Doubt) error {
	var reason string
	switch {
	case why.HasMoved:
		reason = fmt.Sprintf("the job for %s succeeded with another {#} than it has now", jobName(first))
	case why.OtherDir != "":
		reason = fmt.Sprintf("the job for %s succeeded in another directory, %s", jobName(first), why.OtherDir)
	case why.EmptiedStdout != "":
		reason = fmt.Sprintf("%s has lost the output of the job for %s, since > empties a file and only >> adds to it",
			why.EmptiedStdout, jobName(first))
	case why.ChangedOutput != "":
		reason = fmt.Sprintf("%s is no longer what its job wrote", why.ChangedOutput)
	case why.Unseen:
		reason = fmt.Sprintf("%s has changed since its job started, and the run was killed before that job ended",
			why.ChangedInput)
	default:
		reason = fmt.Sprintf("%s has changed since its job succeeded", why.ChangedInput)
	}
	if count > 1 {
		reason += fmt.Sprintf(", and there is a similar doubt about %s", text.Count(count-1, "other job"))
	}
	return fmt.Errorf("%s. Nothing was run: add --if-changed=rerun to run such jobs again, "+
		"or --if-changed=skip to count them as done", reason)
}

// SlurmListener shows what becomes of a job array.
func (c *Console) SlurmListener() func(slurm.Event) {
	var line *Progress
	return func(event slurm.Event) {
		switch event := event.(type) {
		case slurm.Submitted:
			c.Notef("submitted Slurm job %s, with %s", event.ID, text.Count(event.Tasks, "task"))
			line = c.Progress("submitted")
			line.Total.Store(int64(event.Tasks))
		case slurm.Progress:
			line.SetLabel(fmt.Sprintf("tasks (%d running)", event.Running))
			line.Done.Store(int64(event.Done))
			line.Failed.Store(int64(event.Failed))
		case slurm.Unanswered:
			c.Notef("still waiting for the tasks, though Slurm does not answer: %v", event.Err)
		case slurm.Cancelled:
			if event.Err != nil {
				c.Notef("cannot cancel Slurm job %s: %v", event.ID, event.Err)
			} else {
				c.Notef("cancelled Slurm job %s", event.ID)
			}
		case slurm.Over:
			line.End()
		}
	}
}

// NoteExportKept says why an earlier file was not replaced.
func (c *Console) NoteExportKept(name string) {
	c.Notef("there is no sample, so %s stays as it was", name)
}

// NoteOutputIsPartial is for a resumed run whose finished jobs have printed something.
func (c *Console) NoteOutputIsPartial(keepsOrder bool) {
	note := "the output of the jobs that are done is not printed again"
	if keepsOrder {
		note += ", and -k orders only the rest"
	}
	c.Notef("%s", note)
}

// NoteStreamIsPartial is for a resumed --pipe that prints its blocks.
func (c *Console) NoteStreamIsPartial() {
	c.Notef("the blocks that finished earlier are not printed again: this output goes after theirs")
}
