package trace

import (
	"maps"
	"math/rand/v2"
	"slices"
)

func (t *Tracer) names(positions []int32) []string {
	var names []string
	for _, position := range asSet(slices.Clone(positions)) {
		names = append(names, t.inputs[position])
	}
	return names
}

// ask returns the suspects of some trails, which must all run in the next pass.
func (t *Tracer) ask(trails []*trail) []string {
	var suspects []int32
	for _, trail := range trails {
		trail.isAsked = true
		suspects = append(suspects, trail.suspects...)
	}
	return t.names(suspects)
}

// Suspects returns the inputs that may have written a file which is followed. They must all run in the next pass.
func (t *Tracer) Suspects() []string { return t.ask(slices.Collect(maps.Values(t.trails))) }

// Shuffle orders the inputs of the next pass, so that few run beside the same ones as before.
func (t *Tracer) Shuffle(inputs []string) {
	random := rand.New(rand.NewPCG(uint64(t.passes), 0))
	random.Shuffle(len(inputs), func(i, j int) { inputs[i], inputs[j] = inputs[j], inputs[i] })
}

// Next returns the inputs of a pass that would narrow down the suspects, and how many of them may run at once. It
// returns no inputs when no further pass can help.
func (t *Tracer) Next(widest int) (inputs []string, width int) {
	var doubtful, shared []*trail
	hasTwoWriters := false
	doubt := 0
	for _, path := range t.Paths() {
		switch trail := t.trails[path]; {
		case !trail.isOpen():
			hasTwoWriters = hasTwoWriters || len(trail.proven) > 1
		case trail.isShared:
			shared = append(shared, trail)
		default:
			doubtful = append(doubtful, trail)
			doubt += len(trail.suspects) - 1
		}
	}
	// Naming the writers of one shared file is enough, as there may be thousands with the same cause.
	if !hasTwoWriters && shared != nil {
		return t.ask(shared[:1]), 1
	}
	if hasTwoWriters && t.isThorough {
		return nil, 0
	}

	inputs = t.ask(doubtful)
	t.Shuffle(inputs)
	// The smaller the share of the jobs that run at once, the more suspects a pass clears.
	const share = 8
	width = max(1, min(widest, len(inputs)/share))
	if t.lastDoubt > 0 && doubt > t.lastDoubt/2 {
		width = 1
	}
	t.lastDoubt = doubt
	return inputs, width
}

// Paths returns the sorted paths of the files whose writers are being traced.
func (t *Tracer) Paths() []string { return slices.Sorted(maps.Keys(t.trails)) }

// Writers is what is known of who writes a file.
type Writers struct {
	// Proven has the inputs whose jobs are known to write the file. Suspected is set only if Proven is empty, as for a
	// file whose name is new in each run.
	Proven, Suspected []string
	// AreSeveral may be true even if none is proven.
	AreSeveral bool
	// IsContested says that a job other than the file's owner writes or deletes it. IsDeleted says that the file is
	// deleted; such a file need not have a known owner.
	IsContested, IsDeleted bool
}

// Writers returns the result for one of Paths, once Next has returned no more inputs.
func (t *Tracer) Writers(path string) Writers {
	trail := t.trails[path]
	writers := Writers{Proven: t.names(trail.proven), IsContested: trail.isContested, IsDeleted: trail.isDeleted}
	writers.AreSeveral = len(trail.proven) > 1 || trail.isShared && !trail.isClosed
	if writers.Proven == nil && len(trail.suspects) == 1 {
		writers.Proven = t.names(trail.suspects)
	}
	if writers.Proven == nil {
		writers.Suspected = t.names(trail.suspects)
	}
	return writers
}
