package golden

import (
	"cmp"
	"maps"
	"slices"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// history is how each input fared when it last ran in this checkout. It only orders jobs, so losing it is no error.
type history map[text.Exact]experience

type experience struct {
	Input   text.Exact `json:"input"`
	Seconds float64    `json:"seconds"`
	Failed  bool       `json:"failed,omitempty"`
}

const historyFile = "history.jsonl"

func readHistory(s *Suite) history {
	lines, _, _ := readLines[experience](s.local(historyFile), "a history", new(versioned))
	h := make(history, len(lines))
	for _, line := range lines {
		h[line.Input] = line
	}
	return h
}

func (h history) save(s *Suite) {
	_ = writeLines(s.local(historyFile), versioned{Format}, slices.Collect(maps.Values(h)))
}

// order returns positions in names: the last failures first, for a quick answer, and then the longest jobs, so that
// none is left to run alone at the end. Without a history, the largest inputs stand in for those.
func (h history) order(b *sandbox, names []string) []int {
	type rank struct {
		experience
		size int64
	}
	order, ranks := make([]int, len(names)), make([]rank, len(names))
	for i, name := range names {
		order[i], ranks[i].experience = i, h[text.Exact(name)]
		if state := find(b.before, name); state != nil {
			ranks[i].size = state.blob.Size
		}
	}
	slices.SortFunc(order, func(i, j int) int {
		if x, y := ranks[i].Failed, ranks[j].Failed; x && !y {
			return -1
		} else if y && !x {
			return 1
		}
		return cmp.Or(cmp.Compare(ranks[j].Seconds, ranks[i].Seconds), cmp.Compare(ranks[j].size, ranks[i].size), i-j)
	})
	return order
}
