package golden

import (
	"cmp"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/sandbox"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
)

// A history says how each input fared when it last ran in this checkout. It is sorted by Key. It only orders jobs and
// adds remarks, so losing it is not an error.
type history []historyEntry

// A historyEntry has short hashes, since there may be millions. Its fields are exported for the cache.
type historyEntry struct {
	Key uint64
	// Record is the short digest of the input's record, and Source is the short hash of the input when it last produced
	// that record. Both are 0 if that is not known.
	Source, Record uint64
	Seconds        float32
	Failed         bool
}

const historyFile = "history-1"

func readHistory(dir suite.Dir) history { return store.ReadCache[history](dir.Local(historyFile)) }

func byKey(a, b historyEntry) int { return cmp.Compare(a.Key, b.Key) }

// of returns an input's entry. For an unknown input, only the Key is set.
func (h history) of(name string) historyEntry {
	entry := historyEntry{Key: xxh3.HashString(name)}
	if at, found := slices.BinarySearchFunc(h, entry, byKey); found {
		return h[at]
	}
	return entry
}

// expecting returns the entry updated for an outcome that the input has just produced and that is now its record.
func (e historyEntry) expecting(outcome *suite.Outcome) historyEntry {
	e.Source = outcome.Source.Short()
	e.Record = outcome.Digest().Short()
	e.Failed = false
	return e
}

// inputChanged reports whether an input is known to have been edited since it produced its record.
func (e historyEntry) inputChanged(run sandbox.Run) bool {
	switch {
	case run.Expected == nil:
		return false
	case run.Expected.Source != suite.Hash{}:
		return run.Expected.Source != run.Source
	default:
		return e.Record != 0 && e.Source != run.Source.Short() && e.Record == run.Expected.Digest().Short()
	}
}

// saveWith stores the history, with some entries added or replaced. It skips entries without a Key, whose inputs never
// ran.
func (h history) saveWith(dir suite.Dir, entries []historyEntry) {
	known := len(h)
	for _, entry := range entries {
		if at, found := slices.BinarySearchFunc(h[:known], entry, byKey); found {
			h[at] = entry
		} else if entry.Key != 0 {
			h = append(h, entry)
		}
	}
	slices.SortFunc(h, byKey)
	store.WriteCache(dir.Local(historyFile), h)
}

// order puts the last failures first, for a quick answer, and then the longest jobs, so that none is left to run
// alone at the end. Without a history, the largest inputs stand in for the longest.
func (h history) order(box *sandbox.Sandbox, inputs []string) []string {
	type ranked struct {
		position int32
		seconds  float32
		size     int64
	}
	ranks := make([]ranked, len(inputs))
	for i, name := range inputs {
		entry := h.of(name)
		ranks[i] = ranked{position: int32(i), seconds: entry.Seconds, size: box.SizeOf(name)}
		if entry.Failed {
			const longerThanAny = 1e6
			ranks[i].seconds += longerThanAny
		}
	}
	slices.SortFunc(ranks, func(a, b ranked) int {
		return cmp.Or(cmp.Compare(b.seconds, a.seconds), cmp.Compare(b.size, a.size), int(a.position-b.position))
	})
	ordered := make([]string, len(ranks))
	for i, rank := range ranks {
		ordered[i] = inputs[rank.position]
	}
	return ordered
}
