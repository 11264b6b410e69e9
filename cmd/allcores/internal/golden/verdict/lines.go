package verdict

// A general diff takes memory for each line, and time that can grow with their square. So a large text is compared
// a few lines at a time, from one difference to the next. That diff may be longer than need be, but is always right.

import (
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

// lineEdits returns the edits that turn was into now, each of whole lines.
func lineEdits(was, now string) []udiff.Edit {
	was, now = withoutCommonEnd(was, now)
	var edits []udiff.Edit
	done := 0 // This counts the bytes of was that the edits so far cover.
	for windows := 0; ; windows++ {
		same := strings.LastIndexByte(was[done:done+commonPrefix(was[done:], now)], '\n') + 1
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
		window := firstLines(rest, lines)
		found := udiff.Lines(window, firstLines(now, lines))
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

func firstLines(text string, count int) string {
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
