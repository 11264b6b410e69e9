package trace

import "slices"

// A trail is what is known of the writers of one file. Jobs are given by their input's position.
type trail struct {
	path     string
	wasThere bool
	// isRemovedByOther is true while the last thing that happened to the file was its removal by another job.
	isRemovedByOther bool
	// isOwned says that a job was known to own the file when it was touched.
	isOwned bool
	// isFollowed says that the file's writer must be found.
	isFollowed bool
	// isContested says that a job other than the file's owner has written or, with isDeleted, deleted it.
	isContested, isDeleted bool
	// isShared says that no one job can have done all that happened to the file.
	isShared bool
	// isAsked says that the present pass runs all the suspects, and isClosed that no pass can tell more.
	isAsked, isClosed bool

	// suspects has the jobs that may be the writer, according to the passes that have ended. It is sorted. proven has
	// the jobs that touched the file while they ran alone.
	suspects, proven []int32

	// The remaining fields are about the current pass. seen has the jobs of every window in which the file was touched.
	// Its first firstSeen elements are the jobs of the first such window.
	seen                    []int32
	firstSeen               int
	firstWindow, lastWindow int
	writes                  int
	// holders counts the suspects that have been seen, and have not ended.
	holders int
}

// add notes that the file was touched in a window with these jobs.
func (t *trail) add(window int, active []*activity) {
	if len(active) == 1 && len(t.proven) < 2 && !slices.Contains(t.proven, active[0].input) {
		t.proven = append(t.proven, active[0].input)
	}
	if window == t.lastWindow {
		return
	}
	isFirst := len(t.seen) == 0
	for _, job := range active {
		if !isFirst && job.since <= t.lastWindow {
			continue // It was in the last such window too.
		}
		if isFirst || !t.isShared {
			t.seen = append(t.seen, job.input)
		}
		if _, isSuspect := slices.BinarySearch(t.suspects, job.input); isSuspect && !t.wasThere {
			t.holders++
			job.holds = append(job.holds, t)
		}
	}
	t.lastWindow = window
	if isFirst {
		t.firstWindow = window
		t.firstSeen = len(t.seen)
	} else if !t.isShared && active[0].since > t.firstWindow {
		// This window and the first have no job in common, so each has its own writer.
		// Their jobs are enough to name two writers.
		t.isShared = true
		t.suspects = slices.Clone(t.seen[:t.firstSeen])
		for _, job := range active {
			t.suspects = append(t.suspects, job.input)
		}
		t.suspects = asSet(t.suspects)
		t.isAsked = false
	}
}

// narrow draws the conclusions of a pass in which up to width jobs ran at once.
func (t *trail) narrow(width int) {
	seen := asSet(t.seen)
	both := slices.DeleteFunc(slices.Clone(seen), func(input int32) bool {
		_, isSuspect := slices.BinarySearch(t.suspects, input)
		return !isSuspect
	})
	t.isClosed = t.isClosed || t.isAsked && (width == 1 || len(seen) == 0)
	switch {
	case t.isShared, len(seen) == 0:
	case t.suspects == nil:
		t.suspects = seen
	case len(both) == 0:
		t.isShared = true
		t.suspects = asSet(slices.Concat(t.suspects, seen))
	default:
		t.suspects = both
	}
	t.isAsked = false
	t.seen = nil
	t.writes = 0
	t.holders = 0
}

// isOpen reports whether another pass can tell more.
func (t *trail) isOpen() bool { return !t.isClosed && len(t.proven) < 2 && len(t.suspects) > 1 }

func asSet(inputs []int32) []int32 {
	slices.Sort(inputs)
	return slices.Compact(inputs)
}
