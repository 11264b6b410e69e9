package cause

import (
	"slices"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// A Span is a range of one text, and the range of another that takes its place.
type Span = lcs.Diff

// spans compares two texts that are cut into lines or tokens, and returns ranges of bytes. Differences with no more
// than gap pieces between them become one, unless a line ends there.
func spans(was, now []string, gap int) []Span {
	wasOffsets, nowOffsets := offsets(was), offsets(now)
	var found []Span
	lastEnd := 0
	for _, diff := range align(was, now) {
		span := Span{
			Start: wasOffsets[diff.Start], End: wasOffsets[diff.End],
			ReplStart: nowOffsets[diff.ReplStart], ReplEnd: nowOffsets[diff.ReplEnd],
		}
		between := was[lastEnd:diff.Start]
		lastEnd = diff.End
		if last := len(found) - 1; last >= 0 && len(between) <= gap && !slices.Contains(between, "\n") {
			found[last].End = span.End
			found[last].ReplEnd = span.ReplEnd
		} else {
			found = append(found, span)
		}
	}
	return found
}

func offsets(pieces []string) []int {
	all := make([]int, len(pieces)+1)
	for i, piece := range pieces {
		all[i+1] = all[i] + len(piece)
	}
	return all
}

// align returns the ranges of pieces that differ. Where pieces repeat, a diff may pair any of them, and the same edit
// would look different from place to place. So pieces keep their positions, unless that makes the diff much longer.
func align(was, now []string) []lcs.Diff {
	if len(was) != len(now) {
		return shortest(was, now)
	}
	var inPlace []lcs.Diff
	for i := range was {
		if was[i] != now[i] {
			inPlace = append(inPlace, lcs.Diff{Start: i, End: i + 1, ReplStart: i, ReplEnd: i + 1})
		}
	}
	if len(inPlace) <= 2 {
		return inPlace
	}
	moved := shortest(was, now)
	removed := 0
	for _, diff := range moved {
		removed += diff.End - diff.Start
	}
	if len(inPlace) <= 2*removed {
		return inPlace
	}
	return moved
}

// shortest returns a diff that is close to the shortest. The library gives up after some dozens of differences, and
// returns all the rest as one. So shortest compares any large difference again.
func shortest(was, now []string) []lcs.Diff {
	const leastGivenUp = 16
	var diffs []lcs.Diff
	for _, diff := range lcs.DiffLines(was, now) {
		wasLeft, nowLeft := was[diff.Start:diff.End], now[diff.ReplStart:diff.ReplEnd]
		if min(len(wasLeft), len(nowLeft)) < leastGivenUp || len(wasLeft) == len(was) {
			diffs = append(diffs, diff)
			continue
		}
		for _, inner := range shortest(wasLeft, nowLeft) {
			diffs = append(diffs, lcs.Diff{
				Start: diff.Start + inner.Start, End: diff.Start + inner.End,
				ReplStart: diff.ReplStart + inner.ReplStart, ReplEnd: diff.ReplStart + inner.ReplEnd,
			})
		}
	}
	return diffs
}
