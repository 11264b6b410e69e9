package joblog

// This file goes through the entries of a log, and builds its History.

import (
	"cmp"
	"maps"
	"slices"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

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
	hasPrinted    bool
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
		r.hasPrinted = p.hasPrinted()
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
		History:        &History{doubts: map[key]Doubt{}, writers: map[key]key{}, batchSeqs: map[int]bool{}},
		origin:         origin,
		matching:       matching,
		links:          linkedStamps{},
		lastFailure:    map[key]int{},
		isGone:         map[text.Exact]bool{},
		failedInStdout: map[key]string{},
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
	if len(b.failedInStdout) > 0 {
		b.FailedInStdout = slices.Min(slices.Collect(maps.Values(b.failedInStdout)))
	}
	slices.SortFunc(b.done, compareKeys)
	slices.SortFunc(b.doubtful, compareKeys)
	return b.History, nil
}

type historyBuilder struct {
	*History
	origin          Origin
	matching        Matching
	lastDamagedLine int
	links           linkedStamps
	suspects        []suspect
	// lastFailure has the line of each job's last failure in this directory.
	lastFailure map[key]int
	isGone      map[text.Exact]bool
	// failedInStdout has the first input of each job that FailedInStdout could name.
	failedInStdout map[key]string
}

// hasWordsOf reports whether two origins have the same command, apart from the path of --from.
func (o Origin) hasWordsOf(other Origin) bool {
	return other.Command == o.Command || o.Words != "" && other.Words == o.Words
}

// isForeign reports whether an entry belongs to other work. The same command with another --from counts as other work,
// unless it ran in this directory, or its directory is gone and so may have been moved here.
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
		if r.Stdout != "" && r.Dir == b.origin.Dir && !r.hasLostStdout {
			b.writers[keyOf(string(r.Stdout))] = keyOf(r.inputs...)
		}
		b.addJob(r, 0, len(r.inputs))
		return
	}
	if r.OK {
		b.batchSeqs[r.Seq] = true
		b.CommonOutput = cmp.Or(b.CommonOutput, string(r.CommonOutput))
	}
	for i := range r.inputs {
		b.addJob(r, i, i+1)
	}
}

// addJob adds the job whose inputs are r.inputs[from:to]. Each input of a batch counts as a job of its own.
func (b *historyBuilder) addJob(r *reading, from, to int) {
	inputs := r.inputs[from:to]
	isHere := r.Dir == "" || r.Dir == b.origin.Dir
	if b.jobsOf != nil && r.OK && isHere {
		b.noteMembers(inputs)
	}
	if r.OK {
		b.lastSeq = max(b.lastSeq, r.Seq)
	}
	isInStdout := r.PrintedTo != "" && string(r.PrintedTo) == b.matching.Stdout
	if r.OK && isInStdout && !b.matching.IsStdoutEmpty {
		b.lastPrinted = max(b.lastPrinted, r.Seq)
	}
	b.HasPrinted = b.HasPrinted || r.OK && r.hasPrinted
	if r.OK && len(b.failedInStdout) > 0 {
		delete(b.failedInStdout, keyOf(inputs...))
	} else if !r.OK && isInStdout && !b.matching.IsStdoutEmpty {
		b.failedInStdout[keyOf(inputs...)] = inputs[0]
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
	case isInStdout && b.matching.IsStdoutEmpty:
		b.addDoubt(inputs, Doubt{EmptiedStdout: string(r.PrintedTo), line: r.line})
	case r.hasLostStdout:
		b.addDoubt(inputs, Doubt{ChangedOutput: string(r.Stdout), line: r.line})
	case r.hasChanged(from, to) || r.hasChanged(len(r.inputs), len(r.files)):
		b.suspects = append(b.suspects, r.suspect(from, to))
	case r.OK:
		b.done = append(b.done, keyOf(inputs...))
	}
}

// hasChanged reports whether one of r.files[from:to] has changed since it was logged. A file that is gone does not
// count, so that a job such as gzip or mv stays done.
func (r *reading) hasChanged(from, to int) bool {
	for i := from; i < to; i++ {
		if now := stampAt(r.now, i); now != noFile && now != stampAt(r.Stamps, i) {
			return true
		}
	}
	return false
}

// suspect returns the job whose inputs are r.inputs[from:to], with the stamps that settle needs.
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

// settle puts a suspect in doubt, unless later jobs of the log explain every change to its files.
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
