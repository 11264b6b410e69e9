// Package input finds what jobs run on: arguments, lines, and the files of directories and archives. Each source
// gives Records.
package input

import "iter"

// A Record is what one job runs on.
type Record struct {
	// Seq is the record's position among all, from 1. Shards and resumed runs keep it.
	Seq int
	// Fields has one input from each group, or a cell from each column. A batch has any number from the only group,
	// each of which counts as a job of its own for shards and for resuming.
	Fields  []string
	IsBatch bool
	// Stdin, if set, is the block that the job reads. Fields then only identify that block.
	Stdin *Block
}

// Records yields records as they arrive. An error is the last thing that it yields.
type Records = iter.Seq2[Record, error]

// Names returns one record for each name.
func Names(names []string) Records {
	return func(yield func(Record, error) bool) {
		for i := range names {
			if !yield(Record{Seq: i + 1, Fields: names[i : i+1]}, nil) {
				return
			}
		}
	}
}

// Where passes on the records that keep accepts, and any error.
func Where(records Records, keep func(Record) bool) Records {
	return func(yield func(Record, error) bool) {
		for record, err := range records {
			if err == nil && !keep(record) {
				record.Stdin.Release()
				continue
			}
			if !yield(record, err) {
				return
			}
		}
	}
}

// A Check refuses a record with an error.
type Check = func(Record) error

// UntilError passes on records, and ends them with the first error of a check. Each reading gets a new check, so a
// check may remember the records that it has seen.
func UntilError(records Records, newCheck func() Check) Records {
	return func(yield func(Record, error) bool) {
		check := newCheck()
		for record, err := range records {
			if err == nil {
				err = check(record)
			}
			if !yield(record, err) || err != nil {
				return
			}
		}
	}
}

// FirstError reads records to their end, only to find out whether they can be read.
func FirstError(records Records) error {
	for _, err := range records {
		if err != nil {
			return err
		}
	}
	return nil
}

// ReadAll reads records to their end, and returns them in a form that can be read again.
func ReadAll(records Records) (Records, error) {
	var all []Record
	for record, err := range records {
		if err != nil {
			return nil, err
		}
		all = append(all, record)
	}
	return func(yield func(Record, error) bool) {
		for _, record := range all {
			if !yield(record, nil) {
				return
			}
		}
	}, nil
}
