package joblog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
)

// A History is what a log says about the jobs of one command.
type History struct {
	// Foreign counts the entries of other commands, and Damaged the lines that could not be read.
	Foreign, Damaged int
	// Archive is the hash of the archive that was last unpacked in this run's directory, or 0.
	Archive Digest
	// CommonOutput is a file that a successful batch has written, and that any further batch would be given too.
	CommonOutput string
	// HasPrinted is true if a job that has succeeded has printed anything to the run's stdout.
	HasPrinted bool
	// FailedInStdout names a job that is still to succeed, and whose failed attempt has printed into the file that this
	// run's stdout adds to.
	FailedInStdout string

	// done and doubtful are sorted. A job that succeeded twice is there twice.
	done     []key
	doubtful []key
	doubts   map[key]Doubt
	// jobsOf maps each input to the job in which it has succeeded. It is nil unless Matching.CanShift is set.
	jobsOf map[key]key
	// positions has the place in the list of each job that has succeeded. It is nil unless Matching.ByPosition is set.
	positions map[position]bool
	// writers maps each file of --stdout to the job that wrote it, if the file has not changed since.
	writers map[key]key
	// batchSeqs has the {#} of each batch that has succeeded.
	batchSeqs map[int]bool
	// lastSeq is the highest position of a job that has succeeded.
	lastSeq int
	// lastPrinted is the highest position of a job whose output is in the file that this run's stdout adds to.
	lastPrinted int
}

type position struct {
	job key
	seq int
}

// Matching says what a job depends on, besides its own inputs.
type Matching struct {
	// Stdout is the regular file that the run's own stdout goes to, or "".
	Stdout string
	// IsStdoutEmpty says that this file is empty, as it is after the shell's >.
	IsStdoutEmpty bool
	// CanShift says that a change of the list would move inputs from one job to another.
	CanShift bool
	// ByPosition says that a job does something else at another place in the list, as with {#}.
	ByPosition bool
	// IsSameRun says that the run goes on by itself, so that a success counts whatever has changed since.
	IsSameRun bool
}

// A Doubt is a reason why a job that succeeded may not stand for the same job now.
type Doubt struct {
	// ChangedInput is a file that has changed since.
	ChangedInput string
	// ChangedOutput is the job's file of --stdout, if that is gone or has changed since.
	ChangedOutput string
	// EmptiedStdout is the file in which the run had collected the job's output, if that is empty now.
	EmptiedStdout string
	// HasMoved is true if the job had another position.
	HasMoved bool
	// OtherDir is where the job ran, if that is not where it would run now.
	OtherDir string
	// Unseen is true if the job did not succeed for sure: its run was killed, and it may have made the change.
	Unseen bool

	line int // line is where the log has the job.
}

// A key stands for a job's inputs.
type key = xxh3.Uint128

// keyOf gives ./a and a the same key, since find and ls spell the same file in those two ways.
func keyOf(fields ...string) key {
	joined := strings.TrimPrefix(strings.Join(fields, "\x00"), "./")
	return xxh3.HashString128(strings.ReplaceAll(joined, "\x00./", "\x00"))
}

func compareKeys(a, b key) int {
	if a.Hi != b.Hi {
		return cmp.Compare(a.Hi, b.Hi)
	}
	return cmp.Compare(a.Lo, b.Lo)
}

// HasSuccesses reports whether any job of the command has succeeded, anywhere.
func (h *History) HasSuccesses() bool { return len(h.done)+len(h.doubtful) > 0 }

// IsOthersStdout reports whether a file holds the output of a job with other inputs than these.
func (h *History) IsOthersStdout(path string, inputs []string) bool {
	writer, isWritten := h.writers[keyOf(path)]
	return isWritten && writer != keyOf(inputs...)
}

// HasHoles reports whether an unfinished job comes before one that has succeeded. It assumes that no job is listed
// twice, which holds for blocks.
func (h *History) HasHoles() bool { return len(h.done) < h.lastSeq }

// HasDoubts reports whether Doubts could find any.
func (h *History) HasDoubts() bool { return len(h.doubtful) > 0 || len(h.positions) > 0 }

// SomeDoubt returns any one doubt, for inputs that cannot be looked through beforehand. It skips a job that also has a
// success which is not in doubt.
func (h *History) SomeDoubt() (Doubt, bool) {
	for _, k := range h.doubtful {
		if _, isDone := slices.BinarySearchFunc(h.done, k, compareKeys); !isDone {
			return h.doubts[k], true
		}
	}
	return Doubt{}, false
}

func (h *History) hasMoved(k key, seq int) bool {
	return h.positions != nil && !h.positions[position{k, seq}]
}

// IsDone reports whether the job for one input has succeeded, beyond doubt.
func (h *History) IsDone(input string) bool {
	_, found := slices.BinarySearchFunc(h.done, keyOf(input), compareKeys)
	return found
}

// ForgetSuccesses makes every job run again.
func (h *History) ForgetSuccesses() {
	h.done = nil
	h.doubtful = nil
	h.positions = nil
}

// Doubts counts the records whose success is in doubt, and returns the first of them with the reason.
func (h *History) Doubts(records input.Records) (count int, first input.Record, why Doubt, err error) {
	done, doubtful := newTally(h.done), newTally(h.doubtful)
	for record, err := range records {
		if err != nil {
			return 0, first, why, err
		}
		k := keyOf(record.Fields...)
		isDone := done.take(k)
		hasMoved := isDone && h.hasMoved(k, record.Seq)
		isDoubtful := !isDone && doubtful.take(k)
		if !hasMoved && !isDoubtful {
			continue
		}
		if count == 0 {
			first = record
			why = h.doubts[k]
			why.HasMoved = hasMoved
		}
		count++
	}
	return count, first, why, nil
}

// Pending returns the records that are still to run, and calls skipped for each of the others.
func (h *History) Pending(records input.Records, trustDoubtful bool, skipped func()) input.Records {
	if !h.HasSuccesses() {
		return records
	}
	return func(yield func(input.Record, error) bool) {
		done, doubtful := newTally(h.done), newTally(h.doubtful)
		input.Where(records, func(record input.Record) bool {
			k := keyOf(record.Fields...)
			var isFinished bool
			if trustDoubtful {
				isFinished = done.take(k) || doubtful.take(k)
			} else {
				isFinished = !h.hasMoved(k, record.Seq) && done.take(k)
			}
			if isFinished {
				skipped()
			}
			return !isFinished
		})(yield)
	}
}

// A tally hands out each entry of a sorted list of keys once, so that a job that is listed twice runs twice.
type tally struct {
	keys []key
	// taken has, at the first of equal keys, how many of them are used up.
	taken []uint32
}

func newTally(keys []key) tally { return tally{keys: keys, taken: make([]uint32, len(keys))} }

func (t tally) take(k key) bool {
	first, found := slices.BinarySearchFunc(t.keys, k, compareKeys)
	if !found {
		return false
	}
	next := first + int(t.taken[first])
	if next == len(t.keys) || t.keys[next] != k {
		return false
	}
	t.taken[first]++
	return true
}
