package verdict

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/cause"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// Results are grouped so that one look can judge many. A group is a cause: one edit of tokens, wherever it shows, or
// one change that is not of text. A result is in a group for each of its causes, and every difference in it belongs to
// one of those. So a result whose groups have all been accepted has nothing in it that was not.

// A Cause is what the results of a group have in common.
type Cause struct {
	Key suite.Hash `json:"key"`
	// The rest is set only for an edit of tokens.
	Role text.Exact `json:"role,omitempty"`
	Was  text.Exact `json:"was,omitempty"`
	Now  text.Exact `json:"now,omitempty"`
}

// IsEdit reports whether the cause is an edit of tokens.
func (c Cause) IsEdit() bool { return c.Was != c.Now }

// mostOwnCauses limits the causes that are unique to one result. If it has more, they are merged into one cause.
const mostOwnCauses = 3

// FindCauses sets the causes of each result. NumberGroups or SaveAsLast must follow.
func (r *Results) FindCauses(ctx context.Context) error {
	results := slices.DeleteFunc(r.Failures(), func(result *Result) bool { return !result.IsRepeatable() })
	pieces, err := allcores.Map(ctx, results, func(_ context.Context, result *Result) ([]piece, error) {
		return r.piecesOf(result), nil
	})
	if err != nil {
		return err
	}
	simplify(results, pieces)

	// A piece that only results with a new status have is a part of that change, such as its error message.
	isOrdinary := map[piece]bool{}
	for i, result := range results {
		for _, p := range pieces[i] {
			isOrdinary[p] = isOrdinary[p] || !result.ChangesStatus()
		}
	}
	counts := count(pieces)
	causes := map[suite.Hash]*Cause{}
	for i, result := range results {
		own := pieces[i]
		if result.ChangesStatus() && result.Recorded.Damage == nil {
			statuses := fmt.Sprint(result.Recorded.Status, result.Actual.Status)
			own = foldSome(statuses, own, 0, func(p piece) bool { return !isOrdinary[p] })
		} else {
			own = foldSome("", own, mostOwnCauses+1, func(p piece) bool { return counts[p] == 1 })
		}
		result.causes = causesOf(own, causes)
	}
	return nil
}

func count(pieces [][]piece) map[piece]int {
	counts := map[piece]int{}
	for _, own := range pieces {
		for _, p := range own {
			counts[p]++
		}
	}
	return counts
}

// simplify splits each edit that consists of other known edits. It also takes the input's name out of an edit that only
// one input has, so that edits which differ only in that name become equal.
func simplify(results []*Result, pieces [][]piece) {
	counts := count(pieces)
	parts := map[piece][]cause.Edit{}
	for p := range counts {
		if p.isEdit() {
			parts[p] = cause.Split(p.edit, func(e cause.Edit) bool { return counts[piece{role: p.role, edit: e}] > 0 })
		}
	}
	for i, result := range results {
		var simple []piece
		for _, p := range pieces[i] {
			if !p.isEdit() {
				simple = append(simple, p)
			}
			for _, edit := range parts[p] {
				if edit == p.edit && counts[p] == 1 {
					edit = edit.Without(string(result.Input))
				}
				simple = append(simple, piece{role: p.role, edit: edit})
			}
		}
		pieces[i] = distinct(simple)
	}
}

// foldSome merges the pieces that isChosen accepts into one. If there are fewer of them than least, it changes nothing.
func foldSome(role string, pieces []piece, least int, isChosen func(piece) bool) []piece {
	var chosen, others []piece
	for _, p := range pieces {
		if isChosen(p) {
			chosen = append(chosen, p)
		} else {
			others = append(others, p)
		}
	}
	if len(chosen) < least {
		return pieces
	}
	return slices.Insert(others, 0, fold(role, chosen))
}

// causesOf returns the distinct causes of some pieces. It reuses those in known, and adds new ones to it.
func causesOf(pieces []piece, known map[suite.Hash]*Cause) []*Cause {
	var causes []*Cause
	for _, p := range pieces {
		key := p.key()
		if known[key] == nil {
			known[key] = &Cause{Key: key}
			if p.isEdit() {
				known[key].Role = text.Exact(p.role)
				known[key].Was = text.Exact(p.edit.Was)
				known[key].Now = text.Exact(p.edit.Now)
			}
		}
		if !slices.Contains(causes, known[key]) {
			causes = append(causes, known[key])
		}
	}
	return causes
}

// NumberGroups gives each cause that has no number yet the next one, starting with the commonest.
func (r *Results) NumberGroups() {
	numbers := map[suite.Hash]int{}
	for i, c := range r.Causes {
		numbers[c.Key] = i + 1
	}
	sizes := map[*Cause]int{}
	var fresh []*Cause
	for _, result := range r.Findings {
		for _, c := range result.causes {
			if sizes[c] == 0 && numbers[c.Key] == 0 {
				fresh = append(fresh, c)
			}
			sizes[c]++
		}
	}
	slices.SortStableFunc(fresh, func(a, b *Cause) int { return sizes[b] - sizes[a] })
	for _, c := range fresh {
		r.Causes = append(r.Causes, *c)
		numbers[c.Key] = len(r.Causes)
	}
	for _, result := range r.Findings {
		result.Groups = nil
		for _, c := range result.causes {
			result.Groups = append(result.Groups, numbers[c.Key])
		}
		slices.Sort(result.Groups)
		result.causes = nil
	}
}

// A Group is the results that have one cause.
type Group struct {
	Number int
	Cause
	Results []*Result
}

// GroupsOf returns the groups of some results, with the largest first.
func (r *Results) GroupsOf(results []*Result) []Group {
	members := map[int][]*Result{}
	for _, result := range results {
		for _, number := range result.Groups {
			members[number] = append(members[number], result)
		}
	}
	var groups []Group
	for _, number := range slices.Sorted(maps.Keys(members)) {
		groups = append(groups, Group{Number: number, Cause: r.Causes[number-1], Results: members[number]})
	}
	slices.SortStableFunc(groups, func(a, b Group) int { return len(b.Results) - len(a.Results) })
	return groups
}

// Example returns the member whose changed parts are smallest.
func (g Group) Example() *Result {
	example := g.Results[0]
	least := int64(math.MaxInt64)
	for _, result := range g.Results {
		var size int64
		for _, change := range result.Changes() {
			size += change.Size()
		}
		if size < least {
			example = result
			least = size
		}
	}
	return example
}
