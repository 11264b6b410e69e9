package golden

import (
	"cmp"
	"maps"
	"slices"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/sandbox"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/verdict"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// A history is how each input fared when it last ran in this checkout. It only orders jobs, so losing it is no error.
type history map[text.Exact]historyEntry

type historyEntry struct {
	Input   text.Exact `json:"input"`
	Seconds float64    `json:"seconds"`
	Failed  bool       `json:"failed,omitempty"`
}

const historyFile = "history.jsonl"

var historyFormat = store.Format{Name: "a history", Version: 1}

func readHistory(dir suite.Dir) history {
	lines, _, _ := store.ReadLines[store.Versioned, historyEntry](dir.Local(historyFile), historyFormat)
	h := make(history, len(lines.Entries))
	for _, entry := range lines.Entries {
		h[entry.Input] = entry
	}
	return h
}

func (h history) add(results []verdict.Result) {
	for _, result := range results {
		h[result.Input] = historyEntry{
			Input:   result.Input,
			Seconds: result.Seconds,
			Failed:  result.Verdict != verdict.Same,
		}
	}
}

func (h history) save(dir suite.Dir) {
	lines := store.Lines[store.Versioned, historyEntry]{
		Header:  store.Versioned{Format: historyFormat.Version},
		Entries: slices.Collect(maps.Values(h)),
	}
	_ = lines.Write(dir.Local(historyFile))
}

// order puts the last failures first, for a quick answer, and then the longest jobs, so that none is left to run
// alone at the end. Without a history, the largest inputs stand in for the longest.
func (h history) order(box *sandbox.Sandbox, inputs []string) []string {
	type ranked struct {
		name    string
		seconds float64
		size    int64
		failed  int
	}
	ranks := make([]ranked, len(inputs))
	for i, name := range inputs {
		entry := h[text.Exact(name)]
		ranks[i] = ranked{name: name, seconds: entry.Seconds, size: box.SizeOf(name)}
		if entry.Failed {
			ranks[i].failed = 1
		}
	}
	slices.SortFunc(ranks, func(a, b ranked) int {
		return cmp.Or(b.failed-a.failed, cmp.Compare(b.seconds, a.seconds), cmp.Compare(b.size, a.size),
			cmp.Compare(a.name, b.name))
	})
	ordered := make([]string, len(ranks))
	for i, rank := range ranks {
		ordered[i] = rank.name
	}
	return ordered
}
