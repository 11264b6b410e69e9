package tune

import (
	"slices"
)

const (
	shortlist = 8 // the settings that go from a search to the race
	// patience is how many random jumps in a row may find nothing better before a search without a budget ends.
	patience = 20
)

// A searcher walks through a contest that is too large to list.
type searcher struct {
	*session
	entry *entry
	axes  []Axis
	until float64
	best  *Setting
}

// search tries random settings, and then improves the best one axis at a time, in ever smaller steps. With the time
// that is left it jumps on two axes at once, and walks on from there if that is better.
func (s *session) search(e *entry, until float64) {
	sweep := s.Sweeps[e.sweep]
	w := &searcher{session: s, entry: e, axes: sweep.competing().Axes, until: until}
	s.round++ // the search is one long round: its samples have no partners to show drift
	start := sweep.defaults(e.shared)
	w.try(start)
	for range 4 + 3*len(w.axes) {
		w.try(w.jump(start, len(w.axes)))
	}
	for misses, improved := 0, true; s.hasTime(until) && (misses < patience || s.Budget > 0 && misses < 50*patience); misses++ {
		if improved && w.best != nil {
			w.descend()
			misses = 0
		}
		if w.best == nil {
			improved = w.try(w.jump(start, len(w.axes)))
		} else {
			improved = w.try(w.jump(w.best.Params, 2))
		}
	}
	ranked := fit(e.settings, s.Objective, false).ranked(e.settings)
	e.alive = ranked[:min(shortlist, len(ranked))]
}

func (w *searcher) jump(from Params, axes int) Params {
	for _, i := range w.random.Perm(len(w.axes))[:min(axes, len(w.axes))] {
		from = from.With(w.axes[i].Name, w.axes[i].Values[w.random.IntN(len(w.axes[i].Values))])
	}
	return from
}

func (w *searcher) descend() {
	longest := 0
	for _, axis := range w.axes {
		longest = max(longest, len(axis.Values))
	}
	for parts := 4; parts < 4*longest && w.hasTime(w.until); {
		improved := false
		for _, axis := range w.axes {
			from := w.best.Params
			for _, value := range w.neighbours(axis, from[axis.Name], parts) {
				improved = w.try(from.With(axis.Name, value)) || improved
			}
		}
		if !improved {
			parts *= 2
		}
	}
}

// neighbours returns the values at a distance of one part of the axis, or for an axis without order a few others.
func (w *searcher) neighbours(axis Axis, value string, parts int) (values []string) {
	n := len(axis.Values)
	if axis.Numbers() == nil {
		for _, i := range w.random.Perm(n)[:min(n, 8)] {
			values = append(values, axis.Values[i])
		}
		return values
	}
	at, step := slices.Index(axis.Values, value), max(1, n/parts)
	return []string{axis.Values[max(0, at-step)], axis.Values[min(n-1, at+step)]}
}

// try samples a new setting, and reports whether it is the best so far. To be that, it must win twice.
func (w *searcher) try(params Params) bool {
	if w.results.Find(w.entry.sweep, params) != nil || !w.hasTime(w.until) {
		return false
	}
	s := w.setting(w.entry, params)
	for range 2 {
		if w.sample(s, false); !s.Usable() {
			return false
		}
		value := func(s Sample) float64 { return s.Value }
		if w.best != nil {
			if own, best := s.MedianOf(value), w.best.MedianOf(value); own == best || own > best != w.Objective.Maximize {
				return false
			}
		}
	}
	w.best = s
	return true
}
