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

	// done and doubtful are sorted. A job that succeeded twice is there twice.
	done     []key
	doubtful []key
	doubts   map[key]Doubt
}

// A Doubt is a reason why a job that succeeded may not stand for the same job now.
type Doubt struct {
	// ChangedInput is a file that has changed since.
	ChangedInput string
	// OtherDir is where the job ran, if that is not where it would run now.
	OtherDir string
}

// A key stands for a job's inputs.
type key = xxh3.Uint128

func keyOf(fields ...string) key { return xxh3.HashString128(strings.Join(fields, "\x00")) }

func compareKeys(a, b key) int {
	if a.Hi != b.Hi {
		return cmp.Compare(a.Hi, b.Hi)
	}
	return cmp.Compare(a.Lo, b.Lo)
}

// A reading is one piece of a log, with the stamps that its inputs have now.
type reading struct {
	Identity
	line    int
	isEntry bool
	inputs  []string
	now     []Digest
}

// A suspect is a success with an input whose stamp has changed, perhaps only through later jobs.
type suspect struct {
	inputs      []string
	logged, now []Digest
}

// ReadHistory reads a log for a run. It must come before any job of that run, which could change the inputs.
func ReadHistory(name, command, dir string) (*History, error) {
	if err := checkIsLog(name); err != nil {
		return nil, err
	}
	stamper := newStamper(name, dir)
	readings := mapPieces(name, func(p piece, r *reading) error {
		r.line = p.line
		var err error
		r.isEntry, err = identityOf(p, &r.Identity)
		r.inputs = r.fields()
		// Entries of format 1 have no directory and no stamps, and are taken at their word.
		if r.isEntry && r.OK && r.Command == command && string(r.Dir) == dir {
			r.now = stamper.restamp(r.inputs, r.Stamps)
		}
		return err
	})

	b := &historyBuilder{History: &History{doubts: map[key]Doubt{}}, command: command, dir: dir, links: linkedStamps{}}
	for r, err := range readings {
		if err != nil {
			return nil, err
		}
		b.add(r)
	}
	for _, s := range b.suspects {
		b.settle(s)
	}
	slices.SortFunc(b.done, compareKeys)
	slices.SortFunc(b.doubtful, compareKeys)
	return b.History, nil
}

type historyBuilder struct {
	*History
	command, dir    string
	lastDamagedLine int
	links           linkedStamps
	suspects        []suspect
}

func (b *historyBuilder) add(r *reading) {
	if !r.isEntry {
		if r.line != b.lastDamagedLine {
			b.Damaged++
		}
		b.lastDamagedLine = r.line
		return
	}
	if string(r.Dir) == b.dir && r.Archive != 0 {
		b.Archive = r.Archive
	}
	if r.Command != b.command {
		b.Foreign++
		return
	}
	for i := range min(len(r.StampsBefore), len(r.inputs)) {
		b.links.link(r.inputs[i], r.StampsBefore[i], stampAt(r.Stamps, i))
	}
	if !r.OK {
		return
	}
	if !r.Batch {
		b.addSuccess(r, 0, len(r.inputs))
		return
	}
	for i := range r.inputs {
		b.addSuccess(r, i, i+1)
	}
}

// addSuccess adds the job whose inputs are these of an entry's.
func (b *historyBuilder) addSuccess(r *reading, from, to int) {
	inputs := r.inputs[from:to]
	if r.Dir != "" && string(r.Dir) != b.dir {
		b.addDoubt(inputs, Doubt{OtherDir: string(r.Dir)})
		return
	}
	for i := from; i < to; i++ {
		// An input that is gone stays done, as after gzip or mv.
		if now := stampAt(r.now, i); now != noFile && now != stampAt(r.Stamps, i) {
			logged := r.Stamps[min(from, len(r.Stamps)):]
			b.suspects = append(b.suspects, suspect{inputs: inputs, logged: logged, now: r.now[from:to]})
			return
		}
	}
	b.done = append(b.done, keyOf(inputs...))
}

func (b *historyBuilder) settle(s suspect) {
	for i, name := range s.inputs {
		if s.now[i] != noFile && b.links.root(name, s.now[i]) != b.links.root(name, stampAt(s.logged, i)) {
			b.addDoubt(s.inputs, Doubt{ChangedInput: name})
			return
		}
	}
	b.done = append(b.done, keyOf(s.inputs...))
}

func (b *historyBuilder) addDoubt(inputs []string, doubt Doubt) {
	k := keyOf(inputs...)
	b.doubtful = append(b.doubtful, k)
	b.doubts[k] = doubt
}

// HasSuccesses reports whether any job of the command has succeeded, anywhere.
func (h *History) HasSuccesses() bool { return len(h.done)+len(h.doubtful) > 0 }

// HasDoubts reports whether Doubts could find any.
func (h *History) HasDoubts() bool { return len(h.doubtful) > 0 }

// IsDone reports whether the job for one input has succeeded, beyond doubt.
func (h *History) IsDone(input string) bool {
	_, found := slices.BinarySearchFunc(h.done, keyOf(input), compareKeys)
	return found
}

// ForgetSuccesses makes every job run again.
func (h *History) ForgetSuccesses() {
	h.done = nil
	h.doubtful = nil
}

// Doubts returns how many of some records have succeeded only doubtfully, and the first of those.
func (h *History) Doubts(records input.Records) (count int, first input.Record, why Doubt, err error) {
	done, doubtful := newTally(h.done), newTally(h.doubtful)
	for record, err := range records {
		if err != nil {
			return 0, first, why, err
		}
		k := keyOf(record.Fields...)
		if done.take(k) || !doubtful.take(k) {
			continue
		}
		if count == 0 {
			first = record
			why = h.doubts[k]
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
			isFinished := done.take(k) || trustDoubtful && doubtful.take(k)
			if isFinished {
				skipped()
			}
			return !isFinished
		})(yield)
	}
}

// A tally lets each of some sorted keys be taken once, so that a job that is listed twice runs twice.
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
