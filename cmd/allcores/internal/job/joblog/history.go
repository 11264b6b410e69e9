package joblog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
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
	// jobsOf has the job in which each input has succeeded. It is nil unless jobs are cut from a longer list or stream.
	jobsOf map[key]key
	// positions has where in the list each job stood when it succeeded. It is nil unless that matters.
	positions map[position]bool
	// lastSeq is the highest position of a job that has succeeded.
	lastSeq int
}

type position struct {
	job key
	seq int
}

// Matching says what else than its own inputs a job depends on.
type Matching struct {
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

// keyOf takes ./a for a, since find and ls spell the same file in those two ways.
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

// A reading is one piece of a log, with the stamps that its inputs have now.
type reading struct {
	Identity
	line    int
	isEntry bool
	inputs  []string
	// files are the inputs, and after them the entry's other files.
	files         []string
	now           []Digest
	hasLostStdout bool
}

// A suspect is a success with an input whose stamp has changed, perhaps only through later jobs.
type suspect struct {
	inputs, files []string
	logged, now   []Digest
	doubt         Doubt
}

// ReadHistory reads a log for a run. It must come before any job of that run, which could change the inputs.
func ReadHistory(name string, origin Origin, matching Matching) (*History, error) {
	if err := checkIsLog(name); err != nil {
		return nil, err
	}
	stamper := newStamper(name, string(origin.Dir))
	readings := mapPieces(name, func(p piece, r *reading) error {
		r.line = p.line
		var err error
		r.isEntry, err = identityOf(p, &r.Identity)
		r.inputs = r.fields()
		r.files = r.stamped()
		// Entries of format 1 have no directory and no stamps, and are taken at their word.
		needsStamps := r.OK && !matching.IsSameRun || r.Unseen
		if r.isEntry && needsStamps && r.Dir == origin.Dir && origin.hasWordsOf(r.Origin) {
			r.now = stamper.restamp(r.files, r.Stamps)
			r.hasLostStdout = r.Stdout != "" && stampOf(stamper.dir, string(r.Stdout)) != r.StdoutStamp
		}
		return err
	})

	b := &historyBuilder{
		History:     &History{doubts: map[key]Doubt{}},
		origin:      origin,
		links:       linkedStamps{},
		lastFailure: map[key]int{},
		isGone:      map[text.Exact]bool{},
	}
	if matching.CanShift {
		b.jobsOf = map[key]key{}
	}
	if matching.ByPosition {
		b.positions = map[position]bool{}
	}
	for r, err := range readings {
		if err != nil {
			return nil, err
		}
		b.add(r)
	}
	for _, s := range b.suspects {
		b.settle(s)
	}
	// A job that has been run again, and has failed, is simply not done.
	b.doubtful = slices.DeleteFunc(b.doubtful, func(k key) bool { return b.lastFailure[k] > b.doubts[k].line })
	slices.SortFunc(b.done, compareKeys)
	slices.SortFunc(b.doubtful, compareKeys)
	return b.History, nil
}

type historyBuilder struct {
	*History
	origin          Origin
	lastDamagedLine int
	links           linkedStamps
	suspects        []suspect
	// lastFailure has the line of each job's last failure in this directory.
	lastFailure map[key]int
	isGone      map[text.Exact]bool
}

func (o Origin) hasWordsOf(other Origin) bool {
	return other.Command == o.Command || o.Words != "" && other.Words == o.Words
}

// isForeign reports whether an entry is of other work. Another --from is that, unless it leads to this directory, or
// its own has gone and so may have been moved here.
func (b *historyBuilder) isForeign(logged Origin) bool {
	if logged.Command == b.origin.Command {
		return false
	}
	if !b.origin.hasWordsOf(logged) {
		return true
	}
	isGone, isKnown := b.isGone[logged.Dir]
	if !isKnown {
		isGone = !input.IsDirectory(string(logged.Dir))
		b.isGone[logged.Dir] = isGone
	}
	return logged.Dir != b.origin.Dir && !isGone
}

func (b *historyBuilder) add(r *reading) {
	if !r.isEntry {
		if r.line != b.lastDamagedLine {
			b.Damaged++
		}
		b.lastDamagedLine = r.line
		return
	}
	if r.Dir == b.origin.Dir && r.Archive != 0 {
		b.Archive = r.Archive
	}
	if b.isForeign(r.Origin) {
		b.Foreign++
		return
	}
	for i := range min(len(r.StampsBefore), len(r.files)) {
		b.links.link(r.files[i], r.StampsBefore[i], stampAt(r.Stamps, i))
	}
	if !r.Batch {
		b.addJob(r, 0, len(r.inputs))
		return
	}
	for i := range r.inputs {
		b.addJob(r, i, i+1)
	}
}

// addJob adds the job whose inputs are these of an entry's.
func (b *historyBuilder) addJob(r *reading, from, to int) {
	inputs := r.inputs[from:to]
	isHere := r.Dir == "" || r.Dir == b.origin.Dir
	if b.jobsOf != nil && r.OK && isHere {
		b.noteMembers(inputs)
	}
	if r.OK {
		b.lastSeq = max(b.lastSeq, r.Seq)
	}
	if r.OK && b.positions != nil {
		b.positions[position{keyOf(inputs...), r.Seq}] = true
	}
	switch {
	case r.OK && !isHere:
		b.addDoubt(inputs, Doubt{OtherDir: string(r.Dir), line: r.line})
	case !isHere:
	case !r.OK && !r.Unseen:
		b.lastFailure[keyOf(inputs...)] = r.line
	case r.hasLostStdout:
		b.addDoubt(inputs, Doubt{ChangedOutput: string(r.Stdout), line: r.line})
	case r.hasChanged(from, to) || r.hasChanged(len(r.inputs), len(r.files)):
		b.suspects = append(b.suspects, r.suspect(from, to))
	case r.OK:
		b.done = append(b.done, keyOf(inputs...))
	}
}

// hasChanged is false for a file that is gone, which stays done, as after gzip or mv.
func (r *reading) hasChanged(from, to int) bool {
	for i := from; i < to; i++ {
		if now := stampAt(r.now, i); now != noFile && now != stampAt(r.Stamps, i) {
			return true
		}
	}
	return false
}

// suspect returns the job whose inputs are these of the entry's.
func (r *reading) suspect(from, to int) suspect {
	s := suspect{inputs: r.inputs[from:to], doubt: Doubt{Unseen: r.Unseen, line: r.line}}
	add := func(from, to int) {
		for i := from; i < to; i++ {
			s.files = append(s.files, r.files[i])
			s.logged = append(s.logged, stampAt(r.Stamps, i))
			s.now = append(s.now, r.now[i])
		}
	}
	add(from, to)
	add(len(r.inputs), len(r.files))
	return s
}

func (b *historyBuilder) settle(s suspect) {
	for i, name := range s.files {
		if s.now[i] != noFile && b.links.root(name, s.now[i]) != b.links.root(name, s.logged[i]) {
			s.doubt.ChangedInput = name
			b.addDoubt(s.inputs, s.doubt)
			return
		}
	}
	if !s.doubt.Unseen {
		b.done = append(b.done, keyOf(s.inputs...))
	}
}

func (b *historyBuilder) addDoubt(inputs []string, doubt Doubt) {
	k := keyOf(inputs...)
	b.doubtful = append(b.doubtful, k)
	if doubt.line > b.doubts[k].line {
		b.doubts[k] = doubt
	}
}

// HasSuccesses reports whether any job of the command has succeeded, anywhere.
func (h *History) HasSuccesses() bool { return len(h.done)+len(h.doubtful) > 0 }

// HasHoles reports whether a job has not succeeded that comes before one that has. All jobs must differ, as blocks do.
func (h *History) HasHoles() bool { return len(h.done) < h.lastSeq }

// HasDoubts reports whether Doubts could find any.
func (h *History) HasDoubts() bool { return len(h.doubtful) > 0 || len(h.positions) > 0 }

// SomeDoubt returns any one doubt, for inputs that cannot be looked through beforehand. It returns false if each job in
// doubt has also succeeded beyond it.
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

// Doubts returns how many of some records have succeeded only doubtfully, and the first of those.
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
