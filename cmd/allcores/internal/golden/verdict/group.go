package verdict

// Results are grouped so that one look can judge many. Each change gets a signature: the set of its edits, without
// where they are, how often they come, or the input's own name. Results with equal signatures are one group.

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// NumberGroups sets the Group of each result, with the largest group first.
func (r *Results) NumberGroups(ctx context.Context) error {
	var differing []*Result
	for i := range r.All {
		result := &r.All[i]
		result.Group = 0
		if result.Verdict != Same && result.IsAcceptable() {
			differing = append(differing, result)
		}
	}
	signatures, err := allcores.Map(ctx, differing, func(_ context.Context, result *Result) (suite.Hash, error) {
		return r.signature(result), nil
	})
	if err != nil {
		return err
	}
	for i, group := range groupBy(differing, signatures) {
		for _, result := range group {
			result.Group = i + 1
		}
	}
	return nil
}

func (r *Results) signature(result *Result) suite.Hash {
	pieces := []string{string(result.Verdict)}
	switch {
	case result.Verdict == Missing:
	case result.Verdict == New:
		pieces = append(pieces, fmt.Sprint(result.Actual.Status))
	case result.Input == suite.Unowned:
		pieces = nil // No input's result is like this one.
	default:
		if before := r.Suite.Outcomes[result.Input].Status; before != result.Actual.Status {
			pieces = append(pieces, fmt.Sprint(before, result.Actual.Status))
		}
		for _, change := range r.Changes(result) {
			pieces = append(pieces, fmt.Sprint(r.Compare(change).signature(result.Input)))
		}
	}
	return hashStrings(pieces)
}

// AlikeChanges returns a result's changes, with those together that one look can judge.
func (r *Results) AlikeChanges(result *Result) [][]suite.Change {
	changes := r.Changes(result)
	sign := func(_ context.Context, change suite.Change) (suite.Hash, error) {
		return r.Compare(change).signature(result.Input), nil
	}
	signatures, _ := allcores.Map(context.Background(), changes, sign) // Nothing here can fail.
	return groupBy(changes, signatures)
}

// A replacement is one edit, without its position.
type replacement struct{ was, now string }

func (c Comparison) signature(input text.Exact) suite.Hash {
	part := c.Part()
	var pieces []string
	for _, edit := range c.replacements() {
		for _, name := range []text.Exact{input, part.Path} {
			if name != "" {
				edit.was = strings.ReplaceAll(edit.was, string(name), "\x00")
				edit.now = strings.ReplaceAll(edit.now, string(name), "\x00")
			}
		}
		pieces = append(pieces, fmt.Sprint(len(edit.was), " ", edit.was, edit.now))
	}
	slices.Sort(pieces)
	role := string(part.Area)
	if !part.IsStream() {
		role = fmt.Sprint(path.Ext(string(part.Path)), kindOf(c.Before), kindOf(c.After))
	}
	return hashStrings(append(slices.Compact(pieces), role))
}

func kindOf(part *suite.Part) string {
	if part == nil {
		return "\x00"
	}
	return "\x01" + string(part.Kind)
}

func blobOf(part *suite.Part) string {
	if part == nil {
		return ""
	}
	return fmt.Sprint(part.Blob)
}

func (c Comparison) replacements() []replacement {
	switch {
	case c.After == nil && !c.Before.IsStream():
		return nil // What a missing file held does not matter.
	case c.Content == Text:
		var all []replacement
		for _, edit := range c.Edits {
			all = append(all, replacement{c.Was[edit.Start:edit.End], edit.New})
		}
		return all
	case c.Content != Binary:
		return []replacement{{blobOf(c.Before), blobOf(c.After)}}
	case len(c.Was) == len(c.Now):
		return differingRuns(c.Was, c.Now)
	default:
		return []replacement{differingMiddle(c.Was, c.Now)}
	}
}

// differingRuns compares two binaries of the same size, byte by byte.
func differingRuns(was, now string) []replacement {
	// A byte or two mean little by themselves, so what leads up to them must agree too.
	const lead = 8
	// After so many runs, the rest is taken as one.
	const mostRuns = 1000
	var runs []replacement
	for at := commonPrefix(was, now); at < len(was); at += commonPrefix(was[at:], now[at:]) {
		start := max(0, at-lead)
		for at < len(was) && (was[at] != now[at] || len(runs) == mostRuns) {
			at++
		}
		runs = append(runs, replacement{was[start:at], now[start:at]})
	}
	return runs
}

func differingMiddle(was, now string) replacement {
	start := commonPrefix(was, now)
	middle := replacement{was[start:], now[start:]}
	for middle.was != "" && middle.now != "" && middle.was[len(middle.was)-1] == middle.now[len(middle.now)-1] {
		middle.was = middle.was[:len(middle.was)-1]
		middle.now = middle.now[:len(middle.now)-1]
	}
	return middle
}

func hashStrings(pieces []string) suite.Hash {
	hash := xxh3.New()
	for _, piece := range pieces {
		_, _ = fmt.Fprint(hash, len(piece), " ", piece) // A hash takes anything.
	}
	return hash.Sum128().Bytes()
}

// groupBy gathers the items with the same key. The largest group comes first, and otherwise the order stays.
func groupBy[T any](items []T, keys []suite.Hash) [][]T {
	var groups [][]T
	position := map[suite.Hash]int{}
	for i, item := range items {
		at, isKnown := position[keys[i]]
		if !isKnown {
			at = len(groups)
			position[keys[i]] = at
			groups = append(groups, nil)
		}
		groups[at] = append(groups[at], item)
	}
	slices.SortStableFunc(groups, func(a, b []T) int { return len(b) - len(a) })
	return groups
}
