// Package trace finds out which job writes which file, while many run in one directory.
//
// The system tells which files were touched, but not by whom. So the tracer looks whenever a job ends. The time between
// two looks is a window, and whatever was touched in it was touched by a job that ran in it. Those jobs are the file's
// suspects. A second pass, in another order, gives the file other suspects, and only the writer is sure to be among
// both. The few files that still have several get further passes, and at last one in which the jobs run alone.
//
// Guessing the writer from the names was rejected: it cannot prove that there is no second one.
package trace

import (
	"path"
	"slices"
	"sync"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
)

// An Action is what was done to a file.
type Action int

// The actions.
const (
	Changed Action = iota
	// Written comes once for each time that a file was opened for writing, or put in its place.
	Written
	Removed
)

// A Touch is something that happened to a file.
type Touch struct {
	Path   string
	Action Action
	// WasThere says that the file was there before the first job.
	WasThere bool
}

// A Watcher sees what happens to the files below a directory.
type Watcher interface {
	// Look calls tell for each touch since the last look. A slow watcher may skip a look, unless must is true.
	Look(must bool, tell func(Touch)) (hasLooked bool)
	Close()
}

// A Tracer follows some passes over the same inputs. Start, Contest and End may be called at the same time.
type Tracer struct {
	inputs []string
	// isThorough makes the tracer also look for a second writer of owned files and of scratch files. A recording sets
	// it.
	isThorough bool
	trails     map[string]*trail
	passes     int
	// lastDoubt counts the suspects beyond one for each file, as of the previous call of Next.
	lastDoubt int

	mu      sync.Mutex
	watcher Watcher
	width   int
	window  int
	// active has the jobs that have run in this window, in the order of their starts.
	active []*activity
	// owners maps each path that an active job owns to that job.
	owners  map[string]*activity
	started []int32
}

// An activity is one job.
type activity struct {
	input    int32
	since    int // since is the window in which it started.
	owned    []string
	hasEnded bool
	// holds has the trails whose files must stay until this job has ended.
	holds []*trail
}

// New returns a tracer for some inputs, which must be in order.
func New(inputs []string, isThorough bool) *Tracer {
	return &Tracer{inputs: inputs, isThorough: isThorough, trails: map[string]*trail{}}
}

// IsThorough reports whether the tracer needs to be told of each write.
func (t *Tracer) IsThorough() bool { return t.isThorough }

func (t *Tracer) position(input string) int32 {
	at, _ := slices.BinarySearch(t.inputs, input)
	return int32(at)
}

// Begin starts a pass in which up to width jobs run at once. A pass of one job needs no watcher.
func (t *Tracer) Begin(watcher Watcher, width int) {
	t.watcher = watcher
	t.width = width
	t.active = nil
	t.owners = map[string]*activity{}
	t.started = nil
	t.passes++
	if watcher != nil {
		watcher.Look(true, func(Touch) {}) // No job has done this.
	}
	t.window++
}

// Start must come before a job starts. The job may write the paths that it owns, and all below them.
func (t *Tracer) Start(input string, owned []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.isThorough && len(owned) > 0 && len(t.active) > 0 {
		t.look(false) // This makes the watcher see into the directories that were just made for the job.
	}
	job := &activity{input: t.position(input), since: t.window, owned: owned}
	t.active = append(t.active, job)
	t.started = append(t.started, job.input)
	for _, path := range owned {
		t.owners[path] = job
	}
}

// Contest says that a file was written before the job that owns it had started.
func (t *Tracer) Contest(path string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.trailOf(path).isContested = true
}

// NoteDeleted says that a file was deleted after the job that owns it had ended.
func (t *Tracer) NoteDeleted(path string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	trail := t.trailOf(path)
	trail.isContested = true
	trail.isDeleted = true
}

// End must be called after a job has ended, and before its files are removed. It returns the files that no suspect of
// an earlier pass can still be writing. The caller removes them, which exposes a job that writes a file only if it is
// missing.
func (t *Tracer) End(input string) (finished []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	position := t.position(input)
	job := t.active[slices.IndexFunc(t.active, func(job *activity) bool { return job.input == position })]
	job.hasEnded = true
	released := t.look(t.width == 1)
	for _, trail := range released {
		finished = append(finished, trail.path)
	}
	return finished
}

// look ends the window, unless the watcher skips the look. It returns the trails that no job holds any more.
func (t *Tracer) look(must bool) (released []*trail) {
	if t.watcher == nil {
		return nil
	}
	hasLooked := t.watcher.Look(must, t.note)
	if !hasLooked {
		return nil
	}
	t.window++
	t.active = slices.DeleteFunc(t.active, func(job *activity) bool {
		if job.hasEnded {
			released = append(released, t.retire(job)...)
		}
		return job.hasEnded
	})
	return released
}

func (t *Tracer) retire(job *activity) (released []*trail) {
	for _, path := range job.owned {
		if t.owners[path] == job {
			delete(t.owners, path)
		}
	}
	for _, trail := range job.holds {
		trail.holders--
		if trail.holders == 0 {
			released = append(released, trail)
		}
	}
	return released
}

func (t *Tracer) note(touch Touch) {
	if touch.Action == Removed && !touch.WasThere {
		t.noteRemoval(touch.Path)
		return
	}
	isNew := t.trails[touch.Path] == nil
	if len(t.active) == 0 || isNew && !t.isThorough && t.isOwned(touch.Path) {
		return
	}
	trail := t.trailOf(touch.Path)
	trail.wasThere = touch.WasThere
	trail.isRemovedByOther = false // Some tools remove a file before they write it, and are then its second writer.
	trail.isOwned = trail.isOwned || t.isOwned(touch.Path)
	if touch.Action == Written {
		trail.writes++
	}
	trail.add(t.window, t.active)
}

// noteRemoval marks a file that is deleted after all jobs that may have written it have ended. Another job must have
// deleted it, and a recording would otherwise take it for a scratch file and store nothing. It looks only at unowned
// files in the first pass of a recording, since allcores itself removes files in the other cases.
func (t *Tracer) noteRemoval(path string) {
	trail := t.trails[path]
	if trail == nil || trail.isOwned || !t.isThorough || t.passes > 1 || len(t.active) == 0 {
		return
	}
	if trail.isContested {
		return // Another job wrote the file before its owner started, and allcores has cleared it for the owner.
	}
	trail.isRemovedByOther = t.active[0].since > trail.lastWindow
}

func (t *Tracer) isOwned(file string) bool {
	for ; file != "."; file = path.Dir(file) {
		if t.owners[file] != nil {
			return true
		}
	}
	return false
}

func (t *Tracer) trailOf(path string) *trail {
	if t.trails[path] == nil {
		t.trails[path] = &trail{path: path}
	}
	return t.trails[path]
}

// LookLast must come when the last job of a pass has ended.
func (t *Tracer) LookLast() { t.look(true) }

// Finish ends a pass. left has the files that jobs have written, and that none of them owns.
func (t *Tracer) Finish(left []suite.File) {
	for _, file := range left {
		trail := t.trailOf(string(file.Path))
		trail.isFollowed = true
		if len(t.started) == 1 {
			trail.add(t.window, []*activity{{input: t.started[0], since: t.window}})
		}
	}
	for path, trail := range t.trails {
		if trail.isRemovedByOther {
			trail.isContested = true
			trail.isDeleted = true
		}
		// A file that is gone by now matters only if two jobs may have used it at once.
		mayBeShared := trail.isShared || t.passes == 1 && trail.writes > 1
		if trail.isContested || t.isThorough && t.width > 1 && !trail.wasThere && mayBeShared {
			trail.isFollowed = true
		}
		if trail.isFollowed {
			trail.narrow(t.width)
		} else {
			delete(t.trails, path)
		}
	}
}
