package cause

// A general diff takes memory for each line, and time that can grow with their square. So a large text is compared
// a few lines at a time, from one difference to the next. That diff may be longer than need be, but is always right.

import (
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

const (
	// mostLinesAtOnce is the size up to which the part that differs is compared in one piece.
	mostLinesAtOnce = 20_000
	windowLines     = 128
	// After so many windows, or edits, all that is left becomes one edit.
	mostWindows, mostEdits = 30_000, 200_000
)

// Lines returns the edits that turn was into now, each of whole lines.
func Lines(was, now string) []udiff.Edit {
	was, now = withoutCommonEnd(was, now)
	var edits []udiff.Edit
	done := 0 // This counts the bytes of was that the edits so far cover.
	for windows := 0; ; windows++ {
		same := strings.LastIndexByte(was[done:done+CommonPrefix(was[done:], now)], '\n') + 1
		done += same
		now = now[same:]
		rest := was[done:]
		if rest == now {
			return edits
		}
		if rest == "" || now == "" || windows == mostWindows || len(edits) >= mostEdits {
			return append(edits, udiff.Edit{Start: done, End: len(was), New: now})
		}
		lines := windowLines
		if windows == 0 && max(strings.Count(rest, "\n"), strings.Count(now, "\n")) < mostLinesAtOnce {
			lines = mostLinesAtOnce
		}
		window := FirstLines(rest, lines)
		found := alignLines(window, FirstLines(now, lines))
		// An edit near the window's end may be there only because the window cuts the two sides differently.
		covered, added := 0, 0
		for i, edit := range found {
			if i > 0 && edit.End > len(window)/2 && len(window) < len(rest) {
				break
			}
			edits = append(edits, udiff.Edit{Start: done + edit.Start, End: done + edit.End, New: edit.New})
			covered = edit.End
			added += len(edit.New) - (edit.End - edit.Start)
		}
		done += covered
		now = now[covered+added:]
	}
}

// FirstLines returns the first count lines of a text.
func FirstLines(text string, count int) string {
	end := 0
	for line := range strings.Lines(text) {
		end += len(line)
		count--
		if count == 0 {
			break
		}
	}
	return text[:end]
}

// withoutCommonEnd drops the last lines, as far as both texts have the same.
func withoutCommonEnd(a, b string) (string, string) {
	common := 0
	for common < min(len(a), len(b)) && a[len(a)-1-common] == b[len(b)-1-common] {
		common++
	}
	newline := strings.IndexByte(a[len(a)-common:], '\n')
	if newline < 0 {
		return a, b
	}
	common -= newline + 1
	return a[:len(a)-common], b[:len(b)-common]
}

// CommonPrefix returns the length in bytes of the longest prefix that a and b share.
func CommonPrefix[T string | []byte](a, b T) int {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

func alignLines(was, now string) []udiff.Edit {
	var edits []udiff.Edit
	for _, span := range spans(slices.Collect(strings.Lines(was)), slices.Collect(strings.Lines(now)), 0) {
		edits = append(edits, udiff.Edit{Start: span.Start, End: span.End, New: now[span.ReplStart:span.ReplEnd]})
	}
	return edits
}

// ByLine cuts an edit of whole lines into one for each line, if it has as many on both sides.
func ByLine(was string, edit udiff.Edit) []udiff.Edit {
	removed := slices.Collect(strings.Lines(was[edit.Start:edit.End]))
	added := slices.Collect(strings.Lines(edit.New))
	if len(removed) != len(added) {
		return []udiff.Edit{edit}
	}
	edits := make([]udiff.Edit, len(removed))
	start := edit.Start
	for i := range removed {
		edits[i] = udiff.Edit{Start: start, End: start + len(removed[i]), New: added[i]}
		start = edits[i].End
	}
	return edits
}
