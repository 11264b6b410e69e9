package joblog

// A job of several inputs, or of a block, is known by all of them together. If the list or the stream has changed
// since, they fall into other jobs, none of which the log shows to be done. Running those would do work twice.

import (
	"fmt"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

const shiftAdvice = "give the same input as before, or add --if-changed=rerun to do such work again"

func (h *History) noteMembers(inputs []string) {
	for _, member := range inputs {
		h.jobsOf[keyOf(member)] = keyOf(inputs...)
	}
}

// CheckBundles fails if an input has succeeded as part of a job that is no longer among the records. It reads the
// records twice.
func (h *History) CheckBundles(records input.Records) error {
	isCurrent := map[key]bool{}
	for record, err := range records {
		if err != nil {
			return err
		}
		isCurrent[keyOf(record.Fields...)] = true
	}
	done := newTally(h.done)
	for record, err := range records {
		if err != nil {
			return err
		}
		if done.take(keyOf(record.Fields...)) {
			continue
		}
		for _, member := range record.Fields {
			if job, hasSucceeded := h.jobsOf[keyOf(member)]; hasSucceeded && !isCurrent[job] {
				return fmt.Errorf("%s has succeeded together with other inputs than it has now. Nothing was run: %s",
					member, shiftAdvice)
			}
		}
	}
	return nil
}

// UntilChangedBlock passes blocks on, and ends with an error at the first one whose content has changed since its job
// succeeded.
func (h *History) UntilChangedBlock(blocks input.Records) input.Records {
	return input.UntilError(blocks, func() input.Check {
		done := newTally(h.done)
		return func(block input.Record) error {
			if done.take(keyOf(block.Fields...)) {
				return nil
			}
			if _, hasSucceeded := h.jobsOf[keyOf(block.Fields[0])]; hasSucceeded {
				return fmt.Errorf("%s is not what it was when its job succeeded, so the run ends there: %s",
					block.Fields[0], shiftAdvice)
			}
			return nil
		}
	})
}

// UnlessShorter passes blocks on, and adds an error if the stream ends before a block that has succeeded.
func (h *History) UnlessShorter(blocks input.Records) input.Records {
	return func(yield func(input.Record, error) bool) {
		count := 0
		for block, err := range blocks {
			count++
			if !yield(block, err) || err != nil {
				return
			}
		}
		if count < h.lastSeq {
			yield(input.Record{}, fmt.Errorf("the stream has %s, but block %d has succeeded before: "+
				"remove what the earlier run has made, and start anew without --resume",
				text.Count(count, "block"), h.lastSeq))
		}
	}
}

// UntilNumberOfBatch passes the pending inputs on, and ends with an error at the first one whose batch could get the
// same {#} as a batch that has succeeded.
func (h *History) UntilNumberOfBatch(pending input.Records) input.Records {
	check := func(record input.Record) error {
		if h.batchSeqs[record.Seq] {
			return fmt.Errorf("%s would get the {#} of a batch that has succeeded, and could overwrite its files: "+
				"give the same list as before, or start anew without --resume", record.Fields[0])
		}
		return nil
	}
	return input.UntilError(pending, func() input.Check { return check })
}

// UntilOutOfOrder passes the pending jobs on, and ends with an error if a job's output belongs before output that is
// already in stdout's file.
func (h *History) UntilOutOfOrder(pending input.Records) input.Records {
	if h.lastPrinted == 0 {
		return pending
	}
	check := func(record input.Record) error {
		if record.Seq < h.lastPrinted {
			return fmt.Errorf("-k cannot put the output of job %d before that of job %d, "+
				"which is in the file already. "+
				"Nothing was run: start anew without --resume, or add --if-changed=skip to append it out of order",
				record.Seq, h.lastPrinted)
		}
		return nil
	}
	return input.UntilError(pending, func() input.Check { return check })
}
